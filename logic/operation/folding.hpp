#pragma once

#include <cstddef>
#include <optional>

#include "logic/operation/contraction.hpp"
#include "logic/operation/terms.hpp"
#include "logic/reorder/reorder.hpp"

namespace gemmsmith {

/// A copy of an operand in the workspace: made before the GEMM or, for D, copied out after it.
struct Staging {
  Reorder reorder;
  std::size_t offset = 0;
};

/// A product as one strided batched GEMM.
struct Folding {
  /// Its matrices are best aligned, and it has every term that the operation names.
  Problem problem;
  /// Whether the GEMM computes the transpose, with the operation's B as its A.
  bool swapped = false;
  ByRole<std::optional<Staging>> staging;
  /// What the copies take of the workspace: a multiple of kBestAlignment.
  std::size_t staging_bytes = 0;
  /// Elements from one group's bias or scale to the next group's.
  ByRole<std::int64_t> group_strides;
  /// Of block scales.
  ScaleStrides scale_a_strides, scale_b_strides;
};

struct Foldings {
  Folding best;
  /// Set if `best` makes copies although the strides allow a slow way without: a batch of single rows or columns.
  std::optional<Folding> without_copies;
};

/// Folds a checked GEMM, contraction or convolution, copying as little as its strides allow.
Foldings fold(const Operation& operation);
/// The same for some of the operation's loops. Nothing if they make no GEMM.
std::optional<Foldings> fold(const Operation& operation, std::vector<Axis> axes);

}  // namespace gemmsmith
