#include "generator/nvidia/epilogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/nvidia/activation.hpp"
#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::GemmArguments;
using hopper::MatrixArgument;
using hopper::ScalarArgument;

/// The bits of one element, or zero where the predicate fails.
Value load_bits(Writer& w, DataType type, const Value& address, const Value& predicate) {
  Value bits = w.variable(size_of(type) == 4 ? Type::u32 : Type::b16, 0);
  w.op_if(predicate, fmt::format("ld.global.u{}", 8 * size_of(type)), {bits, at(address)});
  return bits;
}

Value widen_element(Writer& w, DataType type, const Value& bits) {
  if (size_of(type) == 4) return w.variable(type == DataType::i32 ? Type::s32 : Type::f32, bits);
  if (!is_fp8(type)) return w.compute(Type::f32, fmt::format("cvt.f32.{}", name(type)), {bits});
  const Value half = w.declare(Type::b16);
  const Value pair = w.compute(Type::u32, fmt::format("cvt.rn.f16x2.{}x2", name(type)), {bits});
  w.op("mov.b32", {vector_of({half, "_"}), pair});
  return w.compute(Type::f32, "cvt.f32.f16", {half});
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

FusedEpilogue::FusedEpilogue(Writer& w, std::vector<DataType> outputs, const Value& batch_index)
    : w_(w),
      outputs_(std::move(outputs)),
      accumulator_type_(is_integer(outputs_.front()) ? Type::s32 : Type::f32),
      output_type_(w.argument(Type::u32, offsetof(GemmArguments, output_type))),
      alpha_(load_scalar(w, accumulator_type_, offsetof(GemmArguments, alpha))),
      beta_(load_scalar(w, accumulator_type_, offsetof(GemmArguments, beta))),
      reads_c_(beta_ != (accumulator_type_ == Type::f32 ? f32(0) : Value(0))),
      c_(w.variable(Type::u64, 0)),
      d_(matrix_address(w, offsetof(GemmArguments, d), batch_index)) {
  w.when(reads_c_, [&] { c_.set(matrix_address(w, offsetof(GemmArguments, c), batch_index)); });
}

FusedEpilogue::Values FusedEpilogue::apply(std::span<const Element> elements) const {
  Values values;
  for (const Element& element : elements) values.push_back(alpha_ * element.accumulator);
  if (accumulator_type_ == Type::f32) {
    scale(offsetof(GemmArguments, scale_a), offsetof(GemmArguments, scale_a_step), &Element::row, elements, values);
    scale(offsetof(GemmArguments, scale_b), offsetof(GemmArguments, scale_b_step), &Element::column, elements, values);
  }
  w_.when(reads_c_, [&] { add_c(elements, values); });
  if (accumulator_type_ == Type::f32) {
    add_bias(elements, values);
    activate(w_, values);
    scale_output(values);
  }
  return values;
}

void FusedEpilogue::apply_in_place(const Values& accumulators, std::span<const RowTerms> terms,
                                   const std::function<std::vector<Element>()>& elements) const {
  w_.when(w_.argument(Type::u32, offsetof(GemmArguments, scale_b_step)) != 0, [&] {
    scale(offsetof(GemmArguments, scale_b), offsetof(GemmArguments, scale_b_step), &Element::column, elements(),
          accumulators);
  });
  for (std::size_t i = 0; i < accumulators.size(); ++i)
    accumulators[i].set(fma(accumulators[i], terms[i].factor, terms[i].bias));
  w_.when(reads_c_, [&] { add_c(elements(), accumulators); });
  activate(w_, accumulators);
  scale_output(accumulators);
}

void FusedEpilogue::write(std::span<const Element> elements, const Values& values,
                          const std::vector<DataType>& types) const {
  const Value ld = w_.argument(Type::u64, offsetof(GemmArguments, d.ld));
  for_type(output_type_, types, [&](DataType type) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Value address = d_ + ld * elements[i].column + wide_product(elements[i].row, size_of(type));
      w_.op_if(elements[i].inside, fmt::format("st.global.b{}", 8 * size_of(type)),
               {at(address), narrow_element(w_, type, values[i])});
    }
  });
}

Value FusedEpilogue::is_affine() const {
  const Value others = w_.argument(Type::u64, offsetof(GemmArguments, scale_d)) |
                       w_.argument(Type::u32, offsetof(GemmArguments, activation)) |
                       w_.argument(Type::u32, offsetof(GemmArguments, scale_b_step));
  return (others == 0) & !reads_c_;
}

std::vector<FusedEpilogue::RowTerms> FusedEpilogue::row_terms(std::span<const Value> rows) const {
  const Value m = w_.argument(Type::u32, offsetof(GemmArguments, m));
  std::vector<Element> elements;
  Values factors;
  Values biases;
  for (const Value& row : rows) {
    elements.push_back({.row = row, .column = w_.variable(Type::u32, 0), .inside = row < m});
    factors.push_back(w_.variable(Type::f32, alpha_));
    biases.push_back(w_.variable(Type::f32, f32(0)));
  }
  scale(offsetof(GemmArguments, scale_a), offsetof(GemmArguments, scale_a_step), &Element::row, elements, factors);
  w_.when(w_.argument(Type::u32, offsetof(GemmArguments, scale_b_step)) == 0, [&] {
    scale(offsetof(GemmArguments, scale_b), offsetof(GemmArguments, scale_b_step), &Element::column, elements, factors);
  });
  add_bias(elements, biases);
  std::vector<RowTerms> terms(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) terms[i] = {factors[i], biases[i]};
  return terms;
}

void FusedEpilogue::for_type(const Value& selector, const std::vector<DataType>& types,
                             const std::function<void(DataType)>& body) const {
  if (types.size() == 1) {
    body(types.front());
    return;
  }
  for (const DataType type : types) w_.when(selector == static_cast<int>(type), [&] { body(type); });
}

void FusedEpilogue::scale(std::size_t address_offset, std::size_t step_offset, Value Element::* index,
                          std::span<const Element> elements, const Values& values) const {
  const Value scales = w_.argument(Type::u64, address_offset);
  w_.when(scales != 0, [&] {
    const Value step = w_.argument(Type::u32, step_offset);
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Value address = scales + wide_product(elements[i].*index, step);
      values[i].set(values[i] * load_bits(w_, DataType::f32, address, elements[i].inside));
    }
  });
}

void FusedEpilogue::add_c(std::span<const Element> elements, const Values& values) const {
  const Value ld = w_.argument(Type::u64, offsetof(GemmArguments, c.ld));
  for_type(output_type_, outputs_, [&](DataType type) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Value address = c_ + ld * elements[i].column + wide_product(elements[i].row, size_of(type));
      values[i].set(fma(beta_, widen_element(w_, type, load_bits(w_, type, address, elements[i].inside)), values[i]));
    }
  });
}

void FusedEpilogue::add_bias(std::span<const Element> elements, const Values& values) const {
  std::vector<DataType> types = outputs_;
  if (std::ranges::find(types, DataType::f32) == types.end()) types.push_back(DataType::f32);
  const Value bias = w_.argument(Type::u64, offsetof(GemmArguments, bias));
  w_.when(bias != 0, [&] {
    for_type(w_.argument(Type::u32, offsetof(GemmArguments, bias_type)), types, [&](DataType type) {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        const Value address = bias + wide_product(elements[i].row, size_of(type));
        values[i].set(values[i] + widen_element(w_, type, load_bits(w_, type, address, elements[i].inside)));
      }
    });
  });
}

void FusedEpilogue::scale_output(const Values& values) const {
  const Value scale_d = w_.argument(Type::u64, offsetof(GemmArguments, scale_d));
  w_.when(scale_d != 0, [&] {
    const Value factor = w_.compute(Type::f32, "ld.global.f32", {at(scale_d)});
    for (const Value& value : values) value.set(value * factor);
  });
}

}  // namespace gemmsmith::ptx
