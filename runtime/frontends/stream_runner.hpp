#pragma once

#include <map>
#include <mutex>

#include "runtime/library/catalog.hpp"

namespace gemmsmith::blas {

/// Runs GEMMs for callers who bring a stream but no workspace, by keeping one for each stream.
class StreamRunner {
 public:
  explicit StreamRunner(const std::shared_ptr<Device>& device);

  const Catalog& catalog() const { return catalog_; }
  /// Throws if it has launched nothing, and is false if a launch failed.
  bool run(const Problem& problem, Operands operands, Stream stream);

 private:
  struct Scratch {
    std::mutex in_use;  // two threads' launches on one stream must not interleave
    DeviceBuffer memory;
  };

  /// Null if this call must do without.
  Scratch* scratch_for(Stream stream);

  Catalog catalog_;
  std::mutex mutex_;
  std::map<Stream, Scratch> scratch_;
};

/// The runner of the calling thread's HIP device, or of the other device that GEMMSMITH_DEVICE names. Null if that
/// cannot be served.
StreamRunner* runner_for_current_device();

}  // namespace gemmsmith::blas
