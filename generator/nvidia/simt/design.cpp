#include "generator/nvidia/simt/design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "logic/base/arithmetic.hpp"
#include "logic/nvidia/simt.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx::simt {
namespace {

using hopper::kSharedBytesPerSm;
using hopper::kSharedBytesReservedPerBlock;

constexpr int kSectorBytes = 32;
constexpr int kLineBytes = 128;
constexpr int kRegistersPerSm = 65536;
constexpr int kThreadRegisterLimit = 256;
constexpr int kMaxWarps = 16;
constexpr int kMaxStages = 16;
constexpr int kMaxTileSide = 512;

/// The least that a warp computes: one matrix instruction, or a vector of A by a vector of B in 8 x 4 lanes.
Tile warp_granule(DataType input, bool uses_tensor_cores) {
  const int bytes = size_of(input);
  if (!uses_tensor_cores) return {8 * kVectorBytes / bytes, 4 * kVectorBytes / bytes, 1};
  return {16, 8, input == DataType::f64 ? 8 : input == DataType::c64 ? 4 : 32 / bytes};
}

OperandLayout lay_out(const Design& design, DataType type, int extent, bool depth_is_contiguous) {
  const int bytes = size_of(type);
  OperandLayout layout{bytes, extent, design.tile.k, depth_is_contiguous};

  // Scalar arithmetic reads vectors along the extent, and narrow types are read in words along the depth.
  const bool shared_is_depth_major = design.uses_tensor_cores && (bytes < 4 || depth_is_contiguous);
  // The padding spreads the lanes of one read, and of one transposing write, over all banks.
  if (shared_is_depth_major) {
    layout.depth_stride = bytes;
    layout.extent_stride = layout.depth * bytes + 4 * std::max(bytes, 4);
  } else {
    layout.extent_stride = bytes;
    layout.depth_stride = extent * bytes + (type == DataType::f32 ? kVectorBytes : kSectorBytes);
  }

  const bool transposes = shared_is_depth_major != depth_is_contiguous;
  const int thread_bytes = std::max(extent * layout.depth / design.threads(), 1) * bytes;
  layout.chunk_bytes = transposes ? bytes : std::gcd(thread_bytes, kVectorBytes);
  if (!design.aligned) layout.chunk_bytes = size_of(real_type(type));
  // Narrow patches are tall, which leaves each thread few columns to find the address of.
  const int patch_bytes = std::gcd(layout.rows() * bytes, transposes ? kSectorBytes : kLineBytes);
  layout.row_threads = std::max({1, patch_bytes / layout.chunk_bytes, design.threads() / layout.columns()});
  layout.column_threads = design.threads() / layout.row_threads;
  return layout;
}

int bytes_in_stage(const OperandLayout& layout) {
  return std::max(layout.extent * layout.extent_stride, layout.depth * layout.depth_stride);
}

bool patches_cover(const OperandLayout& layout, int threads) {
  return layout.row_threads * layout.column_threads == threads &&
         layout.row_threads * layout.chunk_bytes % layout.element_bytes == 0 &&
         layout.rows() % layout.patch_rows() == 0 && layout.columns() % layout.column_threads == 0;
}

/// Accumulators, two slices of fragments, loads that wait in registers, and addresses.
int estimated_registers(const Design& design) {
  const auto [m, n, k] = design.warp_tile;
  const int a_elements = design.uses_tensor_cores ? m * k / kWarpSize : m / 8;
  const int b_elements = design.uses_tensor_cores ? n * k / kWarpSize : n / 4;
  const int fragment_bytes = a_elements * design.a.element_bytes + b_elements * design.b.element_bytes;
  int registers = (m * n / kWarpSize * design.accumulator_bytes + 2 * fragment_bytes) / 4 + 32;
  for (const OperandLayout& layout : {design.a, design.b}) {
    if (!layout.is_asynchronous()) registers += layout.extent * layout.depth / design.threads();
  }
  constexpr int kEpilogueRegisters = 80;
  return round_up(std::max(registers, kEpilogueRegisters), 8);
}

std::optional<Rejection> check_shape(const Parameters& parameters, const Tile& granule) {
  const auto& [type, tile, warps, stages, aligned, features, dequantises] = parameters;
  const auto within = [](int value, int low, int high) { return value >= low && value <= high; };
  if (!within(warps.m, 1, kMaxWarps) || !within(warps.n, 1, kMaxWarps / warps.m)) {
    return Rejection{fmt::format("a block has 1 to {} warps", kMaxWarps)};
  }
  if (!within(stages, 2, kMaxStages)) return Rejection{fmt::format("there must be 2 to {} stages", kMaxStages)};
  // The fragments alternate between two sets of registers, so a step has an even number of slices.
  const Tile step{warps.m * granule.m, warps.n * granule.n,
                  std::max(2 * granule.k, kSectorBytes / size_of(type.types.a))};
  if (!within(std::min({tile.m, tile.n, tile.k}), 1, kMaxTileSide) ||
      std::max({tile.m, tile.n, tile.k}) > kMaxTileSide || tile.m % step.m != 0 || tile.n % step.n != 0 ||
      tile.k % step.k != 0) {
    return Rejection{fmt::format("with {}x{} warps the tile must be a multiple of {}x{}x{}, and no side above {}",
                                 warps.m, warps.n, step.m, step.n, step.k, kMaxTileSide)};
  }
  return std::nullopt;
}

}  // namespace

Planned<Design> make_design(const Parameters& parameters) {
  Design design{parameters};
  const auto& [type, tile, warps, stages, aligned, features, dequantises] = parameters;
  design.uses_tensor_cores = type.types.a != DataType::f32 && type.types.a != DataType::c32;
  const Tile granule = warp_granule(type.types.a, design.uses_tensor_cores);
  if (const auto rejection = check_shape(parameters, granule)) return *rejection;
  design.warp_tile = {tile.m / warps.m, tile.n / warps.n, granule.k};

  design.a = lay_out(design, type.types.a, tile.m, type.trans_a);
  design.b = lay_out(design, type.types.b, tile.n, !type.trans_b);
  if (!patches_cover(design.a, design.threads()) || !patches_cover(design.b, design.threads())) {
    return Rejection{fmt::format("{} threads cannot share the tile's loads evenly", design.threads())};
  }
  design.b.offset = bytes_in_stage(design.a);
  design.stage_bytes = design.b.offset + bytes_in_stage(design.b);
  design.accumulator_bytes = size_of(type.types.compute());
  design.accumulator_column_stride = tile.m * design.accumulator_bytes + kVectorBytes;
  design.shared_bytes = std::max(stages * design.stage_bytes, tile.n * design.accumulator_column_stride);

  const int blocks_by_memory = kSharedBytesPerSm / (design.shared_bytes + kSharedBytesReservedPerBlock);
  if (blocks_by_memory == 0) {
    return Rejection{fmt::format("it needs {} bytes of shared memory, and a block has {}", design.shared_bytes,
                                 kSharedBytesPerSm - kSharedBytesReservedPerBlock)};
  }
  const int registers = estimated_registers(design);
  const int blocks_by_registers = kRegistersPerSm / (registers * round_up(warps.count(), 4) * kWarpSize);
  if (registers > kThreadRegisterLimit || blocks_by_registers == 0) {
    return Rejection{fmt::format("{} threads cannot have {} registers each", design.threads(), registers)};
  }
  design.blocks_per_sm = std::min(blocks_by_memory, blocks_by_registers);
  return design;
}

}  // namespace gemmsmith::ptx::simt
