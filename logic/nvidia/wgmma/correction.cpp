#include "logic/nvidia/wgmma/correction.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace gemmsmith::hopper {
namespace {

/// Takes any amount to between 0 and 1, and `half` to the middle.
double squashed(auto amount, double half) { return static_cast<double>(amount) / (static_cast<double>(amount) + half); }

/// How badly a matrix's columns lie: they may straddle lines, and sectors too.
double misalignment(const Problem& problem, const MatrixLayout& matrix, DataType type) {
  const int alignment = std::min(column_alignment(matrix, type, problem.batch), kSlabBytes);
  return alignment < kChunkBytes ? 0 : (log2_of(kSlabBytes) - log2_of(alignment)) / 3.0;
}

/// The part of the last tile along a side that the problem does not fill.
double overhang(std::int64_t length, int side) { return static_cast<double>(round_up(length, side) - length) / side; }

Clues as_clues(auto... values) {
  static_assert(sizeof...(values) == std::tuple_size_v<Clues>);
  return {static_cast<float>(values)...};
}

}  // namespace

Clues clues_of(const WgmmaModel& model, const WgmmaModel::Account& account) {
  const Problem& problem = model.problem();
  const GemmTypes& types = problem.type.types;
  const Geometry& geometry = model.geometry();
  const auto& [tile, cluster] = std::tie(geometry.tile, geometry.cluster);
  const Schedule& schedule = account.schedule;
  const WgmmaModel::Round& round = account.first_round;
  const double per_round = 1 / round.time();
  const double per_launch = 1 / account.nanoseconds;
  const auto blocks = static_cast<double>(schedule.clusters * schedule.cluster_blocks);
  // clang-format off
  return as_clues(
      1,
      // Where the formula sees the time go.
      round.tensor_cores * per_round, round.power_limit * per_round, round.tma_stores * per_round,
      round.tma_requests * per_round, round.arriving_data * per_round, round.loader_instructions * per_round,
      round.load_latency * per_round, round.l2_bandwidth * per_round, round.memory * per_round,
      round.memory_of_one_sm * per_round, account.beginning * per_launch, account.ending * per_launch,
      account.repacking * per_launch, squashed(account.nanoseconds, 50e3),
      // The launch.
      std::min(blocks / model.hardware().compute_units, 2.0), squashed(schedule.items / schedule.clusters - 1, 2),
      overhang(schedule.items, static_cast<int>(schedule.clusters)), squashed(schedule.steps / schedule.splits(), 8),
      squashed(schedule.cluster_splits - 1, 2), squashed(schedule.workspace_splits - 1, 2),
      squashed(schedule.tiles_m - 1, 4), squashed(schedule.tiles_n - 1, 4), problem.batch > 1,
      // The kernel.
      tile.m / 256.0, tile.n / 256.0, tile.n % 32 != 0, tile.n % 16 != 0, tile.n % 64 != 0,
      tile.k * geometry.a.element_bytes / 512.0, geometry.stages / 12.0, geometry.consumers == 1, geometry.consumers == 3,
      log2_of(cluster.m) / 2.0, log2_of(cluster.n) / 2.0, schedule.cluster_blocks > 2, geometry.transposes_d,
      geometry.realigns,
      // The operands.
      geometry.a.k_contiguous, geometry.b.k_contiguous, geometry.a.element_bytes / 4.0,
      misalignment(problem, problem.a, types.a), misalignment(problem, problem.b, types.b),
      misalignment(problem, problem.d, types.d), overhang(problem.m, tile.m * cluster.m),
      overhang(problem.n, tile.n * cluster.n), overhang(problem.k, tile.k),
      squashed(problem.m * problem.k * geometry.a.element_bytes, 25e6),
      squashed(problem.n * problem.k * geometry.b.element_bytes, 25e6),
      // The epilogue.
      problem.reads_c, problem.epilogue != Epilogue{}, problem.epilogue.activation > Activation::relu);
  // clang-format on
}

Correction::Units Correction::sums_of(const Clues& clues) const {
  Units sums{};
  for (std::size_t clue = 0; clue < clues.size(); ++clue) {
    if (clues[clue] == 0) continue;
#pragma GCC unroll 32  // keeps the sums in registers
    for (std::size_t unit = 0; unit < std::tuple_size_v<Units>; ++unit) sums[unit] += clues[clue] * inner[clue][unit];
  }
  return sums;
}

float Correction::share(const Units& sums) const {
  return std::transform_reduce(sums.begin(), sums.end(), outer.begin(), 0.0F, std::plus{},
                               [](float sum, float weight) { return std::abs(sum) * weight; });
}

double Correction::seconds(const WgmmaModel& model, int split_k) const {
  const WgmmaModel::Account account = model.account(split_k);
  // It has seen no kernel with block scales.
  if (account.nanoseconds == 0 || model.geometry().scaling != Scaling::none) return 1e-9 * account.nanoseconds;
  return 1e-9 * account.nanoseconds * (1 + std::clamp(share(sums_of(clues_of(model, account))), -kReach, kReach));
}

const Correction& fitted_correction() {
  static constexpr Correction kFitted{
#include "logic/nvidia/wgmma/correction_weights.def"
  };
  return kFitted;
}

}  // namespace gemmsmith::hopper
