#include "runtime/frontends/vendor_speed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "logic/gemm/block_scales.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

/// Below this, the launch takes much of the time on either side, and neither is far ahead.
constexpr double kShortSeconds = 20e-6;
constexpr int kMostColumnsOfDecoding = 16;

/// The predicted time from which cuBLAS beats our kernels without wgmma, going by the `wide-types` workload of
/// bench/models. Types that have wgmma kernels come here only when none of those fits.
double seconds_where_simt_loses(const Problem& problem) {
  if (std::min(problem.m, problem.n) == 1) return kShortSeconds;
  switch (problem.type.types.a) {
    case DataType::f32: return 300e-6;
    case DataType::c64: return std::numeric_limits<double>::infinity();
    default: return kShortSeconds;
  }
}

}  // namespace

std::optional<Reason> why_the_vendor_is_faster(const Problem& problem, const Choice& choice) {
  static const bool serves_all = environment_variable("GEMMSMITH_SERVE_ALL") == "1";
  // Nothing has been measured on AMD's hardware.
  const auto* traits = std::get_if<hopper::Traits>(&choice.solution.kernel->traits);
  if (serves_all || traits == nullptr) return std::nullopt;
  // As `run-gpu training` measures it.
  if (problem.epilogue.amax && problem.n > kMostColumnsOfDecoding)
    return "cuBLASLt is faster where it finds D's largest magnitude";
  if (has_block_scales(problem) && traits->family == hopper::KernelFamily::simt)
    return "cuBLASLt is faster than our fallback for block scales";
  if (choice.seconds < kShortSeconds) return std::nullopt;
  if (traits->family == hopper::KernelFamily::simt) {
    if (choice.seconds < seconds_where_simt_loses(problem)) return std::nullopt;
    return lasting(fmt::format("cuBLAS is faster than our {} kernel without wgmma", to_string(problem.type.types)));
  }
  // We cannot see how the pointers are aligned, and so would copy every matrix first.
  if (problem.batching == Batching::pointer_array) return "cuBLAS is faster on arrays of pointers";
  return std::nullopt;
}

}  // namespace gemmsmith::blas
