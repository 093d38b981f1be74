#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "logic/base/divisor.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/kernel.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"
#include "logic/nvidia/tensor_map.hpp"

namespace gemmsmith::hopper {

/// Numbers the work of a launch. An item is one cluster's tile of one K range of one matrix of the batch.
/// Tiles are taken in groups of `group` along n, with m running up through one group and down through the next.
struct WorkOrder {
  std::uint32_t items = 0;
  std::uint32_t tiles_m = 0;
  Divisor tiles, group_tiles, group, last_group;
  std::uint32_t whole_groups = 0;
  /// No tile begins later than these: it is moved back over its neighbour.
  std::uint32_t last_row = ~0U, last_column = ~0U;
  /// K is split over items, whose sums meet in the workspace, and over the blocks of a cluster.
  Divisor workspace_splits;
  std::uint32_t cluster_splits = 1;
  /// The blocks along m and n that share their loads, as exponents of two.
  std::uint32_t cluster_m_log2 = 0, cluster_n_log2 = 0;
  /// This many ranges take one step more than `range_steps`: the first ones in version 1, and the last ones since.
  std::uint32_t range_steps = 0, long_ranges = 0;
};

/// Sums in the workspace: fragments, ordered by column, row, K range and matrix.
struct PartialSums {
  DeviceAddress address = 0;
  std::uint32_t fragments_m = 0, fragments_n = 0;
};

/// How a kernel uses one tensor map.
struct MapUse {
  /// If set, each matrix has a map of its own in this array, in place of the one among the arguments.
  DeviceAddress own_maps = 0;
  std::uint64_t cache_policy = 0;
  /// Matrix i of the batch is the map's `first_matrix + i * matrix_step`, as maps have positive strides only.
  std::int32_t first_matrix = 0, matrix_step = 0;
  /// The rows of each box that one block loads, and the blocks that get them, as a mask shifted to begin at bit 0.
  std::uint32_t share_rows = 0, last_share_row = 0, receivers = 1;
  /// Tiles that load the same data take turns at prefetching it: their count, as a power of two less one.
  std::uint32_t turn_mask = 0;
};

/// Version 2 added members only in the padding of version 1 and at its end, so one block serves the kernels of both.
struct WgmmaArguments {
  GemmArguments gemm;
  WorkOrder order;
  PartialSums partial_sums;
  MapUse use_a, use_b, use_d;
  /// What TMA writes to a block in each step. Shares may overlap, so it can exceed a stage.
  std::uint32_t arriving_bytes = 0;
  /// Whether it is known without reading device memory that A and B are read, and where they are.
  std::uint32_t knows_operands = 0;
  /// K steps of its first tile that a block asks L2 for while the launch before it is still running.
  std::uint32_t prefetch_steps = 0;
  /// Subtiles of D that end within this many rows leave by TMA.
  std::uint32_t mapped_rows = 0;
  std::uint32_t output_bytes = 0;  // of one element

  // Since version 2.
  /// The grid, which a kernel reads from here sooner than from its special registers.
  Divisor cluster_blocks;
  std::uint32_t clusters = 0;
  /// Whether the linear terms are applied to a whole tile at once: K is not split, and C is unread or staged.
  std::uint32_t whole_tile_epilogue = 0;
  /// The stages of the ring that bring C, after each tile's last K step. With none, C is read element by element.
  std::uint32_t c_steps = 0;
  /// The K steps by which the first consumer ends a tile before the last one: fewer than the stages.
  std::uint32_t lead_steps = 0;

  EncodedTensorMap map_a, map_b, map_d;

  // Since version 2.
  EncodedTensorMap map_c;
  MapUse use_c;
  GroupArguments groups;

  // For extended kernels, in which `map_c` may be that of aux.
  TermArguments terms;
  /// What ExtendedTile says: whether straight code finishes a tile, and 1 if D then has half the rows.
  std::uint32_t is_straight = 0, row_shift = 0;

  /// Whether the kernel is swapped, so that `gemm` describes the transpose of D in all but its layout.
  std::uint32_t transposes_d = 0;
  /// Whether its tiles leave whole, through `map_d`.
  std::uint32_t parks_tiles = 0;
  FirstLines first_a, first_b;
  QuantisedOperands quantised;
};

/// Adds up partial sums and applies the epilogue, one fragment to a block.
struct ReduceArguments {
  GemmArguments gemm;
  PartialSums partial_sums;
  std::uint32_t splits = 0;
  TermArguments terms;
  std::uint32_t transposes_d = 0;
};

/// Copies an operand into aligned columns, 16 bytes to a thread. Distances count bytes.
/// Or, if `column_bytes` is 0, writes a copy of `map` for each matrix of a pointer array, one to a thread.
struct RepackJob {
  EncodedTensorMap map;
  DeviceAddress target = 0;
  std::int64_t target_ld = 0, target_stride = 0;
  /// In the source, between the bytes of one column of the target (its elements, if it is transposed), and between its
  /// columns.
  std::int64_t byte_step = 0, column_step = 0;
  std::uint64_t column_bytes = 0;
  /// A thread's index has these digits, lowest first, and then the matrix. A run is neighbours within a column.
  Divisor run, columns, runs;
  std::uint32_t threads = 0;
};

/// The first `blocks_a` blocks copy A, and the rest B.
struct RepackArguments {
  GemmArguments gemm;
  RepackJob a, b;
  std::uint32_t blocks_a = 0;
  /// The bits of alpha of which one is set unless it is zero.
  std::uint32_t alpha_mask = 0;
  /// Whether the sources may be prefetched while the launch before is still running.
  std::uint32_t prefetches = 0;
  /// Since version 2. Of an operand that is transposed: 1 or 4.
  std::uint32_t element_bytes = 0;
};

inline constexpr int kRepackThreads = 256;
/// What the helpers' names begin with.
inline constexpr std::string_view kRepackHelper = "repack_operands";
inline constexpr std::string_view kReduceHelper = "reduce_fragments";

}  // namespace gemmsmith::hopper
