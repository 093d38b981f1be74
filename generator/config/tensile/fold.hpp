#pragma once

#include "generator/config/tensile/problem_type.hpp"

namespace gemmsmith::config::tensile {

inline constexpr std::int64_t kPackedStride = -1;

/// One size of a contraction.
struct Extents {
  /// By index.
  std::vector<std::int64_t> sizes;
  /// For each tensor, in the order of its indices. Those left out, or kPackedStride, follow from the one before.
  std::array<std::vector<std::int64_t>, 4> strides;
  double calls = 1;
};

/// The type of a GEMM. For any other contraction it is the usual one, but each size has the last word.
ProblemType problem_type_of(const Contraction& contraction);
/// The GEMM that the runtime would launch for the contraction.
WeightedProblem fold(const Contraction& contraction, const Extents& extents);

}  // namespace gemmsmith::config::tensile
