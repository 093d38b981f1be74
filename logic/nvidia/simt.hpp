#pragma once

#include <cstdint>
#include <string_view>

#include "logic/base/divisor.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"

namespace gemmsmith::hopper {

/// Takes a block's number apart. The sizes are those of a TileOrder.
struct BlockOrder {
  Divisor tiles, splits, group_tiles, group, last_group;
  std::uint32_t whole_groups = 0;
};

/// The argument block of the SIMT kernels and of their reductions.
struct SimtArguments {
  GemmArguments gemm;
  /// Partial sums in the compute type: a packed m by n matrix for each K range of each matrix of the batch.
  DeviceAddress workspace = 0;
  /// Only kernels of version 1 read these three.
  std::uint32_t tiles_m = 0, tiles_n = 0, tile_group = 0;
  /// K is cut into `splits` ranges, none of them empty.
  std::uint32_t splits = 0, range_depth = 0;
  std::uint32_t has_fused_epilogue = 0;
  /// For a streaming kernel: whether the sums need nothing but rounding to the type of B.
  std::uint32_t only_rounds = 0;
  BlockOrder order;
  GroupArguments groups;
  TermArguments terms;
  QuantisedOperands quantised;
  /// For a streaming kernel too.
  FirstLines first_a;
};

inline constexpr int kSimtReductionThreads = 256;
inline constexpr int kSharedBytesPerSm = 228 * 1024;
inline constexpr int kSharedBytesReservedPerBlock = 1024;

/// What the name of the helper that adds partial sums begins with.
inline constexpr std::string_view kSimtReduceHelper = "simt_reduce";

}  // namespace gemmsmith::hopper
