#include "logic/amdgpu/work_split.hpp"

#include <algorithm>
#include <limits>

#include "logic/amdgpu/arguments.hpp"
#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {

WorkSplit::WorkSplit(const Solution& solution, const Problem& problem, std::int64_t k, const Hardware& hardware)
    : slot_rows(round_up(problem.m, kWorkspaceRows)),
      slot_columns(problem.n),
      value_bytes(size_of(problem.type.types.compute())) {
  const Kernel& kernel = *solution.kernel;
  const auto& traits = std::get<Traits>(kernel.traits);
  const std::int64_t round = std::int64_t{hardware.compute_units} * kernel.workgroups_per_unit;
  whole_tiles = tiles = ceil_div(problem.m, kernel.tile.m) * ceil_div(problem.n, kernel.tile.n) * problem.batch;
  range_length = round_up(ceil_div(k, solution.options.split_k), kernel.tile.k);
  if (runs_persistently(kernel, k)) persistent_workgroups = round;
  if (k <= range_length || tiles == 0) return;
  ranges = ceil_div(k, range_length);
  if (kernel.declares.argument_version == 1) {
    // Those kernels split every tile, and their slots are whole matrices.
    tiles = problem.batch;
    whole_tiles = 0;
  } else {
    whole_tiles = (tiles - 1) / round * round;
    slot_rows = std::min<std::int64_t>(slot_rows, kernel.tile.m);
    slot_columns = std::min<std::int64_t>(slot_columns, kernel.tile.n);
  }
  if (ranges > most_ranges_handed_over(traits) || split_tiles() * ranges > round) return;
  handed_over_bytes = kSlotHeaderBytes + traits.hand_over_bytes;
  persistent_workgroups = 0;
}

std::size_t WorkSplit::workspace_bytes() const {
  if (hands_over()) return static_cast<std::size_t>(split_tiles() * ranges * handed_over_bytes);
  std::size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(slot_rows * slot_columns, split_tiles() * ranges * value_bytes, &bytes);
  return overflows ? std::numeric_limits<std::size_t>::max() : bytes;
}

}  // namespace gemmsmith::amdgpu
