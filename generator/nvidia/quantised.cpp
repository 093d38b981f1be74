#include "generator/nvidia/quantised.hpp"

#include "logic/gemm/block_scales.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx {

Value ScaleSource::depth_shift() const { return word(offsetof(QuantisedOperand, depth_shift)); }

Value ScaleSource::hidden_zero() const { return w_.variable(Type::u32, "%tid.x") & (depth_shift() >> 31); }

Value ScaleSource::first_of(const Value& tensor) const {
  return tensor + wide(offsetof(QuantisedOperand, matrix_stride)) * matrix_;
}

Value ScaleSource::first_scale() const { return first_of(wide(offsetof(QuantisedOperand, scales))); }

Value ScaleSource::line_block(const Value& line) const { return line >> word(offsetof(QuantisedOperand, line_shift)); }

Value ScaleSource::line_offset(const Value& line) const {
  return line_block(line) * word(offsetof(QuantisedOperand, line_stride));
}

Value ScaleSource::depth_offset(const Value& k) const {
  return (k >> depth_shift()) * word(offsetof(QuantisedOperand, depth_stride));
}

void ScaleSource::prefetch(const Value& offset) const {
  for (const Value& tensor : {wide(offsetof(QuantisedOperand, scales)), wide(offsetof(QuantisedOperand, offsets))})
    w_.op_if(tensor != 0, "prefetch.global.L2", {at(first_of(tensor) + offset)});
}

ScaleSource::Bits ScaleSource::neutral(DataType type) const {
  return {w_.variable(Type::u32, float_format(type)->encode(1)), w_.variable(Type::u32, 0)};
}

void ScaleSource::load(const Bits& bits, DataType type, bool may_have_offsets, const Value& along_k,
                       const Value& line_block) const {
  const auto load_from = [&](const Value& to, const Value& tensor) {
    load_bits(to, type, wide_fma(line_block, word(offsetof(QuantisedOperand, line_stride)), first_of(tensor) + along_k),
              tensor != 0);
  };
  load_from(bits.scale, wide(offsetof(QuantisedOperand, scales)));
  if (may_have_offsets) load_from(bits.offset, wide(offsetof(QuantisedOperand, offsets)));
}

Value load_dequantised(std::size_t matrix, std::size_t operand, const Value& batch_index, const Value& line,
                       const Value& k, const Value& inside) {
  using enum DataType;
  Writer& w = *line.writer();
  const auto word = [&](std::size_t member) { return w.argument(Type::u32, operand + member); };
  const Value index = wide_product(line, word(offsetof(QuantisedOperand, line_step))) +
                      wide_product(k, word(offsetof(QuantisedOperand, depth_step)));
  const Value first = w.argument(Type::u64, matrix + offsetof(hopper::MatrixArgument, address)) +
                      w.argument(Type::u64, matrix + offsetof(hopper::MatrixArgument, stride)) * batch_index;
  Value value = w.variable(Type::f32, ptx::f32(0));
  const auto load = [&] {
    TypeArgument{operand + offsetof(QuantisedOperand, type), {e4m3, bf16, f16, i4, e2m1, i8, e5m2}}.dispatch(
        w, [&](DataType type) {
          const Value bits = w.variable(Type::u32, 0);
          const bool is_nibble = bits_of(type) < 8;
          load_bits(bits, is_nibble ? u8 : type, first + (is_nibble ? index >> 1 : index * size_of(type)), inside);
          value.set(widen_element(type, is_nibble ? bits >> (index.to(Type::u32) % 2 * 4) : bits));
        });
    TypeArgument{operand + offsetof(QuantisedOperand, scale_type), {DataType::f32, bf16, f16, e8m0}}.dispatch(
        w, [&](DataType type) {
          const ScaleSource source(w, operand, batch_index);
          const ScaleSource::Bits terms = source.neutral(type);
          const auto& [scale, offset] = terms;
          source.load(terms, type, size_of(type) == 2, source.depth_offset(k), source.line_block(line));
          value.set(
              fma(value, widen_element(type, scale), size_of(type) == 2 ? widen_element(type, offset) : ptx::f32(0)));
        });
  };
  w.when(inside, load);
  return value;
}

}  // namespace gemmsmith::ptx
