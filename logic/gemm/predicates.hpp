#pragma once

#include <cstdint>
#include <string>

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// The first of a kernel's predicates that a problem fails.
enum class Mismatch : std::uint8_t {
  none,
  type,
  features,
  groups,
  block_scales,
  alignment_a,
  alignment_b,
  alignment_d,
  start_alignment,
  rows_a,
  rows_b,
  leading_dimension,
};

/// What predicates look at, worked out once for all the kernels that a problem is held against.
struct Demands {
  explicit Demands(const Problem& problem);

  ProblemType type;
  int alignment_a, alignment_b, alignment_d;
  int start_alignment;
  std::int64_t rows_a, rows_b;
  std::int64_t smallest_ld, largest_ld;
  Features features;
};

/// Hopper's wgmma kernels have one scheduler or the other. The rest take groups as well as batches.
inline bool takes_only_groups(const Kernel& kernel) {
  const auto* traits = std::get_if<hopper::Traits>(&kernel.traits);
  return !(kernel.declares.features & kGroupFeatures).empty() && traits != nullptr &&
         traits->family == hopper::KernelFamily::wgmma;
}

Mismatch mismatch(const Kernel& kernel, const Demands& demands);
inline bool accepts(const Kernel& kernel, const Problem& problem) {
  return mismatch(kernel, Demands(problem)) == Mismatch::none;
}
/// Whether options from a file or a caller are safe to show to a LaunchPlanner.
bool is_in_range(const LaunchOptions& options);
/// Why the kernel refuses the problem, naming the predicate and both values. Empty if it accepts.
std::string mismatch_reason(const Kernel& kernel, const Problem& problem);

}  // namespace gemmsmith
