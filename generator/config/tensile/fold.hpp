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

/// The type of the GEMMs that a contraction folds to. Throws, with its location, if there is none.
ProblemType folded_type(const Contraction& contraction);
/// The one strided-batched GEMM that computes the contraction in place. Throws if there is none.
WeightedProblem fold(const Contraction& contraction, const Extents& extents);

}  // namespace gemmsmith::config::tensile
