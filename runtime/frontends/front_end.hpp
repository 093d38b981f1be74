#pragma once

#include <exception>

#include "runtime/frontends/gpu.hpp"

namespace gemmsmith::blas {

/// One of the vendors' libraries that we stand in front of.
struct FrontEnd {
  std::string_view name;
  Vendor vendor;

  /// The GPU that the calling thread's calls are for: the current HIP device or CUDA context, or the other device that
  /// GEMMSMITH_DEVICE names.
  OrReason<Gpu*> gpu() const;

  /// Serves a call if it can, and counts it. `describe` gives an OrReason<Gemm>.
  template <class Describe>
  Verdict offer(Describe describe) const noexcept {
    Outcome outcome;
    try {
      outcome = run(describe());
    } catch (const std::exception& error) {
      outcome = {Verdict::declined, reason_for(error)};
    }
    count(outcome);
    return outcome.verdict;
  }

 private:
  void count(const Outcome& outcome) const noexcept;
  Outcome run(const OrReason<Gemm>& gemm) const;
};

}  // namespace gemmsmith::blas
