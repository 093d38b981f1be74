#pragma once

#include <cstddef>
#include <cstdint>

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::amdgpu {

/// The most K ranges of a tile that are joined within the launch, if they fit into one round, or 0. One workgroup reads
/// all their sums, so beyond this a second launch is quicker, in the timing model.
inline int most_ranges_handed_over(const Traits& traits) {
  constexpr int kMostBytes = 192 * 1024;
  return traits.hand_over_bytes > 0 ? kMostBytes / traits.hand_over_bytes : 0;
}

/// Whether one round of workgroups takes all of a launch's items. A fixed share of them holds up the whole launch if
/// another stream takes some units, so this is only for tiles that are short enough to gain a percent or more.
inline bool runs_persistently(const Kernel& kernel, std::int64_t k) {
  constexpr double kMostCycles = 200'000;
  constexpr double kSimds = 4;
  const auto& traits = std::get<Traits>(kernel.traits);
  return traits.persistent &&
         1.0 * kernel.tile.m * kernel.tile.n * static_cast<double>(k) * traits.instruction_cycles <=
             kMostCycles * kSimds * traits.instruction_m * traits.instruction_n * traits.instruction_k;
}

/// How a launch shares a problem among workgroups. The chip runs them in rounds of as many as it holds. Splitting K
/// gains nothing in a full round, so it applies to the tiles of the last round alone: to all, if there is only one.
///
/// Each K range of a split tile has a slot of partial sums in the workspace. The range that arrives last adds them up
/// in order, or else a second launch does.
struct WorkSplit {
  /// `k` is the problem's, or 0 if there is nothing to multiply.
  WorkSplit(const Solution& solution, const Problem& problem, std::int64_t k, const Hardware& hardware);

  std::int64_t split_tiles() const { return tiles - whole_tiles; }
  bool hands_over() const { return handed_over_bytes > 0; }
  /// The largest size if it overflows.
  std::size_t workspace_bytes() const;

  std::int64_t tiles = 0, whole_tiles = 0;  // of all batches
  std::int64_t ranges = 1;                  // of a split tile; none is empty
  std::int64_t range_length = 0;            // whole K steps
  std::int64_t persistent_workgroups = 0;   // or 0 if each item has a workgroup of its own
  // A slot for a second launch is a part of D. One that is handed over holds registers.
  std::int64_t slot_rows = 0, slot_columns = 0;
  int value_bytes = 0;
  int handed_over_bytes = 0;
};

}  // namespace gemmsmith::amdgpu
