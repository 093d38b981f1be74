#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "generator/backend.hpp"
#include "logic/library/table.hpp"

namespace gemmsmith {

/// Builds entry points in the background, each once and in a code object of its own, so that the bytes which were
/// timed and verified are the bytes that ship. One thread calls it.
class CodeStore {
 public:
  CodeStore(const Backend& backend, int jobs);
  CodeStore(const CodeStore&) = delete;
  CodeStore& operator=(const CodeStore&) = delete;
  ~CodeStore();

  /// Takes code that is already built.
  void adopt(std::vector<CodeObject> objects);
  /// Queues a kernel behind those that were asked for earlier.
  void prefetch(const Kernel& kernel);

  /// Forgets the queue.
  void stop_prefetching();
  double longest_build_seconds() const;

  /// Builds a kernel before all others. False if that takes longer than the timeout.
  bool wait_for(const Kernel& kernel, double timeout_seconds);
  /// A library of this kernel alone, valid while the store lives. Throws if no kernel at all can be assembled.
  Planned<const Table*> library_of(const Kernel& kernel);
  /// A library of the utilities and of those kernels that can be built.
  Table link(std::span<const Kernel> kernels);

 private:
  /// An entry point.
  struct Unit {
    enum class State : std::uint8_t { waiting, building, done };

    std::string name;
    std::optional<Kernel> kernel;  // none for a helper
    State state = State::waiting;
    std::shared_ptr<const CodeObject> code;
    std::string rejection;
    std::exception_ptr failure;
  };

  std::vector<Unit*> units_of(const Kernel& kernel);
  std::vector<Unit*> utility_units();
  Unit& unit(const std::string& name, const Kernel* kernel);
  void enqueue(const std::vector<Unit*>& units, bool is_urgent);
  bool await(const std::vector<Unit*>& units, double timeout_seconds);
  /// Why the units cannot be used, if they cannot.
  std::string rejection_of(const std::vector<Unit*>& units, const Kernel& kernel);
  void work();
  void build(Unit& unit) const;

  const Backend& backend_;
  std::map<std::string, Table> libraries_;
  std::map<std::string, Unit> units_;

  mutable std::mutex mutex_;  // guards the rest, and each unit's state
  std::condition_variable changed_;
  std::deque<Unit*> queue_;
  double longest_build_seconds_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> builders_;
};

}  // namespace gemmsmith
