#include "generator/amdgpu/plan/scale_plan.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"

namespace gemmsmith::amdgpu {
namespace {

std::vector<int> multiples(int step, int end) {
  std::vector<int> values;
  for (int value = 0; value < end; value += step) values.push_back(value);
  return values;
}

/// For lanes that differ by `lane_row` in the row that they have of each instruction.
ScalePlan plan_for_instructions(const OperandPlan& operand, Digit lane_row, WaveDepth depth, int width = 1) {
  ScalePlan plan{.lane_line = {{operand.wave * operand.wave_rows(), lane_row * operand.spacing()}},
                 .lane_k = {{depth.begin}},
                 .depths = multiples(kProductBlockDepth, depth.length),
                 .width = width};
  for (const int instruction : multiples(width, operand.instructions()))
    plan.lines.push_back(operand.tile_row(instruction));
  return plan;
}

}  // namespace

int ScalePlan::place_of(int line) const {
  return static_cast<int>(std::ranges::upper_bound(lines, line) - lines.begin()) - 1;
}

ScalePlan plan_weight_scales(const OperandPlan& a) {
  ScalePlan plan{.lane_k = {{a.thread_k()}}, .depths = {0}};
  const Digit row = a.thread_free();
  for (int bit = 0; bit < row.bits; ++bit)
    plan.lane_line.digits.push_back({row.shift + bit, 1, a.to_tile_row()(1 << bit)});
  for (int block = 0; block < a.passes.area(); ++block)
    plan.lines.push_back(a.to_tile_row()(a.block_origin(block).free));
  return plan;
}

ScalePlan plan_streamed_weight_scales(const OperandPlan& a, WaveDepth depth) {
  ScalePlan plan = plan_for_instructions(a, a.lane_row, depth);
  plan.lane_k.digits.push_back(a.lane_group * a.streamed_group_k());
  plan.depths = multiples(a.block.k, a.passes.k * a.block.k);
  return plan;
}

ScalePlan plan_row_scales(const OperandPlan& a, const LaneMap& lanes, WaveDepth depth, bool for_each_line) {
  constexpr int kBlockRows = 128;
  ScalePlan plan = plan_for_instructions(a, for_each_line ? lanes.d_row : Digit{}, depth);
  if (!for_each_line) {
    plan.lines = multiples(std::min(lowest_bit(a.wave_rows()), kBlockRows), a.wave_rows());
    return plan;
  }
  for (int instruction = 0; instruction < a.instructions(); ++instruction) {
    for (int value = 1; value < lanes.d_values; ++value)
      plan.lines.push_back(a.tile_row(instruction) + value * lanes.d_row_step * a.spacing());
  }
  std::ranges::sort(plan.lines);
  return plan;
}

ScalePlan plan_column_scales(const OperandPlan& b, const LaneMap& lanes, WaveDepth depth) {
  return plan_for_instructions(b, lanes.d_column, depth);
}

ScalePlan plan_mx_scales(const OperandPlan& operand, WaveDepth depth, bool is_padded) {
  const int width = is_padded ? std::min(operand.spacing(), kScalePadding) : 1;
  ScalePlan plan = plan_for_instructions(operand, operand.lane_row, depth, width);
  plan.type = DataType::e8m0;
  plan.lane_k.digits.push_back(operand.lane_group * kMxDepth);
  return plan;
}

}  // namespace gemmsmith::amdgpu
