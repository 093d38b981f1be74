#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "logic/library/folder_locks.hpp"
#include "logic/library/selection.hpp"
#include "logic/reorder/reorder.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith {

/// A table on a device. Code objects are loaded on first use. All of it is thread-safe.
class Library {
 public:
  /// Reads the table of the device's architecture. Its code objects stay in the folder while this lives.
  Library(const std::shared_ptr<Device>& device, const std::filesystem::path& folder);
  /// Code objects that hold no bytes are read from `folder`.
  Library(std::shared_ptr<Device> device, Table table, std::filesystem::path folder = {});

  Device& device() const { return *device_; }
  const Table& table() const { return table_; }
  const Selector& selector() const { return selector_; }

  /// Enqueues a checked problem. The solution must fit it; its kernel is found by name, so it may be a copy.
  /// Once the kernel is loaded, this neither allocates nor synchronises.
  void run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream = nullptr) const;
  void reorder(const Reorder& reorder, DeviceAddress source, DeviceAddress destination, const ReorderScalars& scalars,
               Stream stream = nullptr) const;

  /// These load now what `run` and `reorder` would load later.
  void load(const Kernel& kernel) const;
  void load(const ProblemType& type) const;
  void load_utilities() const;
  bool has(std::string_view entry_point) const { return entry_points_.contains(entry_point); }
  /// Throws if the library lacks the entry point.
  Function function(std::string_view entry_point) const;

 private:
  struct EntryPoint {
    std::size_t code_object = 0;
    std::atomic<Function> function = nullptr;
  };

  Library(const std::shared_ptr<Device>& device, FolderReadLock lock, const std::filesystem::path& folder);
  Function load_function(std::string_view name, EntryPoint& entry_point) const;

  std::shared_ptr<Device> device_;
  Table table_;
  std::filesystem::path folder_;
  FolderReadLock folder_lock_;
  Selector selector_;
  mutable std::unordered_map<std::string_view, EntryPoint> entry_points_;
  mutable std::atomic<bool> has_loaded_utilities_ = false;
  mutable std::mutex loading_;
  mutable std::vector<std::unique_ptr<Module>> modules_;  // one for each code object
};

/// Sends launches of a library's entry points to a stream.
class StreamSink final : public LaunchSink {
 public:
  StreamSink(const Library& library, Stream stream) : library_(library), stream_(stream) {}

  void launch(const Launch& launch) override {
    library_.device().launch(library_.function(launch.entry_point), launch, stream_);
  }

 private:
  const Library& library_;
  Stream stream_;
};

}  // namespace gemmsmith
