#pragma once

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/kernel.hpp"
#include "logic/gemm/problem.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// What the generator and the cost model must agree on about a streaming kernel. Its warps take turns along K, and each
/// has a ring of its own in shared memory. A stage holds one step of the tile's rows of A, and then of its columns of
/// B.
struct StreamingGeometry {
  static constexpr int kStepDepth = 128;
  /// One for each of an SM's schedulers.
  static constexpr int kLeastWarps = 4, kLeastDepth = kLeastWarps * kStepDepth;
  /// What a lane copies at once.
  static constexpr int kChunkBytes = 16;
  /// Of one matrix instruction.
  static constexpr int kFragmentRows = 16, kFragmentColumns = 8;

  StreamingGeometry(const GemmTypes& inputs, const Tile& shape, int ring_stages)
      : types(inputs), tile(shape), stages(ring_stages) {}
  explicit StreamingGeometry(const Kernel& kernel);

  static int line_bytes(DataType type) { return kStepDepth * bits_of(type) / 8; }

  int warps() const { return ceil_div(tile.k, kStepDepth); }
  int row_blocks() const { return tile.m / kFragmentRows; }
  int column_blocks() const { return tile.n / kFragmentColumns; }
  int a_bytes() const { return tile.m * line_bytes(types.a); }
  int stage_bytes() const { return a_bytes() + tile.n * line_bytes(types.b); }
  int ring_bytes() const { return stages * stage_bytes(); }

  GemmTypes types;
  Tile tile;
  int stages;
};

/// The cost model's constants, as `bench_hopper_costs` fits them to timings on an H100. They count nanoseconds, except
/// for the factors and shares.
struct StreamingCosts {
  // Beginning and ending a launch, a further round of blocks, and each warp.
  double launch = 2450, last_step_share = 0.552, round = 1420;
  double warp = 14.4, warp_rows = 18.1, warp_sums = 4.58;
  // A warp's step: once, for each block of rows or of columns, and for each pair of those.
  double step = 1.3, i4_rows = 82.5, e2m1_rows = 81.8, byte_rows = 73.1, fine_scales = 14.2, columns = 34.4,
         fragment = 17.3;
  /// What a step loses where a scheduler has only one warp.
  double exposed_share = 0.367;
  // Loads. Memory counts in units of its peak.
  double load_latency = 403, received_byte = 0.00417, token_factor = 1.71, read_factor = 1.23, reread_share = 0.0257;
  // Split K.
  double reduction = 1450, reduction_split = 73.3;
};

/// Predicts a streaming kernel's time between other kernels of a program, with its weights in memory.
double streaming_seconds(const Kernel& kernel, const Problem& problem, int splits, const Hardware& hardware,
                         const StreamingCosts& costs = {});

}  // namespace gemmsmith::hopper
