#pragma once

#include <map>
#include <mutex>

#include "logic/base/bounded_cache.hpp"
#include "runtime/frontends/gemm.hpp"
#include "runtime/frontends/statistics.hpp"
#include "runtime/library/catalog.hpp"

namespace gemmsmith::blas {

/// What became of a call.
struct Outcome {
  Verdict verdict = Verdict::served;
  Reason reason;
};

/// The one path that serves every front end's GEMMs on a device. All of it is thread-safe.
class Gpu {
 public:
  explicit Gpu(const std::shared_ptr<Device>& device);

  Device& device() const { return catalog_.device(); }
  /// If so, this object's kernels and memory are gone: it must be neither used nor destroyed.
  bool was_reset() const { return reset_watch_.was_reset(); }

  /// Enqueues the GEMM on its stream. It has launched nothing if it throws.
  Outcome run(const Gemm& gemm);
  /// Whether `run` would find a kernel.
  bool can_run(const Gemm& gemm);

 private:
  struct Request {
    Problem problem;
    std::size_t workspace_limit;
    bool allows_split_k;
    bool operator==(const Request&) const = default;
  };
  struct Scratch {
    std::mutex in_use;  // two threads' launches on one stream must not interleave
    DeviceBuffer memory;
  };

  /// The choice's kernel is loaded.
  OrReason<Choice> choose(const Request& request);
  OrReason<Choice> choose_uncached(const Request& request) const;
  /// The workspace of callers who bring none. Null if this call must do without.
  Scratch* scratch_for(Stream stream);
  Outcome launch(const Choice& choice, const KernelCall& call, const Gemm& gemm) const;

  Catalog catalog_;
  ResetWatch reset_watch_;
  BoundedCache<Request, OrReason<Choice>, 256> choices_;
  std::mutex mutex_;
  std::map<Stream, Scratch> scratch_;
};

}  // namespace gemmsmith::blas
