#include "generator/amdgpu/emit/scale_loader.hpp"

namespace gemmsmith::amdgpu {

ScaleSource::ScaleSource(Builder& b, Side side, Reg batch, bool has_offsets) {
  const Reg strides = load_quantised_argument(b, side, &QuantisedOperand::line_stride, 4);
  line_stride = strides[0];
  depth_stride = strides[1];
  line_shift = strides[2];
  depth_shift = strides[3];
  const Reg matrix = b.scalar_product(batch, load_quantised_argument(b, side, &QuantisedOperand::matrix_stride));
  const auto open = [&](DeviceAddress QuantisedOperand::* member) {
    const Reg address = load_quantised_argument(b, side, member);
    const Reg limit = b.select(is_set(b, address), kOutOfRange - 1, 0);
    b.scalar_add(address, address, matrix);
    const Reg words = b.buffer_descriptor(address);
    b.move(words[2], limit);
    return words;
  };
  scales = b.named(of_side(side, "scales"), open(&QuantisedOperand::scales));
  if (has_offsets) offsets = b.named(of_side(side, "offsets"), open(&QuantisedOperand::offsets));
}

Reg ScaleSource::offset(Builder& b, Reg line, Reg k) const {
  return b(Op::v_add_u32, {b(Op::v_mul_lo_u32, {b(Op::v_lshrrev_b32, {line_shift, line}), line_stride}),
                           b(Op::v_mul_lo_u32, {b(Op::v_lshrrev_b32, {depth_shift, k}), depth_stride})});
}

ScaleLoader::ScaleLoader(Builder& b, const KernelPlan& plan, Side side, const OperandSources& sources)
    : b_(b),
      plan_(plan.scales[side]),
      side_(side),
      step_depth_(plan.tile.k),
      steps_(sources.steps()),
      source_(b, side, sources.batch(), plan_.has_offsets),
      next_k_(b.copy(File::sgpr, steps_.begin)),
      step_offset_(b.sgpr()) {
  const Reg first_line = b(Op::v_add_u32, {sources.corner(side), b.evaluate(plan_.lane_line)});
  const Reg last_line = b(Op::s_and_b32, {b(Op::s_sub_u32, {sources.extent(side), 1}), -plan_.width});
  const Reg first_k = b.evaluate(plan_.lane_k);
  for (const int depth : plan_.depths) {
    const Reg k = b(Op::v_add_u32, {depth, first_k});
    for (const int line : plan_.lines) {
      const Reg existing = b(Op::v_min_u32, {last_line, b(Op::v_add_u32, {line, first_line})});
      offsets_.push_back(b.named(of_side(side, "scale's place"), source_.offset(b, existing, k)));
    }
  }
}

Reg ScaleLoader::new_stage() { return b_.named(of_side(side_, "loaded scales"), b_.vgpr(plan_.stage_registers())); }

void ScaleLoader::load_last(Reg stage) {
  Builder& b = b_;
  const Reg step =
      b(Op::s_mul_i32, {b(Op::s_lshr_b32, {steps_.last_begin, source_.depth_shift}), source_.depth_stride});
  const Reg first_k = b.evaluate(plan_.lane_k);
  for (int index = 0; const int depth : plan_.depths) {
    const Reg exists = b(Op::v_cmp_lt_i32, {first_k, b(Op::s_sub_u32, {steps_.last_depth, depth})});
    for (const int end = index + static_cast<int>(plan_.lines.size()); index < end; ++index)
      load_from(b(Op::v_cndmask_b32, {kOutOfRange, b(Op::v_add_u32, {step, offsets_[index]}), exists}), stage, index);
  }
}

void ScaleLoader::advance() {
  Builder& b = b_;
  const Reg offset = b(Op::s_mul_i32, {b(Op::s_lshr_b32, {next_k_, source_.depth_shift}), source_.depth_stride});
  b.test(below(next_k_, steps_.last_begin));
  b.emit(Op::s_cselect_b32, {step_offset_, offset, kOutOfRange});
  b.emit(Op::s_add_u32, {next_k_, next_k_, step_depth_});
}

void ScaleLoader::load(Reg stage, int index) {
  load_from(b_(Op::v_add_u32, {step_offset_, offsets_[index]}), stage, index);
}

void ScaleLoader::load_from(Reg offset, Reg stage, int index) {
  const int bytes = plan_.width * size_of(plan_.type);
  b_.memory(Op::buffer_load, {stage[index], offset, source_.scales}, bytes);
  if (plan_.has_offsets) b_.memory(Op::buffer_load, {stage[plan_.loads() + index], offset, source_.offsets}, bytes);
}

}  // namespace gemmsmith::amdgpu
