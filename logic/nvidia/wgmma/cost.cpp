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

WgmmaModel::WgmmaModel(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const WgmmaCosts& costs)
    : costs_(costs),
      problem_(problem),
      hardware_(hardware),
      blocks_per_sm_(kernel.workgroups_per_unit),
      geometry_(kernel),
      part_(plan_repacking(geometry_, problem)),
      boxes_(geometry_.a.boxes() + geometry_.b.boxes()),
      accumulator_lines_(real(kernel.tile.m * kernel.tile.n) * sizeof(float) / kLineBytes) {
  const GemmTypes& types = problem.type.types;
  const double row_blocks = geometry_.a.bytes() / (kBlockRows * kLineBytes);
  const double columns = kernel.tile.n;
  step_.tensor = row_blocks * std::max(columns * costs.column, costs.narrow_row_block + columns * costs.narrow_column) *
                 (is_fp8(types.a) ? 1 + costs.promotion_share : 1);
  step_.power = row_blocks * columns * costs.powered_column;

  const auto alignment = [&](const OperandAccess& access, const MatrixLayout& matrix, DataType type) {
    return access.access == Access::copy ? kBestAlignment : column_alignment(matrix, type, problem.batch);
  };
  step_.l2_a = add_loads(geometry_.a, alignment(part_.a, problem.a, types.a), part_.m);
  step_.l2_b = add_loads(geometry_.b, alignment(part_.b, problem.b, types.b), part_.n);
}

double WgmmaModel::seconds(int split_k) const {
  if (problem_.m == 0 || problem_.n == 0 || problem_.batch == 0) return 0;
  const Schedule schedule =
      make_schedule(geometry_, blocks_per_sm_, {part_.m, part_.n, problem_.k, part_.batch}, split_k, hardware_);
  const double block_memory_lines = memory_lines(schedule) / real(schedule.items * schedule.cluster_blocks);
  const double resident = real(schedule.clusters * schedule.cluster_blocks);
  const double rest = real(schedule.items % schedule.clusters * schedule.cluster_blocks);
  const double rounds = real(schedule.items / schedule.clusters) * round(schedule, resident, block_memory_lines) +
                        (rest > 0 ? round(schedule, rest, block_memory_lines) : 0);
  const double part =
      (part_.any() ? costs_.repack : 0) + beginning(resident) + rounds + ending(schedule, rest > 0 ? rest : resident);
  const double parts =
      real(ceil_div(problem_.m, part_.m) * ceil_div(problem_.n, part_.n)) * real(problem_.batch) / real(part_.batch);
  return 1e-9 * (parts * part + repacking());
}

double WgmmaModel::add_loads(const OperandGeometry& operand, int alignment, std::int64_t length) {
  const double rows = operand.boxes() * operand.share_rows(length);
  const double straddling = std::max(operand.row_bytes() - alignment, 0) / kLineBytes;
  const double past_k = 1 - real(problem_.k) / real(std::max<std::int64_t>(round_up(problem_.k, operand.depth), 1));
  step_.receiving += rows * operand.sharers * operand.row_bytes() / kLineBytes * costs_.received_line;
  step_.requesting += rows * (costs_.box_row + straddling * costs_.straddling_row + past_k * costs_.zero_row +
                              (alignment < kSectorBytes ? costs_.split_sector : 0));
  return rows * costs_.l2_row * (1 + straddling * costs_.l2_straddling_factor);
}

/// Of one launch, weighted so that they pass at the memory's peak.
double WgmmaModel::memory_lines(const Schedule& schedule) const {
  const auto read = [&](const OperandGeometry& operand, std::int64_t extent, std::int64_t readers) {
    const double scattered = operand.k_contiguous ? costs_.scattered_share / operand.boxes() : 0;
    return real(extent * problem_.k) * operand.element_bytes *
           (costs_.read_factor + costs_.reread_share * (1 - 1 / real(readers)) + scattered);
  };
  const double written = real(part_.m * part_.n) * size_of(problem_.type.types.d) * costs_.write_factor;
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
  return step_.l2_a / (1 + (along_n - 1) * costs_.merged_a_share) +
         step_.l2_b / (1 + (along_m - 1) * costs_.merged_b_share);
}

double WgmmaModel::beginning(double blocks) const {
  const double without_room = std::clamp(2 - hardware_.compute_units * blocks_per_sm_ / blocks, 0.0, 1.0);
  return costs_.launch + blocks * costs_.launch_block + boxes_ * costs_.launch_box +
         (geometry_.cluster.count() - 1) * costs_.launch_sharer + without_room * costs_.launch_without_room;
}

/// In a round, each of `blocks` blocks computes one work item.
double WgmmaModel::round(const Schedule& schedule, double blocks, double block_memory_lines) const {
  const double busy = blocks / hardware_.compute_units;
  // Blocks that fit an SM in pairs often land in pairs, even while other SMs idle.
  const double per_sm = busy > 1 ? 2 : blocks_per_sm_ > 1 ? 1 + costs_.crowding_share * busy : 1;
  const double steps = real(ceil_div(schedule.steps, schedule.splits()));

  const DataType output = problem_.type.types.d;
  const double lines = output_lines(schedule);
  const double eager_stores = schedule.workspace_splits > 1 ? accumulator_lines_ * costs_.partial_line
                              : size_of(output) != 2        ? lines * costs_.wide_line
                              : stores_by_tma(problem_)     ? 0
                                                            : lines * costs_.unmapped_line;
  const double computing = per_sm * steps * step_.tensor + costs_.tile + accumulator_lines_ * costs_.rounded_line +
                           eager_stores / geometry_.consumers;
  const bool straddles = column_alignment(problem_.d, output, problem_.batch) < kLineBytes;
  const double store_boxes = real(geometry_.blocks_per_consumer() * geometry_.tile.n) / geometry_.store_box_columns();
  const double storing =
      lines * (costs_.mapped_line + (straddles ? costs_.straddling_line : 0)) + store_boxes * costs_.store_box;

  // Memory runs at its peak only if every GPC draws on it, which clusters of four come closer to ensuring.
  const double idle_share =
      schedule.cluster_blocks >= 4 && busy > 0.5 ? costs_.idle_sm_share_in_fours : costs_.idle_sm_share;
  const double memory = blocks * block_memory_lines * 1e9 * kLineBytes / hardware_.memory_bytes_per_second *
                        (1 + std::max(1 - busy, 0.0) * idle_share);
  const double latency =
      costs_.latency * std::min(busy, 1.0) + (geometry_.cluster.count() > 1 ? costs_.multicast_latency : 0);
  const double power_limit = busy * steps * step_.power;
  const double tma_stores = per_sm * storing;
  const double tma_requests = per_sm * steps * step_.requesting;
  const double shared_memory_writes = per_sm * steps * step_.receiving;
  const double loader_instructions = steps * (costs_.step + boxes_ * costs_.box);
  const double load_latency = steps * latency / std::max(geometry_.stages - 1, 1);
  const double l2_bandwidth = blocks * steps * l2_step(schedule);
  const double memory_of_one_sm = per_sm * block_memory_lines * costs_.memory_line_of_sm;
  return bottleneck(computing, power_limit, tma_stores, tma_requests, shared_memory_writes, loader_instructions,
                    load_latency, l2_bandwidth, memory, memory_of_one_sm);
}

/// What follows the last products of the last round, which has `blocks` blocks.
double WgmmaModel::ending(const Schedule& schedule, double blocks) const {
  double time = geometry_.subtiles() * costs_.last_subtile + blocks * output_lines(schedule) * costs_.last_line_of_all;
  if (schedule.cluster_splits > 1) {
    time +=
        costs_.exchange + accumulator_lines_ * costs_.exchanged_line + schedule.cluster_splits * costs_.exchange_split;
  }
  if (schedule.workspace_splits > 1) {
    time += costs_.reduction + real(schedule.partial_sum_bytes) / kLineBytes * costs_.reduced_line +
            schedule.workspace_splits * costs_.reduction_split +
            (schedule.cluster_blocks - 1) * costs_.reduction_sharer;
  }
  return time;
}

/// The copying for all parts. B is copied again for each part along m, unless it fits whole.
double WgmmaModel::repacking() const {
  const auto copy = [&](const OperandAccess& access, const OperandGeometry& operand, std::int64_t extent,
                        bool transposes) {
    if (access.access != Access::copy) return 0.0;
    return real(extent * problem_.k) * real(problem_.batch) * operand.element_bytes / kLineBytes *
           (transposes ? costs_.transposed_line : costs_.copied_line);
  };
  const double copies_of_b = part_.n < problem_.n ? real(ceil_div(problem_.m, part_.m)) : 1;
  return copy(part_.a, geometry_.a, problem_.m, geometry_.a.k_contiguous != problem_.type.trans_a) +
         copy(part_.b, geometry_.b, problem_.n, geometry_.b.k_contiguous == problem_.type.trans_b) * copies_of_b;
}

}  // namespace gemmsmith::hopper
