#pragma once

#include <cstddef>
#include <cstdint>

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::amdgpu {

/// How a launch shares a problem among workgroups. The chip runs them in rounds of as many as it holds. Splitting K
/// gains nothing in a full round, so it applies to the tiles of the last round alone: to all, if there is only one.
///
/// Each K range of a split tile has a slot of partial sums in the workspace, which a second launch adds up in order.
struct WorkSplit {
  /// `k` is the problem's, or 0 if there is nothing to multiply.
  WorkSplit(const Solution& solution, const Problem& problem, std::int64_t k, const Hardware& hardware);

  std::int64_t split_tiles() const { return tiles - whole_tiles; }
  std::int64_t slot_bytes() const { return slot_rows * slot_columns * value_bytes; }
  /// The largest size if it overflows.
  std::size_t workspace_bytes() const;

  std::int64_t tiles = 0, whole_tiles = 0;  // of all batches
  std::int64_t ranges = 1;                  // of a split tile; none is empty
  std::int64_t range_length = 0;            // whole K steps
  std::int64_t slot_rows = 0, slot_columns = 0;
  int value_bytes = 0;
};

}  // namespace gemmsmith::amdgpu
