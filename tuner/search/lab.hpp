#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "generator/library_builder.hpp"
#include "tuner/library/code_store.hpp"
#include "tuner/search/budget.hpp"
#include "tuner/search/journal.hpp"

namespace gemmsmith {

/// Answers the search's questions: from the journal if it can, else on the bench and within the budget. So a search
/// that starts again asks what it asked before, is answered at once, and carries on where it stopped.
class Lab {
 public:
  Lab(Bench& bench, CodeStore& store, Journal& journal, const Budget& budget,
      std::function<void(const Incident&)> on_incident, std::optional<double> hang_seconds = std::nullopt);

  /// `step` tells repeated measurements apart. There is no answer if the kernel fails. Throws OutOfTime.
  std::optional<double> ask(const Job& job, const Kernel& kernel, const std::string& step);
  bool has_answer(const Job& job, const Kernel& kernel, const std::string& step) const;
  /// Whether the kernel's result is right. The answer holds only for the very code that gave it. Throws OutOfTime.
  bool verify(const TestCase& test, const Solution& solution);

  /// Starts building a kernel that will soon be asked about.
  void expect(const Kernel& kernel);
  void forget_expected() { store_.stop_prefetching(); }
  /// It could not be built, or it failed once on any problem.
  bool is_barred(const Kernel& kernel) const { return barred_.contains(kernel.name); }
  std::size_t barred_count() const { return barred_.size(); }
  /// The kernels that were asked about, but could not be built.
  const std::vector<RejectedKernel>& unbuilt() const { return unbuilt_; }
  /// Why the device last had too little memory. Asking clears it.
  std::string take_memory_complaint() { return std::exchange(memory_complaint_, {}); }

  const DeviceInfo& device() const { return bench_.info(); }
  /// Spent on the bench in this run. Waiting for the assembler does not count.
  double busy_seconds() const { return busy_seconds_; }

 private:
  JournalKey key_of(const Job& job, const Kernel& kernel, const std::string& step) const;
  /// Null if it cannot be built.
  const Table* built(const Kernel& kernel, double timeout_seconds);
  Outcome perform(const Job& job, const Table& library);

  Bench& bench_;
  CodeStore& store_;
  Journal& journal_;
  const Budget& budget_;
  std::function<void(const Incident&)> on_incident_;
  std::optional<double> hang_seconds_;
  std::set<std::string> barred_;
  std::vector<RejectedKernel> unbuilt_;
  std::string memory_complaint_;
  double busy_seconds_ = 0;
};

}  // namespace gemmsmith
