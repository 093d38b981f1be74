#include "generator/nvidia/epilogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/nvidia/activation.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::GemmArguments;
using hopper::GroupArguments;
using hopper::MatrixArgument;
using hopper::ScalarArgument;

/// Loads the bits of one element into a 32-bit register, unless the predicate fails.
void load_bits(const Value& bits, DataType type, const Value& address, const Value& predicate) {
  bits.writer()->op_if(predicate, fmt::format("ld.global.u{}", 8 * size_of(type)), {bits, at(address)});
}

Value widen_element(Writer& w, DataType type, const Value& bits) {
  if (size_of(type) == 4) return w.variable(type == DataType::i32 ? Type::s32 : Type::f32, bits);
  if (!is_fp8(type)) return unpack_pair(type, bits)[0];
  const Value low = w.compute(Type::b16, "cvt.u16.u32", {bits});
  return unpack_pair(DataType::f16, w.compute(Type::u32, fmt::format("cvt.rn.f16x2.{}x2", name(type)), {low}))[0];
}

Value narrow_element(Writer& w, DataType type, const Value& value) {
  if (size_of(type) == 4) return value;
  if (!is_fp8(type)) return w.compute(Type::b16, fmt::format("cvt.rn.{}.f32", name(type)), {value});
  return w.compute(Type::b16, fmt::format("cvt.rn.satfinite.{}x2.f32", name(type)), {value, value});
}

}  // namespace

Value matrix_address(Writer& w, std::size_t offset, const Value& batch_index) {
  const Value base = w.argument(Type::u64, offset + offsetof(MatrixArgument, address));
  Value address = base + w.argument(Type::u64, offset + offsetof(MatrixArgument, stride)) * batch_index;
  const Value arrays = w.argument(Type::u32, offsetof(GemmArguments, pointer_arrays));
  // A matrix that is not read may have no array.
  const Value indirect = ((arrays & hopper::pointer_array_bit(offset)) != 0) & (base != 0);
  w.op_if(indirect, "ld.global.u64", {address, at(base + wide_product(batch_index, 8))});
  return address;
}

Value load_scalar(Writer& w, Type type, std::size_t offset) {
  Value scalar = w.argument(type, offset + offsetof(ScalarArgument, value));
  const Value address = w.argument(Type::u64, offset + offsetof(ScalarArgument, address));
  w.op_if(address != 0, "ld.global.b32", {scalar, at(address)});
  return scalar;
}

Value pack_pair(DataType type, const Value& low, const Value& high) {
  return low.writer()->compute(Type::u32, fmt::format("cvt.rn.{}x2.f32", name(type)), {high, low});
}

std::array<Value, 2> unpack_pair(DataType type, const Value& pair) {
  Writer& w = *pair.writer();
  // A bf16 is the upper half of an f32.
  if (type == DataType::bf16) return {w.variable(Type::f32, pair << 16), w.variable(Type::f32, pair & 0xFFFF0000U)};
  const std::vector<Value> halves = w.declare(Type::b16, 2);
  w.op("mov.b32", {vector_of(halves), pair});
  return {w.compute(Type::f32, "cvt.f32.f16", {halves[0]}), w.compute(Type::f32, "cvt.f32.f16", {halves[1]})};
}

std::vector<DataType> output_types(DataType input) {
  using enum DataType;
  if (is_fp8(input)) return {f16, bf16, f32, e4m3, e5m2};
  if (size_of(input) == 2) return {input, f32};
  return {info(input).accumulator};
}

FusedEpilogue::FusedEpilogue(Writer& w, std::vector<DataType> outputs, std::optional<std::size_t> groups)
    : w_(w),
      outputs_(std::move(outputs)),
      type_(is_integer(outputs_.front()) ? Type::s32 : Type::f32),
      common_factor_(load_scalar(w, type_, offsetof(GemmArguments, alpha))),
      groups_(groups),
      group_(w.variable(Type::u32, 0)) {
  if (has_fused_terms() && !groups_) take_single_scale_of_b();
}

void FusedEpilogue::enter_group(const Value& group) const {
  if (!groups_) return;
  group_.set(group);
  take_single_scale_of_b();
}

void FusedEpilogue::take_single_scale_of_b() const {
  w_.when((address_argument(offsetof(GemmArguments, scale_b)) != 0) & !has_column_scales(), [&] {
    const Value scale = vector_address(offsetof(GemmArguments, scale_b), offsetof(GroupArguments, scale_b_stride));
    common_factor_.set(load_scalar(w_, type_, offsetof(GemmArguments, alpha)) *
                       w_.compute(Type::f32, "ld.global.f32", {at(scale)}));
  });
}

Value FusedEpilogue::vector_address(std::size_t offset, std::size_t stride) const {
  const Value first = address_argument(offset);
  return groups_ ? first + address_argument(*groups_ + stride) * group_ : first;
}

Value FusedEpilogue::has_vectors() const {
  return has_row_inputs() | (groups_ ? address_argument(offsetof(GemmArguments, scale_b)) != 0 : has_column_scales());
}

void FusedEpilogue::apply_linear(std::span<const Value> values, const Sources& sources) const {
  if (has_fused_terms()) {
    w_.when(has_column_scales(), [&] {
      sources.column_scales([&](std::size_t i, const Value& scale) { values[i].set(values[i] * scale); });
    });
  }
  w_.when(has_row_inputs() | (common_factor_ != constant(1)), [&] {
    sources.row_terms([&](std::size_t i, const RowTerms& row) { values[i].set(fma(values[i], row.factor, row.bias)); });
  });
  const Value beta = load_scalar(w_, type_, offsetof(GemmArguments, beta));
  w_.when(beta != constant(0),
          [&] { sources.c([&](std::size_t i, const Value& c) { values[i].set(fma(beta, c, values[i])); }); });
}

void FusedEpilogue::apply_nonlinear(std::span<const Value> values) const {
  if (!has_fused_terms()) return;
  activate(w_, values);
  const Value scale_d = address_argument(offsetof(GemmArguments, scale_d));
  w_.when(scale_d != 0, [&] {
    const Value factor = w_.compute(Type::f32, "ld.global.f32", {at(scale_d)});
    for (const Value& value : values) value.set(value * factor);
  });
}

Value FusedEpilogue::applies_only(Activation activation) const {
  return (w_.argument(Type::u32, offsetof(GemmArguments, activation)) == static_cast<int>(activation)) &
         (address_argument(offsetof(GemmArguments, scale_d)) == 0);
}

Value FusedEpilogue::has_column_scales() const {
  return w_.argument(Type::u32, offsetof(GemmArguments, scale_b_step)) != 0;
}

Value FusedEpilogue::reads_c() const { return load_scalar(w_, type_, offsetof(GemmArguments, beta)) != constant(0); }

Value FusedEpilogue::has_row_inputs() const {
  return (address_argument(offsetof(GemmArguments, scale_a)) | address_argument(offsetof(GemmArguments, bias))) != 0;
}

void FusedEpilogue::load_row(const RowInputs& inputs, const Value& row, const Value& inside) const {
  if (!has_fused_terms()) return;
  const Value scales = vector_address(offsetof(GemmArguments, scale_a), offsetof(GroupArguments, scale_a_stride));
  const Value step = w_.argument(Type::u32, offsetof(GemmArguments, scale_a_step));
  load_bits(inputs.scale, DataType::f32, scales + wide_product(row, step), inside & (scales != 0));
  for_bias_type([&](DataType type) {
    const Value bias = vector_address(offsetof(GemmArguments, bias), offsetof(GroupArguments, bias_stride));
    load_bits(inputs.bias_bits, type, bias + wide_product(row, size_of(type)), inside);
  });
}

FusedEpilogue::RowTerms FusedEpilogue::terms_of(const RowInputs& inputs) const {
  RowTerms terms{common_factor_ * inputs.scale, w_.variable(type_, constant(0))};
  if (has_fused_terms())
    for_bias_type([&](DataType type) { terms.bias.set(widen_element(w_, type, inputs.bias_bits)); });
  return terms;
}

void FusedEpilogue::load_column_scale(const Value& scale, const Value& column, const Value& inside) const {
  const Value scales = vector_address(offsetof(GemmArguments, scale_b), offsetof(GroupArguments, scale_b_stride));
  load_bits(scale, DataType::f32, scales + wide_product(column, sizeof(float)), inside);
}

FusedEpilogue::Sources FusedEpilogue::global_sources(const Value& batch_index,
                                                     const std::function<Elements()>& elements) const {
  const auto column_scales = [=, this](const Sink<Value>& take) {
    for (std::size_t i = 0; const Element& element : elements()) {
      const Value scale = w_.variable(Type::f32, f32(1));
      load_column_scale(scale, element.column, element.inside);
      take(i++, scale);
    }
  };
  const auto row_terms = [=, this](const Sink<RowTerms>& take) {
    std::vector<RowInputs> rows;
    for (const Element& element : elements()) load_row(rows.emplace_back(neutral_row()), element.row, element.inside);
    for (std::size_t i = 0; i < rows.size(); ++i) take(i, terms_of(rows[i]));
  };
  const auto c = [=, this](const Sink<Value>& take) {
    const Value matrix = matrix_address(w_, offsetof(GemmArguments, c), batch_index);
    const Value ld = address_argument(offsetof(GemmArguments, c.ld));
    const Elements places = elements();
    for_output_type(outputs_, [&](DataType type) {
      for (std::size_t i = 0; const Element& element : places) {
        const Value bits = w_.variable(Type::u32, 0);
        load_bits(bits, type, matrix + ld * element.column + wide_product(element.row, size_of(type)), element.inside);
        take(i++, widen_element(w_, type, bits));
      }
    });
  };
  return {column_scales, row_terms, c};
}

void FusedEpilogue::write(const Value& batch_index, const Elements& elements,
                          const std::vector<DataType>& types) const {
  const Value matrix = matrix_address(w_, offsetof(GemmArguments, d), batch_index);
  const Value ld = address_argument(offsetof(GemmArguments, d.ld));
  for_output_type(types, [&](DataType type) {
    for (const auto& [value, row, column, inside] : elements) {
      w_.op_if(inside, fmt::format("st.global.b{}", 8 * size_of(type)),
               {at(matrix + ld * column + wide_product(row, size_of(type))), narrow_element(w_, type, value)});
    }
  });
}

void FusedEpilogue::store(const Value& batch_index, Elements elements) const {
  Values values;
  for (Element& element : elements) values.push_back(element.accumulator = w_.variable(type_, element.accumulator));
  apply_linear(values, global_sources(batch_index, [&] { return elements; }));
  apply_nonlinear(values);
  write(batch_index, elements, outputs_);
}

void FusedEpilogue::for_output_type(const std::vector<DataType>& types,
                                    const std::function<void(DataType)>& body) const {
  for_type(offsetof(GemmArguments, output_type), types, body);
}

Value FusedEpilogue::constant(int number) const {
  return type_ == Type::f32 ? f32(static_cast<float>(number)) : Value(number);
}

void FusedEpilogue::for_type(std::size_t selector_offset, const std::vector<DataType>& types,
                             const std::function<void(DataType)>& body) const {
  // A chain of alternatives, so that ptxas sees that exactly one of them runs.
  const std::function<void(std::size_t)> from = [&](std::size_t index) {
    if (index + 1 == types.size()) {
      body(types[index]);
    } else {
      w_.when(
          w_.argument(Type::u32, selector_offset) == static_cast<int>(types[index]), [&] { body(types[index]); },
          [&] { from(index + 1); });
    }
  };
  from(0);
}

void FusedEpilogue::for_bias_type(const std::function<void(DataType)>& body) const {
  std::vector<DataType> types = outputs_;
  if (std::ranges::find(types, DataType::f32) == types.end()) types.push_back(DataType::f32);
  w_.when(address_argument(offsetof(GemmArguments, bias)) != 0,
          [&] { for_type(offsetof(GemmArguments, bias_type), types, body); });
}

}  // namespace gemmsmith::ptx
