#include "logic/nvidia/simt.hpp"

#include <algorithm>
#include <cmath>

#include "logic/base/arithmetic.hpp"
#include "logic/base/bottleneck.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/group_tiles.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/tile_order.hpp"
#include "logic/nvidia/planner.hpp"
#include "logic/nvidia/streaming.hpp"
#include "logic/nvidia/streaming_launch.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::hopper {
namespace {

constexpr int kMaxSimtSplits = 4096;

/// How a problem is cut into blocks.
struct SimtGrid {
  std::int64_t tiles_m, tiles_n, range_steps, splits;

  SimtGrid(const Tile& tile, const Problem& problem, std::int64_t depth, int split_k)
      : tiles_m(ceil_div(problem.m, tile.m)),
        tiles_n(ceil_div(problem.n, tile.n)),
        range_steps(ceil_div(ceil_div(depth, tile.k), split_k)),
        splits(depth == 0 ? 1 : ceil_div(ceil_div(depth, tile.k), range_steps)) {}

  double blocks(const Problem& problem) const {
    return static_cast<double>(tiles_m * tiles_n) * static_cast<double>(splits * problem.batch);
  }
};

double output_elements(const Problem& problem) {
  return static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.batch);
}

/// Cycles of one SM at its nominal clock, fitted by least squares to timings on an H100.
struct SimtCosts {
  // The throughput of one K step.
  double per_product, per_byte_read, per_load, per_byte_loaded;
  // Each block's beginning and end.
  double per_block, per_byte_stored;
  // Latencies. One round of resident blocks hides nothing of the first, and more warps hide more of the second.
  double per_round, per_step_of_four_warps;
};
constexpr SimtCosts kFfmaCosts{1.07 / 128, 0.0002, 0.121, 0.042, 470, 0.037, 2150, 172};
constexpr SimtCosts kDoubleCosts{0.80 / 128, 0.0012, 0.083, 0.028, 20, 0.051, 1300, 146};
constexpr SimtCosts kNarrowCosts{1.45 / 1024, 0.0133, 0.023, 0.021, 480, 0.056, 3430, 1550};

double simt_sm_cycles(const Kernel& kernel, const Problem& problem, double blocks_per_sm, double steps) {
  // A quantised problem is multiplied in f32, after loads that wait for one another.
  constexpr double kDequantisingSlowdown = 6;
  if (is_quantised(problem))
    return kDequantisingSlowdown * simt_sm_cycles(kernel, {.m = problem.m, .n = problem.n}, blocks_per_sm, steps);
  const DataType input = problem.type.types.a;
  const int bytes = size_of(input);
  const SimtCosts& costs = bytes < 4 ? kNarrowCosts : real_type(input) == DataType::f32 ? kFfmaCosts : kDoubleCosts;
  const auto [m, n, k] = kernel.tile;
  const auto rows = static_cast<double>(std::min<std::int64_t>(m, problem.m));
  const auto columns = static_cast<double>(std::min<std::int64_t>(n, problem.n));

  const double loads = 1.0 * m / kernel.predicates.rows_multiple_a + 1.0 * n / kernel.predicates.rows_multiple_b;
  const double issue = m * n * (is_complex(input) ? 4 : 1) * costs.per_product +
                       (m * kernel.waves.n + n * kernel.waves.m) * bytes * costs.per_byte_read + loads * costs.per_load;
  const double step = k * std::max(issue, (rows + columns) * bytes * costs.per_byte_loaded);
  const double ends = costs.per_block + rows * columns * std::max(bytes, 4) * costs.per_byte_stored;

  const double warps = kernel.waves.count() * std::clamp<double>(blocks_per_sm, 1, kernel.workgroups_per_unit);
  const double latency = costs.per_round + steps * costs.per_step_of_four_warps * std::min(1.0, 4 / warps);
  return blocks_per_sm * (steps * step + ends) + std::ceil(blocks_per_sm / kernel.workgroups_per_unit) * latency;
}

KernelFamily family_of(const Kernel& kernel) { return std::get<Traits>(kernel.traits).family; }

/// Nanoseconds, fitted to timings on an H100 between other kernels.
struct GemvCosts {
  double launch, step_latency;
  /// What each warp of an SM adds, once and in each step.
  double per_warp, per_warp_step;
  double memory_efficiency;
};
constexpr GemvCosts kTransposedGemvCosts{2210, 670, 28, 31, 0.82};
constexpr GemvCosts kPlainGemvCosts{2080, 830, 42, 52, 0.79};

double gemv_seconds(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const SimtGrid& grid) {
  const GemvCosts& costs = problem.type.trans_a ? kTransposedGemvCosts : kPlainGemvCosts;
  const auto steps = static_cast<double>(grid.range_steps);
  const double blocks_per_sm = std::ceil(grid.blocks(problem) / hardware.compute_units);
  const double latency = std::ceil(blocks_per_sm / kernel.workgroups_per_unit) * steps * costs.step_latency;
  const double instructions = blocks_per_sm * kernel.waves.count() * (costs.per_warp + steps * costs.per_warp_step);
  const double bytes =
      static_cast<double>(problem.m * problem.k) * static_cast<double>(problem.batch * size_of(problem.type.types.a));
  const double memory = 1e9 * bytes / (costs.memory_efficiency * hardware.memory_bytes_per_second);
  return 1e-9 * (costs.launch + bottleneck(latency, instructions, memory));
}

constexpr double kLaunchSeconds = 1.4e-6;

double tiled_seconds(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const SimtGrid& grid) {
  constexpr double kMemoryEfficiency = 0.9;
  const GemmTypes& types = problem.type.types;
  const double blocks_per_sm = std::ceil(grid.blocks(problem) / hardware.compute_units);
  const double compute =
      simt_sm_cycles(kernel, problem, blocks_per_sm, static_cast<double>(grid.range_steps)) / hardware.clock_hz;
  const double input_bytes =
      static_cast<double>(problem.m * size_of(types.a) + problem.n * size_of(types.b)) * static_cast<double>(problem.k);
  const double bytes = input_bytes * static_cast<double>(problem.batch) + output_elements(problem) * size_of(types.d);
  return kLaunchSeconds + bottleneck(compute, bytes / (kMemoryEfficiency * hardware.memory_bytes_per_second));
}

double simt_seconds(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const SimtGrid& grid) {
  constexpr double kSecondsPerSplit = 5e-8;
  if (family_of(kernel) == KernelFamily::streaming)
    return streaming_seconds(kernel, problem, static_cast<int>(grid.splits), hardware);
  const double seconds =
      (family_of(kernel) == KernelFamily::gemv ? gemv_seconds : tiled_seconds)(kernel, problem, hardware, grid);
  if (grid.splits == 1) return seconds;
  const double partial_bytes = output_elements(problem) * size_of(problem.type.types.compute());
  return seconds + kLaunchSeconds +
         static_cast<double>(grid.splits) * (kSecondsPerSplit + partial_bytes / hardware.memory_bytes_per_second);
}

/// A grid that starts while the last one drains lands on the first SMs to come free, as many blocks to each as fit.
/// Asking for more shared memory lets only an even share fit, which was measured up to three times as fast.
int spreading_shared_bytes(const Kernel& kernel, double blocks, const Hardware& hardware) {
  const double share = std::ceil(blocks / hardware.compute_units);
  // The loads that a gemv kernel has in flight wait in L1, which is what shared memory leaves over.
  if (share >= kernel.workgroups_per_unit || family_of(kernel) == KernelFamily::gemv) return kernel.lds_bytes;
  constexpr int kMargin = 256;
  const int one_more = kSharedBytesPerSm / (static_cast<int>(share) + 1) - kSharedBytesReservedPerBlock;
  return std::max(kernel.lds_bytes, one_more + kMargin);
}

class SimtPlanner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    const auto [split_k, tile_group] = solution.options;
    if (split_k < 1 || split_k > kMaxSimtSplits || tile_group < 0) return false;
    if (problem.is_grouped()) return split_k == 1;
    // Partial sums are indexed in 32 bits.
    return split_k == 1 || (split_k <= ceil_div(problem.k, solution.kernel->tile.k) &&
                            split_k * output_elements(problem) <= kMaxExtent);
  }

  std::size_t workspace_bytes(const Solution& solution, const Problem& problem, const Hardware&) const override {
    const SimtGrid grid(solution.kernel->tile, problem, problem.k, solution.options.split_k);
    if (grid.splits == 1) return 0;
    return static_cast<std::size_t>(grid.splits * problem.m * problem.n * problem.batch *
                                    size_of(problem.type.types.compute()));
  }

  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    const Kernel& kernel = *solution.kernel;
    const auto seconds_of = [&](const Problem& batch) {
      return simt_seconds(kernel, batch, hardware, {kernel.tile, batch, batch.k, solution.options.split_k});
    };
    return problem.is_grouped() ? likely_seconds(problem, seconds_of) : seconds_of(problem);
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
    if (problem.is_grouped()) return {{}, predict_seconds({&kernel}, problem, hardware)};
    const SimtGrid whole(kernel.tile, problem, problem.k, 1);
    Estimate best{{}, simt_seconds(kernel, problem, hardware, whole)};
    const double tiles = std::max(whole.blocks(problem), 1.0);
    // The splits worth pricing are those that just fill every SM with some number of blocks.
    for (int per_sm = 1, last = 1; per_sm <= 2 * kernel.workgroups_per_unit + 2; ++per_sm) {
      const double filling = std::min<double>(per_sm * hardware.compute_units / tiles, kMaxSimtSplits);
      const auto split_k = static_cast<int>(std::min(static_cast<std::int64_t>(filling), whole.range_steps / 2));
      if (split_k <= last) continue;
      last = split_k;
      const Solution solution{&kernel, {.split_k = split_k}};
      if (!allows(solution, problem) || workspace_bytes(solution, problem, hardware) > workspace_limit) break;
      const double seconds = predict_seconds(solution, problem, hardware);
      if (seconds < best.seconds) best = {solution.options, seconds};
    }
    return best;
  }

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    if (output_elements(problem) == 0) return;
    const Kernel& kernel = *solution.kernel;
    SimtArguments arguments{gemm_arguments(problem, operands), operands.workspace};
    const SimtGrid grid(kernel.tile, problem, arguments.gemm.k, solution.options.split_k);
    const double blocks =
        problem.is_grouped() ? static_cast<double>(most_group_tiles(problem, kernel.tile)) : grid.blocks(problem);
    if (blocks > kMaxExtent) {
      throw Error(ErrorKind::unsupported, "{} needs more blocks than one launch may have", to_string(problem));
    }
    constexpr int kDefaultTileGroup = 8;
    const int group = solution.options.tile_group > 0 ? solution.options.tile_group : kDefaultTileGroup;
    const TileOrder order(grid.tiles_m, grid.tiles_n, group);
    arguments.tiles_m = as_word(order.tiles_m);
    arguments.tiles_n = as_word(order.tiles_n);
    arguments.tile_group = as_word(order.width);
    arguments.splits = as_word(grid.splits);
    arguments.order = {.tiles = Divisor(order.tiles()),
                       .splits = Divisor(grid.splits),
                       .group_tiles = Divisor(order.tiles_per_group()),
                       .group = Divisor(order.width),
                       .last_group = Divisor(order.last_width()),
                       .whole_groups = as_word(order.tiles_n / order.width)};
    arguments.range_depth = as_word(grid.range_steps * kernel.tile.k);
    arguments.has_fused_epilogue = as_word(problem.epilogue != Epilogue{});
    if (problem.is_grouped()) arguments.groups = group_arguments(problem, operands, kernel.tile, group);
    arguments.terms = term_arguments(problem, operands);
    arguments.quantised = {problem, operands};
    if (family_of(kernel) == KernelFamily::streaming)
      add_streaming_arguments(arguments, kernel, problem, operands, hardware);

    const auto bytes = std::as_writable_bytes(std::span(&arguments, 1));
    sink.launch({.entry_point = kernel.entry_point(),
                 .workgroups = as_word(blocks),
                 .threads = as_word(kernel.threads),
                 .arguments = bytes,
                 .dynamic_lds_bytes = as_word(spreading_shared_bytes(kernel, blocks, hardware)),
                 .overlaps_previous = true});
    if (grid.splits == 1) return;
    sink.launch({.entry_point = kernel.helper(kSimtReduceHelper),
                 .workgroups = as_word(ceil_div(problem.m * problem.n * problem.batch, kSimtReductionThreads)),
                 .threads = kSimtReductionThreads,
                 .arguments = bytes,
                 .overlaps_previous = true});
  }
};

}  // namespace

const LaunchPlanner& simt_planner() {
  static const SimtPlanner planner;
  return planner;
}

}  // namespace gemmsmith::hopper
