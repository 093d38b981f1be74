#pragma once

#include <algorithm>
#include <bit>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/nvidia/wgmma/swap.hpp"

namespace gemmsmith::hopper {

inline constexpr int kWarpgroupThreads = 128;
/// One wgmma covers this many rows of D, and the whole width of the tile.
inline constexpr int kBlockRows = 64;
inline constexpr int kWarpRows = 16;
/// The widest swizzle. It is the length of a K-contiguous operand's rows in shared memory.
inline constexpr int kSlabBytes = 128;
/// Four accumulators of each thread of a warpgroup: 64 rows by 8 columns. Partial sums travel in this order.
inline constexpr int kFragmentBytes = kWarpgroupThreads * 16;

/// Of a subtile, unless the tile is narrower.
inline constexpr int kSubtileColumns = 32;

/// Of a box of a parked tile, which has one warp's rows.
inline constexpr int kParkedColumns = kSlabBytes / 2;

/// The widest load or store of one thread, and the unit that the swizzle moves.
inline constexpr int kChunkBytes = 16;

/// The greatest common divisor of a number and a power of two. Selection calls it too often for std::gcd.
constexpr int common_power_of_two(std::int64_t number, int power) {
  return 1 << std::countr_zero(static_cast<std::uint64_t>(number | power));
}

/// A slot of the queue through which a grouped kernel's warps learn their tiles. It begins with its two barriers.
struct QueuedTile {
  std::uint64_t written, taken;
  std::uint32_t group, row, column, end_column;
  std::uint32_t width, first_k, end_k, exists;
};
inline constexpr int kQueuedTiles = 4;

/// How a stage holds A's or B's part of one K step: as boxes, each of which TMA swizzles.
struct OperandGeometry {
  /// If so, a box is a slab of K for the whole extent. If not, it is all of K for `row_bytes` of the extent.
  bool k_contiguous;
  int element_bytes;
  int extent;  // the tile's, along m or n
  int depth;
  /// The blocks of a cluster that need this data. Each loads a share of every box's rows for all of them.
  int sharers;
  /// Two weights of 4 bits count as one element, of a byte.
  int packing = 1;

  int row_bytes() const { return common_power_of_two((k_contiguous ? depth : extent) * element_bytes, kSlabBytes); }
  /// The bytes of one line for so many steps of k.
  std::int64_t bytes_along(std::int64_t k) const { return (packing == 1 ? k : ceil_div(k, 2)) * element_bytes; }
  int row_elements() const { return row_bytes() / element_bytes; }
  int box_rows() const { return k_contiguous ? extent : depth; }
  int box_bytes() const { return box_rows() * row_bytes(); }
  int bytes() const { return extent * depth * element_bytes; }
  int boxes() const { return bytes() / box_bytes(); }

  // These depend on the operand's own extent, since rows past it need no loading: their accumulators are never stored.
  int loaded_rows(std::int64_t length) const {
    return k_contiguous ? static_cast<int>(std::min<std::int64_t>(length, extent)) : depth;
  }
  /// Shares begin on repeats of the swizzle, so the last may overlap the one before.
  int share_rows(std::int64_t length) const {
    return sharers == 1 ? loaded_rows(length) : round_up(ceil_div(loaded_rows(length), sharers), 8);
  }
  int last_share_row(std::int64_t length) const {
    return round_up(loaded_rows(length), 8) - round_up(share_rows(length), 8);
  }
  int share_bytes(std::int64_t length) const { return boxes() * share_rows(length) * row_bytes(); }
};

/// What the generator and the launch planner must agree on about a wgmma kernel.
///
/// Shared memory holds the ring of stages, then each consumer's ring of slots through which D leaves, then a realigning
/// loader's overhangs, the stages' block scales and a grouped kernel's queue, then the barriers.
struct Geometry {
  explicit Geometry(const Kernel& kernel)
      : Geometry(is_swapped(kernel) ? swapped(kernel.type) : kernel.type,
                 is_swapped(kernel) ? swapped(kernel.tile) : kernel.tile, kernel.waves.count(),
                 std::get<Traits>(kernel.traits), kernel.declares.features) {}
  Geometry(const ProblemType& type, const Tile& shape, int warpgroups, const Traits& traits, Features features = {})
      : tile(shape),
        cluster(traits.swapped ? Grid{traits.cluster_n, traits.cluster_m} : Grid{traits.cluster_m, traits.cluster_n}),
        consumers(warpgroups),
        stages(traits.stages),
        store_slots(traits.store_slots),
        realigns(traits.realigns),
        grouped(!(features & kGroupFeatures).empty()),
        extended(is_extended(features)),
        transposes_d(traits.swapped),
        scaling(scaling_of(type.types, features)),
        // wgmma transposes only 16-bit types. A tf32 A is transposed on its way to registers, and the rest is repacked.
        a{type.trans_a || size_of(type.types.a) == 1, size_of(type.types.a), tile.m, tile.k, cluster.n},
        b{!type.trans_b || size_of(type.types.b) != 2, size_of(type.types.b), tile.n, tile.k, cluster.m} {
    if (bits_of(type.types.a) < 8) a = {true, 1, tile.m, tile.k / 2, cluster.n, 2};
  }

  Tile tile;
  Grid cluster;
  int consumers;  // warpgroups, stacked along m
  int stages;
  int store_slots;
  bool realigns;
  /// Such a kernel takes only grouped problems.
  bool grouped;
  bool extended;
  /// This and the cluster are arguments, on which the code does not depend unless it scales products.
  bool transposes_d;
  Scaling scaling;
  OperandGeometry a, b;

  bool a_is_in_registers() const { return !a.k_contiguous && a.element_bytes == 4; }

  /// Whether the code serves swapped kernels too.
  bool can_transpose_d() const {
    const bool has_swapped_type = scaling == Scaling::products ? transposes_d : a.element_bytes > 1;
    return !realigns && !grouped && !extended && has_swapped_type && tile.n >= kSubtileColumns;
  }
  /// The rows and the columns of a tile that lie within one block of the weights' scales.
  Grid scaled_together() const {
    if (scaling != Scaling::products) return {};
    return transposes_d ? Grid{1, common_power_of_two(tile.n, kProductBlockDepth)} : Grid{16, 1};
  }

  /// TMA begins a box at any column of a matrix as it is stored, but not at any row.
  bool cuts_columns() const { return grouped && b.k_contiguous; }
  bool cuts_depth() const { return grouped && !b.k_contiguous; }
  /// Where columns are cut, a tile multiplies them in multiples of the first, and loads them in pieces of the second.
  int width_step() const {
    return cuts_columns() ? common_power_of_two(tile.n, scaling == Scaling::none ? 16 / b.element_bytes : 32) : tile.n;
  }
  int piece_columns() const { return common_power_of_two(tile.n, tile.n > 64 ? 32 : 16); }

  int blocks_per_consumer() const { return tile.m / (kBlockRows * consumers); }
  int accumulators_per_thread() const { return blocks_per_consumer() * tile.n / 2; }

  /// What a block asks L2 for while it waits for the launch before. A deep prefetch would delay a large tile's start.
  int prefetch_steps() const {
    const int area = tile.m * tile.n;
    return ceil_div((area <= 64 * 64 ? 8 : area <= 128 * 128 ? 4 : 2) * kSlabBytes, a.depth * a.element_bytes);
  }

  /// D leaves in subtiles of one block's rows by this many columns. A block's last subtile may reach past the tile.
  int subtile_columns() const { return tile.n > kSubtileColumns / 2 ? kSubtileColumns : tile.n; }
  int subtiles_per_block() const { return ceil_div(tile.n, subtile_columns()); }
  int subtiles() const { return blocks_per_consumer() * subtiles_per_block(); }
  int store_box_columns() const { return common_power_of_two(tile.n, subtile_columns()); }
  int slot_bytes() const { return subtile_columns() * kSlabBytes; }

  /// A swapped kernel that scales products *parks* a whole tile in its slots, if it has enough. These count for a warp,
  /// and for a consumer.
  int parked_boxes() const { return blocks_per_consumer() * ceil_div(tile.n, kParkedColumns); }
  int slots_to_park() const { return parked_boxes() * kParkedColumns / kSubtileColumns; }
  bool can_park_tiles() const {
    return transposes_d && scaling == Scaling::products && tile.n >= kParkedColumns && store_slots >= slots_to_park();
  }

  int stage_bytes() const { return a.bytes() + b.bytes(); }
  int ring_bytes() const { return stages * stage_bytes(); }
  int overhangs_offset() const { return ring_bytes() + consumers * store_slots * slot_bytes(); }
  /// An unaligned row of a stage reaches into a ninth chunk, which waits here until the row is realigned.
  int overhang_bytes() const { return realigns ? stage_bytes() / kSlabBytes * kChunkBytes : 0; }
  int steps_in_flight() const { return std::max(stages - 2, 2); }
  /// A stage's scales have a slab for each block of k that it may hold: a word for each row, and for each column too if
  /// products are scaled.
  int scale_slab_bytes() const { return 4 * (tile.m + (scaling == Scaling::weights ? 0 : tile.n)); }
  int scale_bytes() const {
    return scaling == Scaling::none
               ? 0
               : tile.k / (scaling == Scaling::weights ? kMxDepth : kProductBlockDepth) * scale_slab_bytes();
  }
  int scales_offset() const { return overhangs_offset() + steps_in_flight() * overhang_bytes(); }
  int queue_offset() const { return scales_offset() + stages * scale_bytes(); }
  int barriers_offset() const { return queue_offset() + (grouped ? kQueuedTiles * int{sizeof(QueuedTile)} : 0); }
  /// Each stage has two barriers. The next counts the partial sums that other blocks send, and the last completes when
  /// the block's first loads are on their way.
  int reduction_barrier_offset() const { return barriers_offset() + 16 * stages; }
  int started_barrier_offset() const { return reduction_barrier_offset() + 8; }
  int shared_bytes() const { return started_barrier_offset() + 8; }

  /// A 16-bit C passes through the ring. A stage takes the same subtiles of every consumer.
  int c_subtiles_per_stage() const { return std::min(stage_bytes() / (consumers * slot_bytes()), subtiles()); }
  int c_steps() const { return ceil_div(subtiles(), c_subtiles_per_stage()); }

  /// Blocks that split K within a cluster take turns at finishing subtiles, and send each other their accumulators,
  /// into the ring.
  int subtile_accumulator_bytes() const { return consumers * subtile_columns() / 8 * kFragmentBytes; }
  bool ring_holds_partial_sums(int splits) const {
    return ceil_div(round_up(subtiles(), splits) * subtile_accumulator_bytes(), stage_bytes()) <= stages;
  }
};

}  // namespace gemmsmith::hopper
