#include "logic/hopper/simt.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "logic/arithmetic.hpp"
#include "logic/error.hpp"
#include "logic/hopper/planner.hpp"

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

/// Cycles of one SM for one K step of one block, when other blocks hide its latencies.
double simt_step_cycles(const Kernel& kernel) {
  const DataType input = kernel.type.types.a;
  const Tile& tile = kernel.tile;
  const double products_per_cycle = size_of(input) < 4 ? 1024 : is_complex(input) ? 32 : 128;
  const double arithmetic = 1.0 * tile.m * tile.n * tile.k / products_per_cycle;
  const double loaded_elements = (tile.m + tile.n) * tile.k;
  const double read_bytes = (tile.m * kernel.waves.n + tile.n * kernel.waves.m) * tile.k * size_of(input);
  return arithmetic + read_bytes / 256 + loaded_elements / 32;
}

double simt_seconds(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const SimtGrid& grid) {
  constexpr double kLaunchSeconds = 2e-6;
  constexpr double kLoadLatencyCycles = 900;
  constexpr double kBlockCycles = 3000;
  const GemmTypes& types = problem.type.types;
  const double blocks_per_sm = std::ceil(grid.blocks(problem) / hardware.compute_units);
  const double rounds = std::ceil(blocks_per_sm / kernel.workgroups_per_unit);
  const auto steps = static_cast<double>(grid.range_steps);
  const double step = simt_step_cycles(kernel);
  const double output = kernel.tile.m * kernel.tile.n * size_of(types.compute()) / 24.0;
  const double lone_step = std::max(1.3 * step, kLoadLatencyCycles / (std::get<Traits>(kernel.traits).stages - 1));
  const double cycles = std::max(blocks_per_sm * (steps * step + output), rounds * (steps * lone_step + output));

  const double input_bytes = static_cast<double>((problem.m + problem.n) * problem.k) * size_of(types.a);
  const double bytes = input_bytes * static_cast<double>(problem.batch) + output_elements(problem) * size_of(types.d);
  double seconds = kLaunchSeconds + kBlockCycles / hardware.clock_hz +
                   std::max(cycles / hardware.clock_hz, bytes / (0.85 * hardware.memory_bytes_per_second));
  if (grid.splits > 1) {
    const auto splits = static_cast<double>(grid.splits);
    seconds += kLaunchSeconds + splits / 8 * kLoadLatencyCycles / 2 / hardware.clock_hz +
               splits * output_elements(problem) * size_of(types.compute()) / hardware.memory_bytes_per_second;
  }
  return seconds;
}

class SimtPlanner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    const auto [split_k, tile_group] = solution.options;
    if (split_k < 1 || split_k > kMaxSimtSplits || tile_group < 0) return false;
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
    return simt_seconds(kernel, problem, hardware, {kernel.tile, problem, problem.k, solution.options.split_k});
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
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

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware&,
              LaunchSink& sink) const override {
    if (output_elements(problem) == 0) return;
    const Kernel& kernel = *solution.kernel;
    SimtArguments arguments{gemm_arguments(problem, operands), operands.workspace};
    const SimtGrid grid(kernel.tile, problem, arguments.gemm.k, solution.options.split_k);
    if (grid.blocks(problem) > kMaxExtent) {
      throw Error(ErrorKind::unsupported, "{} needs more blocks than one launch may have", to_string(problem));
    }
    constexpr int kDefaultTileGroup = 8;
    const int group = solution.options.tile_group > 0 ? solution.options.tile_group : kDefaultTileGroup;
    const auto word = [](auto value) { return static_cast<std::uint32_t>(value); };
    arguments.tiles_m = word(grid.tiles_m);
    arguments.tiles_n = word(grid.tiles_n);
    arguments.tile_group = word(std::min<std::int64_t>(group, grid.tiles_n));
    arguments.splits = word(grid.splits);
    arguments.range_depth = word(grid.range_steps * kernel.tile.k);
    arguments.has_fused_epilogue = word(problem.epilogue != Epilogue{});

    const auto bytes = std::as_writable_bytes(std::span(&arguments, 1));
    sink.launch({.entry_point = kernel.entry_point(),
                 .workgroups = word(grid.blocks(problem)),
                 .threads = word(kernel.threads),
                 .arguments = bytes,
                 .dynamic_lds_bytes = word(kernel.lds_bytes),
                 .overlaps_previous = true});
    if (grid.splits == 1) return;
    sink.launch({.entry_point = simt_reduction(problem.type.types.compute()),
                 .workgroups = word(ceil_div(problem.m * problem.n * problem.batch, kSimtReductionThreads)),
                 .threads = kSimtReductionThreads,
                 .arguments = bytes,
                 .overlaps_previous = true});
  }
};

}  // namespace

std::string_view simt_reduction(DataType compute) {
  switch (compute) {
    case DataType::f64: return "simt_reduce_f64";
    case DataType::c32: return "simt_reduce_c32";
    case DataType::c64: return "simt_reduce_c64";
    case DataType::i32: return "simt_reduce_i32";
    default: return "simt_reduce_f32";
  }
}

const LaunchPlanner& simt_planner() {
  static const SimtPlanner planner;
  return planner;
}

}  // namespace gemmsmith::hopper
