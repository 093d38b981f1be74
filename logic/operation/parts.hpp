#pragma once

#include <vector>

#include "logic/operation/folding.hpp"

namespace gemmsmith {

/// A GEMM that computes a block of a product, and the loops that repeat it over other blocks of the same shape.
struct Part {
  Folding folding;
  /// Where its first block begins in each operand, in elements.
  ByRole<std::int64_t> offsets;
  /// The size of a loop counts blocks, and its strides lead from one block to the next.
  std::vector<Axis> loops;
  /// It adds more of the sum to what an earlier part wrote: so its C is D, its beta is 1, and it has no bias.
  bool continues_sum = false;

  std::int64_t blocks() const;
  ByRole<std::int64_t> offsets_of(std::int64_t block) const;
};

/// Cuts a checked product into parts, to be run in order, whose copies each take at most `staging_limit` bytes.
/// `whole` is its folding, and the only part if it fits.
///
/// The sum is cut only where D can hold the accumulators as they are, with nothing applied after them. Otherwise
/// there must be room for one row of A and one column of B, or this throws and says how much that is.
std::vector<Part> divide(const Operation& operation, const Foldings& whole, std::size_t staging_limit);

}  // namespace gemmsmith
