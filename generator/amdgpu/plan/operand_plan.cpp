#include "generator/amdgpu/plan/operand_plan.hpp"

#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kWidestAccess = 16;
/// Swizzles stay within this span, and all banks repeat over it.
constexpr int kLdsAlignment = 256;

/// The most instructions that can share a chunk evenly: the lowest set bit of their count.
int sharers(const OperandShape& shape) { return lowest_bit(shape.instructions()); }

/// In issue slots of one thread and K step.
double cost(const OperandPlan& plan) {
  const int blocks = plan.passes.area();
  const int loads = blocks * (plan.far ? plan.block.area() : plan.outer(plan.block));
  const int writes = blocks * plan.block.area() / plan.chunk.area();
  const int reads = plan.instructions() * plan.lane_k() / plan.chunk.area();
  const bool transposes = !plan.k_contiguous && plan.chunk.k > 1;
  const int shuffles = transposes ? writes * plan.chunk_bytes() / 4 * (plan.element_bytes == 1 ? 2 : 1) : 0;
  const int segment = std::min(plan.inner(plan.grid) * plan.inner(plan.block), plan.inner(plan.tile));
  const double lines_per_load = std::max(1.0, 1.0 * kCacheLineBytes / (segment * plan.stored_bits() / 8.0));
  const double padding = 1.0 * plan.padded_free() / plan.tile.free;
  return (2 * loads * lines_per_load + 3 * writes + shuffles) * padding + 2 * reads;
}

/// Lays threads over the tile, `threads_k` of them along k.
std::optional<OperandPlan> cover(OperandPlan plan, int threads_k) {
  if (threads_k > plan.threads || threads_k * plan.block.k > plan.tile.k) return std::nullopt;
  plan.grid = {plan.threads / threads_k, threads_k};
  plan.passes = {ceil_div(plan.tile.free, plan.grid.free * plan.block.free), plan.tile.k / (threads_k * plan.block.k)};
  return plan;
}

/// Lanes land side by side, so threads must cover whole lines.
std::optional<OperandPlan> plan_direct(const OperandShape& shape) {
  const int width = kWidestAccess / shape.element_bytes;
  if (shape.k_contiguous) return cover({shape, {1, shape.run()}, {1, width}}, shape.tile.k / width);
  const int threads_in_line = static_cast<int>(std::bit_ceil(static_cast<unsigned>(shape.tile.free / width)));
  if (threads_in_line > shape.threads) return std::nullopt;
  const Extent chunk =
      shape.transposes_in_reads() ? Extent{1, shape.run()} : Extent{std::min(width, sharers(shape)), 1};
  const int lines_per_pass = shape.threads / threads_in_line;
  // Narrow reads of two runs of k conflict unless a swizzle parts them, and that works within one pass only.
  const bool conflicts = !shape.transposes_in_reads() && chunk.free < width && lines_per_pass <= shape.run();
  return conflicts ? std::nullopt : cover({shape, chunk, {width, 1}}, lines_per_pass);
}

}  // namespace

int OperandPlan::lds_bytes() const { return round_up(padded_free() * tile.k * lds_element_bytes, kLdsAlignment); }

int OperandPlan::lds_offset(Extent place) const {
  const int slice = lds_slice_k();
  return ((place.k / slice * padded_free() + place.free) * slice + place.k % slice) * lds_element_bytes;
}

BitRotation OperandPlan::to_tile_row() const {
  return {log2_of(chunk.free), lane_row.bits, log2_of(std::max(interleave / chunk.free, 1))};
}

Digit OperandPlan::thread_free() const { return {k_contiguous ? log2_of(grid.k) : 0, log2_of(grid.free), block.free}; }
Digit OperandPlan::thread_k() const { return {k_contiguous ? 0 : log2_of(grid.free), log2_of(grid.k), block.k}; }

Extent OperandPlan::block_origin(int block_index) const {
  return {block_index % passes.free * grid.free * block.free, block_index / passes.free * grid.k * block.k};
}

Layout OperandPlan::write_layout() const {
  Digit along_k = thread_k();
  along_k.stride = lds_offset({0, block.k});
  const Digit along_free = thread_free();
  if (k_contiguous || to_lds_row().is_identity()) return {{along_free * lds_offset({1, 0}), along_k}};
  // Each bit of the thread's place moves on its own.
  Layout layout{{along_k}};
  for (int bit = 0; bit < along_free.bits; ++bit)
    layout.digits.push_back({along_free.shift + bit, 1, lds_offset({to_lds_row()(along_free.stride << bit), 0})});
  return layout;
}

Layout OperandPlan::read_layout() const {
  const Digit group_offset = lane_group * lds_offset({0, run()});
  const Digit wave_offset = wave * lds_offset({wave_rows(), 0});
  if (!transposes_in_reads()) return {{lane_row * lds_offset({chunk.free, 0}), group_offset, wave_offset}};
  // The lanes of a group fetch its rows for one k after another, and each gets back one row.
  const int bits = log2_of(lane_row.size() * lds_element_bytes / kTransposingReadBytes);
  return {
      {{0, bits, kTransposingReadBytes}, {bits, lane_row.bits - bits, lds_offset({0, 1})}, group_offset, wave_offset}};
}

int OperandPlan::read_origin(int instruction, int lane_k) const {
  return lds_offset({first_row(instruction), lane_k / run() * run() * lane_group.size() + lane_k % run()});
}

int OperandPlan::first_row(int instruction) const {
  return instruction / chunk.free * chunk.free * lane_row.size() + instruction % chunk.free;
}

int OperandPlan::tile_row(int instruction) const {
  return instruction / spacing() * spacing() * lane_row.size() + instruction % spacing();
}

OperandPlan OperandPlan::as_stored() const {
  OperandPlan stored = *this;
  if (weight_bits == 0) return stored;
  stored.element_bytes = 1;
  stored.tile.k = tile.k * weight_bits / 8;
  stored.block.k = block.k * weight_bits / 8;
  return stored;
}

std::optional<OperandPlan> plan_streamed_operand(const OperandShape& shape, int k_waves, bool is_in_one_piece) {
  const Extent block{1, 8 * kWidestAccess / shape.stored_bits()};
  const int lane_k = shape.lane_k() / k_waves;
  if (lane_k < std::max(block.k, shape.operand_k)) return std::nullopt;
  const Extent grid{shape.lane_row.size(), is_in_one_piece ? 1 : shape.lane_group.size()};
  return OperandPlan{shape, block, block, grid, {shape.instructions(), lane_k / block.k}};
}

std::optional<OperandPlan> plan_operand(const OperandShape& shape) {
  if (shape.direct) return plan_direct(shape);
  std::optional<OperandPlan> best;
  const auto consider = [&](Extent chunk, Extent block, int threads_k) {
    if (!shape.far && shape.inner(block) * shape.stored_bits() < 32) return;
    const std::optional<OperandPlan> plan = cover({shape, chunk, block}, threads_k);
    if (plan && (!best || cost(*plan) < cost(*best))) best = plan;
  };
  for (int width = 8 * kWidestAccess / shape.stored_bits(); width >= 1; width /= 2) {
    if (shape.k_contiguous) {
      if (width >= shape.run() && width <= shape.tile.k) consider({1, shape.run()}, {1, width}, shape.tile.k / width);
      continue;
    }
    for (int depth = std::min(shape.operand_k, shape.run()); depth <= shape.run(); depth *= 2) {
      const int rows = std::min({kWidestAccess / (depth * shape.lds_element_bytes), width, sharers(shape)});
      for (int threads_k = 1; threads_k <= shape.tile.k; threads_k *= 2)
        consider({rows, depth}, {width, depth}, threads_k);
    }
  }
  return best;
}

}  // namespace gemmsmith::amdgpu
