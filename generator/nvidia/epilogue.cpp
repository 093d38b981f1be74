#include "generator/nvidia/epilogue.hpp"

#include "generator/nvidia/activation.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::GemmArguments;
using hopper::GroupArguments;
using hopper::MatrixArgument;
using hopper::ScalarArgument;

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

std::vector<DataType> output_types(const GemmTypes& types) {
  using enum DataType;
  if (is_fp8(types.b)) return {f16, bf16, f32, e4m3, e5m2};
  if (types.b == i8 && types.d != i32) return {f16, bf16, f32, i8};
  if (size_of(types.b) == 2) return {types.b, f32};
  return {types.compute()};
}

std::vector<DataType> all_output_types(DataType compute) {
  using enum DataType;
  return compute == f32 ? std::vector{f16, bf16, f32, e4m3, e5m2, i8} : std::vector{compute};
}

FusedEpilogue::FusedEpilogue(Writer& w, std::vector<DataType> outputs, const DeclaredTerms& declared,
                             std::optional<std::size_t> groups)
    : w_(w),
      output_type_{offsetof(GemmArguments, output_type), std::move(outputs)},
      extended_(w, declared, output_type_),
      type_(is_integer(output_type_.types.front()) ? Type::s32 : Type::f32),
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
  if (extended_.has(Feature::bias_along_n)) {
    w_.when(extended_.has_column_biases(),
            [&] { sources.column_biases([&](std::size_t i, const Value& bias) { values[i].set(values[i] + bias); }); });
  }
  const Value beta = load_scalar(w_, type_, offsetof(GemmArguments, beta));
  w_.when(beta != constant(0),
          [&] { sources.c([&](std::size_t i, const Value& c) { values[i].set(fma(beta, c, values[i])); }); });
}

void FusedEpilogue::apply_nonlinear(std::span<const Value> values, const Places& places) const {
  if (!has_fused_terms()) return;
  extended_.store_aux(places);
  activate(w_, values);
  extended_.activate(values, places);
  extended_.find_amax(places);
  scale_output(values);
}

void FusedEpilogue::scale_output(std::span<const Value> values) const {
  const Value scale_d = address_argument(offsetof(GemmArguments, scale_d));
  w_.when(scale_d != 0, [&] {
    const Value factor = w_.compute(Type::f32, "ld.global.f32", {at(scale_d)});
    for (const Value& value : values) value.set(value * factor);
  });
}

Value FusedEpilogue::has_linear_terms() const {
  return has_vectors() | extended_.has_column_biases() | reads_c() | (common_factor_ != constant(1));
}

Value FusedEpilogue::applies_only(Activation activation) const {
  return is_activation(w_, activation) & (address_argument(offsetof(GemmArguments, scale_d)) == 0) &
         !(extended_.stores_aux() | extended_.has_amax());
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
  if (has_fused_terms()) for_bias_type([&](DataType type) { terms.bias.set(widen_element(type, inputs.bias_bits)); });
  return terms;
}

void FusedEpilogue::load_column_scale(const Value& scale, const Value& column, const Value& inside) const {
  const Value scales = vector_address(offsetof(GemmArguments, scale_b), offsetof(GroupArguments, scale_b_stride));
  load_bits(scale, DataType::f32, scales + wide_product(column, sizeof(float)), inside);
}

void FusedEpilogue::load_column_biases(std::span<const Value> biases, const Elements& places) const {
  bias_type().dispatch(w_, [&](DataType type) {
    for (std::size_t i = 0; i < biases.size(); ++i) {
      const Value bits = w_.variable(Type::u32, 0);
      load_bits(bits, type, extended_.column_biases() + wide_product(places[i].column, size_of(type)),
                places[i].inside);
      biases[i].set(widen_element(type, bits));
    }
  });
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
  const auto column_biases = [=, this](const Sink<Value>& take) {
    const Elements places = elements();
    const Values biases = w_.declare(Type::f32, static_cast<int>(places.size()));
    load_column_biases(biases, places);
    for (std::size_t i = 0; i < biases.size(); ++i) take(i, biases[i]);
  };
  const auto row_terms = [=, this](const Sink<RowTerms>& take) {
    std::vector<RowInputs> rows;
    for (const Element& element : elements()) load_row(rows.emplace_back(neutral_row()), element.row, element.inside);
    for (std::size_t i = 0; i < rows.size(); ++i) take(i, terms_of(rows[i]));
  };
  const auto c = [=, this](const Sink<Value>& take) {
    const GlobalMatrix matrix{matrix_address(w_, offsetof(GemmArguments, c), batch_index),
                              address_argument(offsetof(GemmArguments, c.ld)), extended_.c_type()};
    matrix.read(elements(), take);
  };
  return {column_scales, column_biases, row_terms, c};
}

void FusedEpilogue::write(const Value& batch_index, const Elements& elements, const TypeArgument& type) const {
  const GlobalMatrix d{matrix_address(w_, offsetof(GemmArguments, d), batch_index),
                       address_argument(offsetof(GemmArguments, d.ld)), type};
  d.write(extended_.in_d(elements));
}

void FusedEpilogue::store(const Value& batch_index, Elements elements, const Places::RowShuffle& from_next_row) const {
  Values values;
  for (Element& element : elements) values.push_back(element.accumulator = w_.variable(type_, element.accumulator));
  const Places places{batch_index, [&] { return elements; }, from_next_row};
  apply_linear(values, global_sources(batch_index, places.elements));
  apply_nonlinear(values, places);
  write(batch_index, elements, output_type_);
}

Value FusedEpilogue::constant(int number) const {
  return type_ == Type::f32 ? f32(static_cast<float>(number)) : Value(number);
}

TypeArgument FusedEpilogue::bias_type() const {
  return {offsetof(GemmArguments, bias_type), output_type_.with({DataType::f32}).types};
}

void FusedEpilogue::for_bias_type(const std::function<void(DataType)>& body) const {
  w_.when(address_argument(offsetof(GemmArguments, bias)) != 0, [&] { bias_type().dispatch(w_, body); });
}

}  // namespace gemmsmith::ptx
