#pragma once

#include <cstdint>
#include <string_view>

#include "logic/gemm/block_scales.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"

namespace gemmsmith::hopper {

/// The argument block of the SIMT kernels and of their reductions.
struct SimtArguments {
  GemmArguments gemm;
  /// Partial sums in the compute type: a packed m by n matrix for each K range of each matrix of the batch.
  DeviceAddress workspace = 0;
  std::uint32_t tiles_m = 0, tiles_n = 0, tile_group = 0;
  /// K is cut into `splits` ranges, none of them empty.
  std::uint32_t splits = 0, range_depth = 0;
  std::uint32_t has_fused_epilogue = 0;
  GroupArguments groups;
  TermArguments terms;
  QuantisedOperands quantised;
};

inline constexpr int kSimtReductionThreads = 256;
inline constexpr int kSharedBytesPerSm = 228 * 1024;
inline constexpr int kSharedBytesReservedPerBlock = 1024;

/// What the name of the helper that adds partial sums begins with.
inline constexpr std::string_view kSimtReduceHelper = "simt_reduce";

}  // namespace gemmsmith::hopper
