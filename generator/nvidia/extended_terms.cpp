#include "generator/nvidia/extended_terms.hpp"

#include "generator/nvidia/activation.hpp"
#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {

using hopper::TermArguments;

ExtendedTerms::ExtendedTerms(Writer& w, const DeclaredTerms& declared, const TypeArgument& output_type)
    : w_(w), features_(declared.features), offset_(declared.offset), c_type_(output_type) {
  if (!has(Feature::c_type)) return;
  c_type_ = output_type.with({DataType::bf16, DataType::f16, DataType::f32});
  c_type_.offset = offset_ + offsetof(TermArguments, c_type);
}

Value ExtendedTerms::has_column_biases() const {
  return is_set(Feature::bias_along_n, Type::u64, offsetof(TermArguments, column_biases));
}

Value ExtendedTerms::stores_aux() const {
  return is_set(Feature::aux_output, Type::u32, offsetof(TermArguments, stores_aux));
}

Value ExtendedTerms::has_amax() const { return is_set(Feature::amax, Type::u64, offsetof(TermArguments, amax)); }

Value ExtendedTerms::is_gated() const {
  if (!has_gated_terms(features_)) return w_.variable(Type::pred, 0);
  return is_activation(w_, Activation::swiglu) | is_activation(w_, Activation::clamped_swiglu);
}

Value ExtendedTerms::column_biases() const { return argument(Type::u64, offsetof(TermArguments, column_biases)); }

void ExtendedTerms::when_stores_aux(const Writer::Block& body) const {
  if (has(Feature::aux_output)) w_.when(stores_aux(), body);
}

void ExtendedTerms::when_has_amax(const Writer::Block& body) const {
  if (has(Feature::amax)) w_.when(has_amax(), body);
}

void ExtendedTerms::when_activation(Activation activation, const Writer::Block& body) const {
  if (has(activation)) w_.when(is_activation(w_, activation), body);
}

void ExtendedTerms::clamp(std::span<const Value> values) const {
  const Value lowest = argument(Type::f32, offsetof(TermArguments, clamp_min));
  const Value highest = argument(Type::f32, offsetof(TermArguments, clamp_max));
  for (const Value& value : values) value.set(clamped(value, lowest, highest));
}

void ExtendedTerms::raise_amax(const Value& magnitude) const {
  // The bits of magnitudes are in the order of their values, with NaN on top. Any lanes may go together.
  const Value lanes = w_.variable(Type::u32, 0);
  w_.op("activemask.b32", {lanes});
  const Value largest = w_.compute(Type::u32, "redux.sync.max.u32", {magnitude, lanes});
  const Value is_first = (lanes & w_.variable(Type::u32, "%lanemask_lt")) == 0;
  w_.op_if(is_first, "red.relaxed.gpu.global.max.u32",
           {at(argument(Type::u64, offsetof(TermArguments, amax))), largest});
}

void ExtendedTerms::store_aux(const Places& places) const {
  when_stores_aux([&] { aux(places.matrix).write(places.elements()); });
}

void ExtendedTerms::activate(std::span<const Value> values, const Places& places) const {
  when_activation(Activation::clamp, [&] { clamp(values); });
  when_activation(Activation::dgelu, [&] {
    const std::vector<Value> inputs = w_.declare(Type::f32, static_cast<int>(values.size()));
    aux(places.matrix).read(places.elements(), [&](std::size_t i, const Value& input) { inputs[i].set(input); });
    for (std::size_t i = 0; i < values.size(); ++i) values[i].set(values[i] * gelu_slope(inputs[i]));
  });
  for (const Activation activation : {Activation::swiglu, Activation::clamped_swiglu}) {
    when_activation(activation, [&] {
      for (const Value& value : values) value.set(gated(activation, value, places.from_next_row(value)));
    });
  }
}

void ExtendedTerms::find_amax(const Places& places) const {
  when_has_amax([&] {
    const Value largest = w_.variable(Type::f32, f32(0));
    for (const Element& element : in_d(places.elements()))
      raise_magnitude(largest, element.accumulator, element.inside);
    raise_amax(largest);
  });
}

Elements ExtendedTerms::in_d(Elements elements) const {
  if (!has_gated_terms(features_)) return elements;
  const Value shift = select(is_gated(), 1, 0);
  for (Element& element : elements) {
    element.inside = element.inside & ((element.row & shift) == 0);
    element.row = element.row >> shift;
  }
  return elements;
}

Value ExtendedTerms::is_set(Feature feature, Type type, std::size_t member) const {
  return has(feature) ? argument(type, member) != 0 : w_.variable(Type::pred, 0);
}

GlobalMatrix ExtendedTerms::aux(const Value& matrix) const {
  return {argument(Type::u64, offsetof(TermArguments, aux.address)) +
              argument(Type::u64, offsetof(TermArguments, aux.stride)) * matrix,
          argument(Type::u64, offsetof(TermArguments, aux.ld)), c_type_};
}

void raise_magnitude(const Value& largest, const Value& value, const Value& predicate) {
  Writer& w = *largest.writer();
  w.op_if(predicate, "max.NaN.f32", {largest, largest, w.compute(Type::f32, "abs.f32", {value})});
}

}  // namespace gemmsmith::ptx
