#include "logic/nvidia/wgmma/schedule.hpp"

#include <cmath>

#include "logic/nvidia/tensor_map.hpp"

namespace gemmsmith::hopper {
namespace {

/// Larger operands are repacked in parts. PyTorch, XLA and llama.cpp give 32 MiB of workspace on Hopper, and a plan
/// keeps a little of that for itself.
constexpr std::int64_t kRepackLimit = std::int64_t{31} << 20;
/// Parts are cut at multiples of this, which keeps every alignment.
constexpr std::int64_t kPartStep = 256;

bool fits_tensor_map(const MatrixLayout& matrix, DataType type, std::int64_t batch) {
  constexpr std::int64_t kStrideLimit = std::int64_t{1} << 40;
  return column_alignment(matrix, type, batch) >= kTmaAlignment &&
         (batch <= 1 || byte_count(type, std::abs(matrix.stride)) < kStrideLimit);
}

/// `extent` is that of a part. A copy's columns start on cache lines unless that would waste much.
OperandAccess plan_access(const OperandGeometry& operand, bool usable, std::int64_t extent, const Problem& problem) {
  if (usable && problem.batching == Batching::strided) return {};
  if (usable) return {Access::own_maps, 0, sizeof(EncodedTensorMap)};
  const std::int64_t column_bytes = operand.bytes_along(operand.k_contiguous ? problem.k : extent);
  const std::int64_t ld_bytes = round_up(column_bytes, column_bytes > 32 ? kSlabBytes : 32);
  return {Access::copy, ld_bytes, ld_bytes * (operand.k_contiguous ? extent : problem.k)};
}

/// A cluster lies within one GPC, so large ones leave SMs over. These are the clusters of each size that an H100 with
/// 132 SMs holds, with one block to an SM and with two. On a board with other GPCs, a wrong count only costs time.
constexpr int kResidentClusters[2][kLargestCluster] = {{132, 66, 39, 30, 22, 17, 15, 15},
                                                       {264, 132, 79, 62, 47, 39, 32, 30}};

}  // namespace

Repacking plan_repacking(const Geometry& geometry, const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  Repacking plan{.m = problem.m, .n = problem.n, .batch = problem.batch};
  if (problem.k == 0 || geometry.realigns) return plan;
  const bool usable_a =
      fits_tensor_map(problem.a, types.a, problem.batch) && geometry.a.k_contiguous == problem.type.trans_a;
  const bool usable_b =
      fits_tensor_map(problem.b, types.b, problem.batch) && geometry.b.k_contiguous != problem.type.trans_b;
  if (usable_a && usable_b && problem.batching == Batching::strided) return plan;

  // The larger copy is cut into ever more equal parts. A pointer array cannot be offset to a part.
  for (std::int64_t parts_m = 1, parts_n = 1;;) {
    plan.a = plan_access(geometry.a, usable_a, plan.m, problem);
    plan.b = plan_access(geometry.b, usable_b, plan.n, problem);
    if (plan.a.matrix_bytes <= kRepackLimit - plan.b.matrix_bytes || problem.batching != Batching::strided) break;
    const bool can_cut_m = !usable_a && plan.m > kPartStep;
    const bool can_cut_n = !usable_b && plan.n > kPartStep;
    if (can_cut_n && (!can_cut_m || plan.b.matrix_bytes >= plan.a.matrix_bytes)) {
      parts_n += ceil_div(parts_n, 4);
      plan.n = round_up(ceil_div(problem.n, parts_n), kPartStep);
    } else if (can_cut_m) {
      parts_m += ceil_div(parts_m, 4);
      plan.m = round_up(ceil_div(problem.m, parts_m), kPartStep);
    } else {
      break;
    }
  }
  const std::int64_t fitting = kRepackLimit / std::max<std::int64_t>(plan.a.matrix_bytes + plan.b.matrix_bytes, 1);
  plan.batch = std::min(problem.batch, std::max<std::int64_t>(fitting, 1));
  return plan;
}

bool has_tensor_map(const Problem& problem, const MatrixLayout& matrix, DataType type) {
  // Tiles that reach past the last column must still have coordinates of 31 bits.
  return problem.n < kMaxExtent / 2 && problem.batching == Batching::strided &&
         fits_tensor_map(matrix, type, problem.batch);
}

bool has_slot_type_of_c(const Problem& problem) {
  const DataType type = problem.type_of_c();
  return size_of(type) == 2 && (size_of(problem.type.types.b) == 1 || type == problem.type.types.b);
}

bool stores_by_tma(const Geometry& geometry, const Problem& problem) {
  return !geometry.transposes_d && size_of(problem.type.types.d) == 2 &&
         has_tensor_map(problem, problem.d, problem.type.types.d);
}

bool parks_tiles(const Geometry& geometry, const Problem& problem) {
  // TMA would write the whole of the 16 bytes in which a column of D ends.
  return geometry.can_park_tiles() && problem.n % (kTmaAlignment / 2) == 0 && problem.m < kMaxExtent / 2 &&
         has_tensor_map(problem, problem.d, problem.type.types.d);
}

bool stages_c(const Kernel& kernel, const Problem& problem) {
  return kernel.declares.argument_version >= 2 && !std::get<Traits>(kernel.traits).realigns &&
         has_slot_type_of_c(problem) && has_tensor_map(problem, problem.c, problem.type_of_c());
}

Overlap edge_overlap(const Geometry& geometry, const Problem& problem, bool reads_c, bool is_c_staged,
                     bool in_workspace) {
  if (geometry.realigns) return Overlap::none;
  // The reduction reads C, and only once.
  if (in_workspace) return Overlap::fragments;
  // The aux that dgelu reads may be D as well.
  if (!reads_c && problem.epilogue.activation != Activation::dgelu) return Overlap::free;
  // What a tile computes for its neighbour's part may then be wrong, and must not count anywhere.
  if (problem.epilogue.amax || problem.epilogue.aux) return Overlap::none;
  return is_c_staged && stores_by_tma(geometry, problem) && problem.m % (kTmaAlignment / 2) == 0 ? Overlap::boxes
                                                                                                 : Overlap::none;
}

Grid overlap_steps(const Geometry& geometry, Overlap overlap, std::int64_t ld_a, std::int64_t ld_b) {
  // Boxes begin on 16 bytes, but load faster if they straddle no cache lines.
  const auto box_step = [](const OperandGeometry& operand, std::int64_t ld) {
    if (operand.k_contiguous) return 1;
    return std::max(common_power_of_two(ld, operand.row_bytes()) / operand.element_bytes, 8);
  };
  // D's columns must begin on 16 bytes.
  const Grid stored = overlap == Overlap::boxes  ? Grid{kBlockRows, geometry.store_box_columns()}
                      : overlap != Overlap::free ? Grid{kBlockRows, 8}
                      : geometry.transposes_d    ? Grid{1, 8}
                                                 : Grid{8, 1};
  const Grid scaled = geometry.scaled_together();
  return {std::max({box_step(geometry.a, ld_a), stored.m, scaled.m}),
          std::max({box_step(geometry.b, ld_b), stored.n, scaled.n})};
}

std::int64_t resident_clusters(int cluster_blocks, int blocks_per_sm, const Hardware& hardware) {
  return std::max(kResidentClusters[blocks_per_sm > 1 ? 1 : 0][cluster_blocks - 1] * hardware.compute_units / 132, 1);
}

Schedule make_schedule(const Geometry& geometry, int blocks_per_sm, const Extents& extents, int split_k,
                       const Hardware& hardware) {
  Schedule schedule;
  schedule.tiles_m = ceil_div(extents.m, geometry.tile.m * geometry.cluster.m);
  schedule.tiles_n = ceil_div(extents.n, geometry.tile.n * geometry.cluster.n);
  schedule.steps = ceil_div(extents.k, geometry.tile.k);
  const std::int64_t tiles = schedule.tiles_m * schedule.tiles_n * extents.batch;
  const auto splits = static_cast<int>(std::max<std::int64_t>(std::min<std::int64_t>(split_k, schedule.steps), 1));

  const int sharing = geometry.cluster.count();
  const bool within_clusters = splits * sharing <= kLargestCluster && geometry.ring_holds_partial_sums(splits) &&
                               tiles <= resident_clusters(splits * sharing, blocks_per_sm, hardware);
  (within_clusters ? schedule.cluster_splits : schedule.workspace_splits) = splits;
  schedule.cluster_blocks = sharing * schedule.cluster_splits;
  schedule.items = tiles * schedule.workspace_splits;
  schedule.clusters = std::min(schedule.items, resident_clusters(schedule.cluster_blocks, blocks_per_sm, hardware));
  if (schedule.workspace_splits > 1) {
    schedule.partial_sum_bytes =
        ceil_div(extents.m, kBlockRows) * ceil_div(extents.n, 8) * extents.batch * splits * kFragmentBytes;
  }
  return schedule;
}

std::int64_t default_tile_group(const Geometry& geometry, const Schedule& schedule) {
  // Neighbouring blocks run on neighbouring SMs, whose requests for one line merge on their way to L2. Unless A is much
  // the larger operand, groups of four were measured up to 15% faster than wider ones that a round would hold too.
  constexpr std::int64_t kNarrowGroup = 4;
  const bool a_dominates = schedule.tiles_m * geometry.tile.m >= 2 * schedule.tiles_n * geometry.tile.n;
  if (schedule.cluster_blocks == 1 && !a_dominates && schedule.tiles_m * kNarrowGroup <= schedule.clusters)
    return kNarrowGroup;
  const double aspect = 1.0 * geometry.tile.m * geometry.cluster.m / (geometry.tile.n * geometry.cluster.n);
  const double square = std::sqrt(static_cast<double>(schedule.clusters) * aspect);
  const std::int64_t groups = std::llround(static_cast<double>(schedule.tiles_n) / square);
  return ceil_div(schedule.tiles_n, std::max<std::int64_t>(groups, 1));
}

}  // namespace gemmsmith::hopper
