#pragma once

#include <vector>

#include "generator/amdgpu/plan/operand_plan.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::amdgpu {

/// The block scales of A or B that a lane holds for one K step. It makes one load for each pair of a line and a depth,
/// into a register of its own. Lines are rows of op(A) or columns of op(B).
struct ScalePlan {
  DataType type = DataType::f32;
  /// Where in the tile a thread's first scale belongs, and how far from there the others do.
  Layout lane_line, lane_k;
  std::vector<int> lines, depths;
  /// The neighbouring lines whose scales one load brings.
  int width = 1;
  /// Weights of i4 load an offset with each scale.
  bool has_offsets = false;

  int loads() const { return static_cast<int>(lines.size() * depths.size()); }
  int stage_registers() const { return loads() * (has_offsets ? 2 : 1); }
  /// The last of the ascending `lines` that is not beyond this one.
  int place_of(int line) const;
  int load_of(int line, int depth_index) const { return depth_index * static_cast<int>(lines.size()) + place_of(line); }
};

/// The scales of the blocks of weights that a thread widens, in the blocks' order.
ScalePlan plan_weight_scales(const OperandPlan& a);

/// A wave's part of each K step. Only the waves of a streaming kernel have different ones.
struct WaveDepth {
  Digit begin;
  int length;
};

/// Those of the blocks of weights that a lane of a streaming kernel loads, likewise.
ScalePlan plan_streamed_weight_scales(const OperandPlan& a, WaveDepth depth);
/// The scales of the rows of D that a lane holds. Unless `for_each_line`, they are the same for 128 rows.
ScalePlan plan_row_scales(const OperandPlan& a, const LaneMap& lanes, WaveDepth depth, bool for_each_line);
ScalePlan plan_column_scales(const OperandPlan& b, const LaneMap& lanes, WaveDepth depth);
/// The scales that a lane gives to the matrix instructions. Padded ones come up to four at a time.
ScalePlan plan_mx_scales(const OperandPlan& operand, WaveDepth depth, bool is_padded);

}  // namespace gemmsmith::amdgpu
