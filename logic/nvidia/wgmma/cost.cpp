#include "logic/nvidia/wgmma/cost.hpp"

#include <cmath>

#include "logic/base/bottleneck.hpp"

namespace gemmsmith::hopper {
namespace {

constexpr double kLineBytes = 128;
constexpr int kSectorBytes = 32;

double real(auto value) { return static_cast<double>(value); }

}  // namespace

const WgmmaCosts WgmmaModel::kFitted;
const BlockScaleCosts WgmmaModel::kFittedForScales;

WgmmaModel::WgmmaModel(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const WgmmaCosts& costs,
                       const BlockScaleCosts& of_scales)
    : costs_(costs),
      problem_(as_computed(kernel, problem)),
      hardware_(hardware),
      blocks_per_sm_(kernel.workgroups_per_unit),
      geometry_(kernel),
      part_(plan_repacking(geometry_, problem_)),
      boxes_(geometry_.a.boxes() + geometry_.b.boxes()),
      accumulator_lines_(real(kernel.tile.m * kernel.tile.n) * sizeof(float) / kLineBytes),
      stores_by_tma_(stores_by_tma(geometry_, problem_) || parks_tiles(geometry_, problem_)),
      stages_c_(problem.reads_c && stages_c(kernel, problem)),
      has_activation_(problem.epilogue.activation > Activation::relu),
      straddles_(column_alignment(problem.d, problem.type.types.d, problem.batch) < kLineBytes) {
  const GemmTypes& types = problem.type.types;
  const double row_blocks = geometry_.tile.m * geometry_.tile.k * geometry_.b.element_bytes / (kBlockRows * kLineBytes);
  const double columns = geometry_.tile.n;
  const double shared_memory = row_blocks * (costs.narrow_row_block + columns * costs.narrow_column) +
                               geometry_.stage_bytes() / kLineBytes * costs.filled_line;
  step_.tensor =
      std::max(row_blocks * columns * costs.column, shared_memory) * (is_fp8(types.b) ? 1 + costs.promotion_share : 1) +
      costs.tensor_step;
  if (geometry_.scaling != Scaling::none) add_scaling(of_scales);
  step_.power = row_blocks * columns * costs.powered_column;

  const auto alignment = [&](const OperandAccess& access, const MatrixLayout& matrix, DataType type) {
    return access.access == Access::copy ? kBestAlignment : column_alignment(matrix, type, problem.batch);
  };
  step_.l2_a = add_loads(geometry_.a, alignment(part_.a, problem_.a, types.a), part_.m);
  step_.l2_b = add_loads(geometry_.b, alignment(part_.b, problem_.b, types.b), part_.n);
}

void WgmmaModel::add_scaling(const BlockScaleCosts& costs) {
  const Tile& tile = geometry_.tile;
  const bool widens = geometry_.scaling == Scaling::weights;
  scaling_ = widens ? &costs.weights : &costs.products;
  const double thousands = 1e-3 * tile.m * tile.k * (widens ? 1 : real(tile.n) / kProductBlockDepth);
  const double vector =
      thousands * (widens || geometry_.transposes_d ? scaling_->thousand : scaling_->unswapped_thousand);
  step_.tensor = step_.tensor * scaling_->tensor_factor + vector;
  step_.exposed = scaling_->exposed_step + thousands / geometry_.consumers * scaling_->exposed_thousand;
  // Beside four stages, three were measured as fast at a k of 2048, and 4 to 13% slower from 16384 on.
  constexpr double kShallowRingShare = 0.2, kLongK = 16384;
  if (!widens && geometry_.stages <= 3)
    step_.exposed += step_.tensor * kShallowRingShare * std::min(real(problem_.k) / kLongK, 1.0);
}

double WgmmaModel::Round::time() const {
  return bottleneck(tensor_cores, power_limit, tma_stores, tma_requests, arriving_data, loader_instructions,
                    load_latency, l2_bandwidth, memory, memory_of_one_sm);
}

WgmmaModel::Account WgmmaModel::account(int split_k) const {
  if (problem_.has_empty_output()) return {};
  const Schedule schedule =
      make_schedule(geometry_, blocks_per_sm_, {part_.m, part_.n, problem_.k, part_.batch}, split_k, hardware_);
  const Item item = item_of(schedule);
  const Round first = round(schedule, item, real(schedule.clusters * schedule.cluster_blocks));
  const double rest = real(schedule.items % schedule.clusters * schedule.cluster_blocks);
  const double rounds =
      real(schedule.items / schedule.clusters) * first.time() + (rest > 0 ? round(schedule, item, rest).time() : 0);
  const double parts =
      real(ceil_div(problem_.m, part_.m) * ceil_div(problem_.n, part_.n)) * real(problem_.batch) / real(part_.batch);
  Account account{schedule, first, parts * beginning(schedule), parts * ending(schedule),
                  (part_.any() ? parts * costs_.repack : 0) + repacking()};
  account.nanoseconds = account.repacking + account.beginning + parts * rounds + account.ending;
  return account;
}

WgmmaModel::Requests WgmmaModel::add_loads(const OperandGeometry& operand, int alignment, std::int64_t length) {
  const double rows = operand.boxes() * operand.share_rows(length);
  const double straddling = std::max(operand.row_bytes() - alignment, 0) / kLineBytes;
  if (geometry_.realigns) {
    const bool is_shifted = alignment < kChunkBytes;
    step_.realigning += operand.bytes() / kLineBytes * (costs_.copied_row + (is_shifted ? costs_.shifted_row : 0));
    return {rows * costs_.copied_l2_row * (1 + straddling * costs_.l2_straddling_factor)};
  }
  const double past_k = 1 - real(problem_.k) / real(std::max<std::int64_t>(round_up(problem_.k, geometry_.tile.k), 1));
  step_.receiving += rows * operand.sharers * operand.row_bytes() / kLineBytes * costs_.received_line *
                     (operand.sharers > 1 ? costs_.multicast_line_factor : 1);
  step_.requesting += rows * (costs_.box_row +
                              straddling * (operand.k_contiguous ? costs_.straddling_row : costs_.straddling_across_k) +
                              past_k * costs_.zero_row + (alignment < kSectorBytes ? costs_.split_sector : 0));
  return {rows * costs_.l2_row * (operand.sharers > 1 ? costs_.multicast_l2_factor : 1) *
              (1 + straddling * costs_.l2_straddling_factor),
          straddling > 0 ? costs_.merged_straddling_factor : 1};
}

/// What the zeros past the edges of A and B add to the requests of each of an edge tile's steps.
double WgmmaModel::edge_step(const Schedule& schedule) const {
  if (geometry_.realigns) return 0;
  const Overlap overlap = edge_overlap(geometry_, problem_, problem_.reads_c, stages_c_ && schedule.splits() == 1,
                                       schedule.workspace_splits > 1);
  const auto ld_of = [](const OperandAccess& access, const MatrixLayout& matrix, const OperandGeometry& operand) {
    return access.access == Access::copy ? access.ld_bytes : matrix.ld * operand.element_bytes;
  };
  const Grid steps = overlap_steps(geometry_, overlap, ld_of(part_.a, problem_.a, geometry_.a),
                                   ld_of(part_.b, problem_.b, geometry_.b));
  const auto zeros = [&](const OperandGeometry& operand, std::int64_t length, std::int64_t covered, int step) {
    const bool is_moved = overlap != Overlap::none && length > operand.extent;
    // Steps are powers of two.
    const double past = real(is_moved ? (operand.extent - length) & (step - 1)
                                      : std::min<std::int64_t>(covered - length, operand.extent));
    if (operand.k_contiguous)
      return length <= operand.extent ? 0 : past * operand.boxes() * costs_.edge_row / operand.sharers;
    return std::ceil(past / operand.row_elements()) * operand.depth * costs_.edge_box_row / operand.sharers;
  };
  return std::max(zeros(geometry_.a, part_.m, schedule.tiles_m * geometry_.tile.m * geometry_.cluster.m, steps.m),
                  zeros(geometry_.b, part_.n, schedule.tiles_n * geometry_.tile.n * geometry_.cluster.n, steps.n));
}

/// What a tile's terms and stores take from the tensor cores' time.
double WgmmaModel::exposed_epilogue(const Schedule& schedule) const {
  if (schedule.workspace_splits > 1) return accumulator_lines_ * costs_.partial_line / geometry_.consumers;
  const Epilogue& epilogue = problem_.epilogue;
  const double lines = output_lines(schedule);
  const bool is_hidden = stores_by_tma_ && (!geometry_.transposes_d || schedule.splits() == 1);
  const double stores = size_of(problem_.type.types.d) != 2 ? costs_.wide_line
                        : is_hidden                         ? 0
                        : geometry_.transposes_d            ? costs_.transposed_store_line
                                                            : costs_.unmapped_line;
  const double c = !problem_.reads_c                     ? 0
                   : stages_c_ && schedule.splits() == 1 ? costs_.staged_line
                                                         : costs_.unstaged_line;
  const bool has_vectors =
      epilogue.bias != BiasMode::none || epilogue.scale_a == ScaleMode::vector || epilogue.scale_b == ScaleMode::vector;
  const double terms = (has_vectors ? costs_.vector_line : 0) + (has_activation_ ? costs_.activation_line : 0);
  return lines * (stores + c) / geometry_.consumers + accumulator_lines_ * terms / schedule.cluster_splits;
}

/// Of one launch, weighted so that they pass at the memory's peak.
double WgmmaModel::memory_lines(const Schedule& schedule) const {
  const auto read = [&](const OperandGeometry& operand, std::int64_t extent, std::int64_t readers) {
    const double scattered = operand.k_contiguous ? costs_.scattered_share / operand.boxes() : 0;
    return real(extent * operand.bytes_along(problem_.k)) *
           (costs_.read_factor + costs_.reread_share * (1 - 1 / real(readers)) + scattered);
  };
  const double written = real(part_.m * part_.n) * size_of(problem_.type.types.d) *
                         (costs_.write_factor + (problem_.reads_c ? costs_.read_factor : 0));
  return (read(geometry_.a, part_.m, schedule.tiles_n) + read(geometry_.b, part_.n, schedule.tiles_m) + written) *
         real(part_.batch) / kLineBytes;
}

/// Of one block.
double WgmmaModel::output_lines(const Schedule& schedule) const {
  const Tile& tile = geometry_.tile;
  return real(std::min<std::int64_t>(tile.m, part_.m) * std::min<std::int64_t>(tile.n, part_.n)) *
         size_of(problem_.type.types.d) / (kLineBytes * schedule.cluster_splits);
}

double WgmmaModel::l2_step(const Schedule& schedule) const {
  const double clusters = real(schedule.clusters);
  const double along_n =
      std::min(real(schedule.tiles_n), std::max(std::sqrt(clusters), clusters / real(schedule.tiles_m)));
  const double along_m = std::min(real(schedule.tiles_m), clusters / along_n);
  const double merging = schedule.cluster_blocks > 1 ? costs_.merged_in_clusters_factor : 1;
  return step_.l2_a.time / (1 + (along_n - 1) * costs_.merged_a_share * merging * step_.l2_a.merging) +
         step_.l2_b.time / (1 + (along_m - 1) * costs_.merged_b_share * merging * step_.l2_b.merging);
}

double WgmmaModel::beginning(const Schedule& schedule) const {
  // Nothing overlaps the first step's loads.
  return costs_.launch + step_.requesting * costs_.first_request_factor +
         real(schedule.clusters * schedule.cluster_blocks) * costs_.launch_block +
         geometry_.consumers * costs_.launch_consumer + (schedule.cluster_blocks > 1 ? costs_.launch_cluster : 0) +
         (geometry_.realigns ? costs_.realigning_launch : 0) + (scaling_ != nullptr ? scaling_->launch : 0);
}

WgmmaModel::Item WgmmaModel::item_of(const Schedule& schedule) const {
  const double steps = real(ceil_div(schedule.steps, schedule.splits()));
  const double store_boxes = real(geometry_.blocks_per_consumer() * geometry_.tile.n) / geometry_.store_box_columns();
  return {.steps = steps,
          .tile_end = costs_.tile + accumulator_lines_ * costs_.rounded_line + exposed_epilogue(schedule) +
                      (scaling_ != nullptr ? scaling_->tile : 0),
          .storing = output_lines(schedule) * (costs_.mapped_line + (straddles_ ? costs_.straddling_line : 0)) +
                     store_boxes * costs_.store_box,
          .requesting = steps * (step_.requesting + edge_step(schedule)),
          .l2 = steps * l2_step(schedule),
          .memory_lines = memory_lines(schedule) / real(schedule.items * schedule.cluster_blocks)};
}

WgmmaModel::Round WgmmaModel::round(const Schedule& schedule, const Item& item, double blocks) const {
  const double busy = blocks / hardware_.compute_units;
  // Blocks that fit an SM in pairs often land in pairs, even while other SMs idle.
  const double crowding = scaling_ != nullptr ? scaling_->crowding_share : costs_.crowding_share;
  const double per_sm = busy > 1 ? 2 : blocks_per_sm_ > 1 ? 1 + crowding * busy : 1;
  const double steps = item.steps;
  // Memory runs at its peak only if every GPC draws on it, which clusters of four come closer to ensuring.
  const double idle_share =
      schedule.cluster_blocks >= 4 && busy > 0.5 ? costs_.idle_sm_share_in_fours : costs_.idle_sm_share;
  const double latency =
      costs_.latency * std::min(busy, 1.0) + (geometry_.cluster.count() > 1 ? costs_.multicast_latency : 0);

  return {.tensor_cores = steps * (per_sm * step_.tensor + step_.exposed) + item.tile_end,
          .power_limit = busy * steps * step_.power,
          .tma_stores = per_sm * item.storing,
          .tma_requests = per_sm * item.requesting,
          .arriving_data = per_sm * steps * step_.receiving,
          .loader_instructions =
              geometry_.realigns ? steps * (costs_.realigning_step + per_sm * step_.realigning) + costs_.realigning_tile
                                 : steps * (costs_.step + boxes_ * costs_.box),
          .load_latency = steps * latency / std::max(geometry_.stages - 1, 1),
          .l2_bandwidth = blocks * item.l2,
          .memory = blocks * item.memory_lines * 1e9 * kLineBytes / hardware_.memory_bytes_per_second *
                    (1 + std::max(1 - busy, 0.0) * idle_share),
          .memory_of_one_sm = per_sm * item.memory_lines * costs_.memory_line_of_sm};
}

/// What follows the last products of the last round.
double WgmmaModel::ending(const Schedule& schedule) const {
  double time = geometry_.subtiles() * costs_.last_subtile;
  if (schedule.cluster_splits > 1) {
    time += ceil_div(geometry_.subtiles(), schedule.cluster_splits) * costs_.loop_subtile;
    time +=
        costs_.exchange + accumulator_lines_ * costs_.exchanged_line + schedule.cluster_splits * costs_.exchange_split;
    if (scaling_ != nullptr) time += schedule.cluster_splits * scaling_->exchange_split;
  }
  if (schedule.workspace_splits > 1) {
    time += costs_.reduction + real(schedule.partial_sum_bytes) / kLineBytes * costs_.reduced_line +
            schedule.workspace_splits * costs_.reduction_split +
            (schedule.cluster_blocks - 1) * costs_.reduction_sharer;
    if (scaling_ != nullptr) time += scaling_->reduction;
  }
  return time;
}

/// The copying for all parts. B is copied again for each part along m, unless it fits whole.
double WgmmaModel::repacking() const {
  const auto copy = [&](const OperandAccess& access, const OperandGeometry& operand, std::int64_t extent,
                        bool transposes) {
    if (access.access != Access::copy) return 0.0;
    return real(extent * operand.bytes_along(problem_.k)) * real(problem_.batch) / kLineBytes *
           (transposes ? costs_.transposed_line : costs_.copied_line);
  };
  const double copies_of_b = part_.n < problem_.n ? real(ceil_div(problem_.m, part_.m)) : 1;
  return copy(part_.a, geometry_.a, problem_.m, geometry_.a.k_contiguous != problem_.type.trans_a) +
         copy(part_.b, geometry_.b, problem_.n, geometry_.b.k_contiguous == problem_.type.trans_b) * copies_of_b;
}

}  // namespace gemmsmith::hopper
