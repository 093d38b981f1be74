#pragma once

#include "generator/plan/request.hpp"
#include "logic/gemm/kernel.hpp"

namespace gemmsmith::ptx::simt {

inline constexpr int kWarpSize = 32;
/// The widest load or store.
inline constexpr int kVectorBytes = 16;

/// The choices that determine a kernel.
struct Parameters {
  ProblemType type;
  Tile tile;
  Grid warps;
  int stages = 0;
  /// Lets loads be whole vectors. Otherwise they are single elements, or their real and imaginary parts.
  bool aligned = false;
  Features features;
  /// Whether the operands are quantised in memory. They are then f32 from shared memory on, as `type` says.
  bool dequantises = false;
};

/// How one K step of A or of B gets from global to shared memory, and how it lies there.
///
/// The extent is the operand's m or n, and the depth its k. Rows and columns are those of the matrix as it is stored.
struct OperandLayout {
  int element_bytes = 0;
  int extent = 0, depth = 0;
  bool depth_is_contiguous = false;  // in global memory

  /// What one thread loads at once. The block covers a patch of `row_threads` such chunks by `column_threads` columns.
  int chunk_bytes = 0;
  int row_threads = 0, column_threads = 0;

  /// Bytes in shared memory: from the start of a stage, and between neighbours.
  int offset = 0;
  int extent_stride = 0, depth_stride = 0;

  int rows() const { return depth_is_contiguous ? depth : extent; }
  int columns() const { return depth_is_contiguous ? extent : depth; }
  int patch_rows() const { return row_threads * chunk_bytes / element_bytes; }
  int row_stride() const { return depth_is_contiguous ? depth_stride : extent_stride; }
  int column_stride() const { return depth_is_contiguous ? extent_stride : depth_stride; }
  /// cp.async moves at least four bytes. Smaller chunks pass through registers.
  bool is_asynchronous() const { return chunk_bytes >= 4; }
};

/// Everything about a kernel that follows from its parameters.
struct Design : Parameters {
  /// f32 and c32 have no tensor-core instruction that keeps their precision.
  bool uses_tensor_cores = false;
  /// One warp's part of the tile. Its k is a slice: the depth that is in registers at once.
  Tile warp_tile;
  OperandLayout a, b;
  int stage_bytes = 0;
  /// The finished accumulators take the stages' place in shared memory, column by column.
  int accumulator_bytes = 0, accumulator_column_stride = 0;
  int shared_bytes = 0;
  int blocks_per_sm = 0;

  int threads() const { return warps.count() * kWarpSize; }
  int slices() const { return tile.k / warp_tile.k; }
};

Planned<Design> make_design(const Parameters& parameters);

}  // namespace gemmsmith::ptx::simt
