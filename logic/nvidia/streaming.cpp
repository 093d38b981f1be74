#include "logic/nvidia/streaming.hpp"

#include <algorithm>
#include <cmath>

#include "logic/base/arithmetic.hpp"
#include "logic/base/bottleneck.hpp"
#include "logic/gemm/block_scales.hpp"

namespace gemmsmith::hopper {
namespace {

double real(auto value) { return static_cast<double>(value); }

double widening(const GemmTypes& types, const StreamingCosts& costs) {
  switch (types.a) {
    case DataType::i4: return costs.i4_rows;
    case DataType::e2m1: return costs.e2m1_rows;
    default: return costs.byte_rows;
  }
}

/// What one warp's step takes from its scheduler.
double step_time(const StreamingGeometry& geometry, const Problem& problem, const StreamingCosts& costs) {
  const BlockScales scales = block_scales(problem.epilogue.scale_a, geometry.types);
  const bool loads_scales = scales && scales.depth < StreamingGeometry::kStepDepth;
  const double of_rows = widening(geometry.types, costs) + (loads_scales ? costs.fine_scales : 0) +
                         geometry.column_blocks() * costs.fragment;
  return costs.step + geometry.row_blocks() * of_rows + geometry.column_blocks() * costs.columns;
}

}  // namespace

StreamingGeometry::StreamingGeometry(const Kernel& kernel)
    : StreamingGeometry(kernel.type.types, kernel.tile, std::get<Traits>(kernel.traits).stages) {}

double streaming_seconds(const Kernel& kernel, const Problem& problem, int splits, const Hardware& hardware,
                         const StreamingCosts& costs) {
  constexpr int kSchedulers = StreamingGeometry::kLeastWarps;
  const StreamingGeometry geometry(kernel);
  const Tile& tile = kernel.tile;
  const double tiles_n = real(ceil_div(problem.n, tile.n));
  const double blocks = real(ceil_div(problem.m, tile.m)) * tiles_n * real(problem.batch) * splits;
  const double per_sm = std::ceil(blocks / hardware.compute_units);
  const double rounds = std::ceil(per_sm / kernel.workgroups_per_unit);
  const std::int64_t depth = std::min(ceil_div(ceil_div(problem.k, tile.k), splits) * tile.k, problem.k);
  const std::int64_t steps = ceil_div(depth, StreamingGeometry::kStepDepth);
  const double columns = real(std::min<std::int64_t>(problem.n, tile.n));
  const double step = step_time(geometry, problem, costs);

  const double warps = real(geometry.warps()) / kSchedulers;  // of a block, on each scheduler
  const double ends = warps * (costs.warp + geometry.row_blocks() * (costs.warp_rows + columns * costs.warp_sums));
  const double exposed = costs.exposed_share / (warps * std::clamp<double>(per_sm, 1, kernel.workgroups_per_unit));
  const double issue = per_sm * (real(ceil_div(steps, kSchedulers)) * step * (1 + exposed) + ends);
  const double latency = rounds * real(ceil_div(steps, geometry.warps())) * costs.load_latency / (geometry.stages - 1);

  const double weight_bytes = bits_of(geometry.types.a) / 8.0;
  const double of_block =
      real(depth) * (tile.m * weight_bytes + columns * size_of(geometry.types.b) * costs.token_factor);
  const double of_memory =
      real(problem.m * problem.k) * real(problem.batch) * weight_bytes * (1 + (tiles_n - 1) * costs.reread_share);
  const double memory = 1e9 * of_memory * costs.read_factor / hardware.memory_bytes_per_second;
  const double busy = bottleneck(issue, latency, memory, per_sm * of_block * costs.received_byte);
  const double reduction = splits > 1 ? costs.reduction + splits * costs.reduction_split : 0;
  return 1e-9 * (costs.launch + costs.last_step_share * step * warps + (rounds - 1) * costs.round + busy + reduction);
}

}  // namespace gemmsmith::hopper
