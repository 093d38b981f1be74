#pragma once

#include <vector>

#include "generator/amdgpu/emit/operand_sources.hpp"

namespace gemmsmith::amdgpu {

/// One member of the QuantisedOperand of A or B, and those that follow it up to `words`.
template <class Member>
Reg load_quantised_argument(Builder& b, Side side, Member QuantisedOperand::* member, int words = sizeof(Member) / 4) {
  const int operand = offset_of(side == kA ? &QuantisedOperands::a : &QuantisedOperands::b);
  return load_argument_words(b, offset_of(&Arguments::quantised) + operand + offset_of(member), words);
}

/// Where the block scales of A or B lie for one work item, in SGPRs.
struct ScaleSource {
  ScaleSource(Builder& b, Side side, Reg batch, bool has_offsets);

  /// The bytes to the scale of a line and a value of k. The line is a VGPR.
  Reg offset(Builder& b, Reg line, Reg k) const;

  /// Buffer descriptors. That of an absent tensor is empty, so it loads as zeros.
  Reg scales, offsets;
  Reg line_stride, depth_stride, line_shift, depth_shift;
};

/// Loads the scales of a ScalePlan into *stages* of registers, in the order in which the loops take the K steps. Scales
/// beyond the K range load as zeros.
class ScaleLoader {
 public:
  ScaleLoader(Builder& b, const KernelPlan& plan, Side side, const OperandSources& sources);

  /// It has a register for each load, and then one for each offset.
  Reg new_stage();
  void load_last(Reg stage);
  /// Turns to the next whole step, starting with the first. It uses the scalar unit alone.
  void advance();
  void load(Reg stage, int index);

  Condition has_scales() const { return differs(source_.scales[2], 0); }

 private:
  void load_from(Reg offset, Reg stage, int index);

  Builder& b_;
  const ScalePlan& plan_;
  Side side_;
  int step_depth_;
  KSteps steps_;
  ScaleSource source_;
  std::vector<Reg> offsets_;  // by load, from the start of a step
  Reg next_k_, step_offset_;
};

}  // namespace gemmsmith::amdgpu
