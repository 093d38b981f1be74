#include "logic/amdgpu/launches.hpp"

#include <algorithm>
#include <bit>
#include <random>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/group_tiles.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/tile_order.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Keeps a workgroup's number within what a Divisor takes.
constexpr std::int64_t kMaxWorkgroupsPerBatch = std::int64_t{1} << 30;
/// HIP counts a grid's threads in 32 bits.
constexpr std::int64_t kMaxGridThreads = (std::int64_t{1} << 32) - 1;

/// Returns the tiles of one matrix.
std::int64_t set_tile_order(Arguments& arguments, const Problem& problem, const Tile& tile, int group,
                            std::int64_t workgroups_per_tile) {
  const TileOrder order(ceil_div(problem.m, tile.m), ceil_div(problem.n, tile.n), group);
  if (order.tiles() > kMaxWorkgroupsPerBatch / workgroups_per_tile) {
    throw Error(ErrorKind::unsupported, "{} needs more than {} workgroups for one matrix", to_string(problem),
                kMaxWorkgroupsPerBatch);
  }
  arguments.tiles_per_matrix = Divisor::doubling(order.tiles());
  arguments.tiles_per_group = Divisor::doubling(order.tiles_per_group());
  arguments.group_width = Divisor::doubling(order.width);
  arguments.last_group = as_word(order.last_group());
  arguments.last_group_width = Divisor::doubling(order.last_width());
  return order.tiles();
}

std::span<std::byte> bytes_of(Arguments& arguments) { return std::as_writable_bytes(std::span(&arguments, 1)); }

/// The workspace holds garbage, and nothing clears the arrival counters in it. They count from this number instead,
/// which garbage matches only by chance: docs/performance-amd.md gives the odds. A finished launch leaves zeros, which
/// never do.
std::uint64_t draw_arrival_key() {
  thread_local std::mt19937_64 random = [] {
    std::random_device entropy;
    std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
    return std::mt19937_64(seed);
  }();
  // Counting never carries into the high word.
  constexpr std::uint32_t kHighestStart = 0xffff0000;
  std::uint64_t key = 0;
  while (key == 0 || static_cast<std::uint32_t>(key) > kHighestStart) key = random();
  return key;
}

/// One version 1 kernel's workgroups over the whole problem.
struct Sweep {
  std::string_view entry_point;
  int threads;
  Tile tile;
  std::int64_t splits = 1;
  int group = 1;
  int dies = 1;
};

void launch_sweep(const Sweep& sweep, const Problem& problem, Arguments arguments, LaunchSink& sink) {
  const std::int64_t per_batch =
      set_tile_order(arguments, problem, sweep.tile, sweep.group, sweep.splits) * sweep.splits;
  arguments.workgroups_per_batch = Divisor::doubling(per_batch);
  arguments.die_shift = as_word(std::countr_zero(static_cast<unsigned>(sweep.dies)));

  const std::int64_t total = per_batch * problem.batch;
  const std::int64_t most = kMaxGridThreads / sweep.threads;
  for (std::int64_t first = 0; first < total; first += most) {
    const std::int64_t count = std::min(most, total - first);
    arguments.first_batch = as_word(first / per_batch);
    arguments.first_workgroup = as_word(first % per_batch);
    arguments.workgroups_per_die = as_word(count >> arguments.die_shift);
    sink.launch(
        {sweep.entry_point, as_word(count), as_word(sweep.threads), bytes_of(arguments).first(kVersion1ArgumentBytes)});
  }
}

}  // namespace

void launch_version1(const Kernel& kernel, const Problem& problem, const Arguments& arguments, int group,
                     const Hardware& hardware, LaunchSink& sink) {
  const Sweep product{kernel.name, kernel.threads, kernel.tile, arguments.splits, group, hardware.dies};
  if (arguments.splits == 1) return launch_sweep(product, problem, arguments, sink);

  Arguments partial = arguments;
  partial.flags |= 1U << kWritesPartialSums;
  partial.beta = {};
  partial.beta_address = partial.bias = partial.scale_a = partial.scale_b = partial.scale_d = 0;
  partial.flags &= ~(1U << kScaleAIsVector | 1U << kScaleBIsVector);
  launch_sweep(product, problem, partial, sink);

  constexpr int kSide = 8;  // in lanes, of that reduction's blocks
  launch_sweep({kernel.helpers.front(), kSide * kSide, {kSide * rows_per_lane(problem.type.types.d), kSide}}, problem,
               arguments, sink);
}

void launch_version2(const Kernel& kernel, const Problem& problem, Arguments arguments, const WorkSplit& split,
                     int group, const Hardware& hardware, LaunchSink& sink) {
  const std::int64_t per_matrix = set_tile_order(arguments, problem, kernel.tile, group, 1);
  arguments.dies = Divisor::doubling(hardware.dies);
  constexpr int kReductionThreads = kReductionSide * kReductionSide;
  std::int64_t blocks = 0;
  if (split.hands_over()) {
    arguments.flags |= 1U << kHandsOver;
    arguments.arrival_key = draw_arrival_key();
  } else if (split.ranges > 1) {
    const std::int64_t along_m =
        ceil_div(split.slot_rows, kReductionSide * std::get<Traits>(kernel.traits).reduction_rows);
    blocks = along_m * ceil_div(split.slot_columns, kReductionSide);
    arguments.blocks_along_m = Divisor::doubling(along_m);
    arguments.blocks_per_tile = Divisor::doubling(blocks);
    arguments.tile_m = as_word(kernel.tile.m);
    arguments.tile_n = as_word(kernel.tile.n);
  }

  const std::int64_t most = kMaxGridThreads / std::max(kernel.threads * split.ranges, kReductionThreads * blocks);
  for (std::int64_t first = 0; first < split.tiles; first += most) {
    const std::int64_t tiles = std::min(most, split.tiles - first);
    const std::int64_t whole = std::clamp<std::int64_t>(split.whole_tiles - first, 0, tiles);
    const std::int64_t ranges = (tiles - whole) * split.ranges;
    arguments.first_batch = as_word(first / per_matrix);
    arguments.first_workgroup = as_word(first % per_matrix);
    arguments.whole_tiles = as_word(whole);
    arguments.workgroups_per_die = as_word(whole / hardware.dies);
    arguments.split_workgroups_per_die = as_word(ranges / hardware.dies);
    if (ranges > 0) arguments.split_tiles = Divisor::doubling(tiles - whole);
    arguments.items = as_word(whole + ranges);
    arguments.item_stride = as_word(split.persistent_workgroups > 0 ? split.persistent_workgroups : whole + ranges);
    sink.launch({kernel.entry_point(), std::min(arguments.items, arguments.item_stride), as_word(kernel.threads),
                 bytes_of(arguments)});
    if (ranges > 0 && !split.hands_over())
      sink.launch({kernel.helpers.front(), as_word((tiles - whole) * blocks), kReductionThreads, bytes_of(arguments)});
  }
}

void launch_groups(const Kernel& kernel, const Problem& problem, Arguments arguments, const Operands& operands,
                   int group, const Hardware& hardware, LaunchSink& sink) {
  const std::int64_t tiles = most_group_tiles(problem, kernel.tile);
  if (tiles > kMaxGridThreads / kernel.threads)
    throw Error(ErrorKind::unsupported, "{} may need more workgroups than one launch can have", to_string(problem));
  const bool cuts_depth = problem.batching == Batching::depth_groups;
  set_tile_order(arguments, problem, kernel.tile, cuts_depth ? group : std::min(group, kWidestBand), 1);
  arguments.dies = Divisor::doubling(hardware.dies);
  arguments.flags |= 1U << kGrouped;
  arguments.groups = operands.groups;
  arguments.group_count = as_word(problem.batch);
  arguments.group_extent = cuts_depth ? arguments.k : arguments.n;
  arguments.batching = as_word(problem.batching);
  arguments.tiles_per_stack = Divisor::doubling(ceil_div(problem.m, kernel.tile.m));
  for (int width = 1; Divisor& divisor : arguments.band_widths) divisor = Divisor::doubling(width++);
  // A null address says that a vector is absent, so it must not move.
  const VectorStrides strides(problem, operands);
  arguments.bias_stride = arguments.bias == 0 ? 0 : strides.bias;
  arguments.scale_a_stride = arguments.scale_a == 0 ? 0 : strides.scale_a;
  arguments.scale_b_stride = arguments.scale_b == 0 ? 0 : strides.scale_b;
  const bool is_persistent = runs_persistently(kernel, cuts_depth ? mean_group_size(problem) : problem.k);
  arguments.items = as_word(tiles);
  arguments.item_stride = as_word(is_persistent ? hardware.compute_units * kernel.workgroups_per_unit : tiles);
  sink.launch({kernel.entry_point(), std::min(arguments.items, arguments.item_stride), as_word(kernel.threads),
               bytes_of(arguments)});
}

}  // namespace gemmsmith::amdgpu
