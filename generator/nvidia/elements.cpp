#include "generator/nvidia/elements.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gemmsmith::ptx {
namespace {

Value narrow_element(DataType type, const Value& value) {
  Writer& w = *value.writer();
  if (size_of(type) == 4) return value;
  if (type == DataType::i8) return w.compute(Type::u32, "cvt.rni.sat.s8.f32", {value});
  if (!is_fp8(type)) return w.compute(Type::b16, fmt::format("cvt.rn.{}.f32", name(type)), {value});
  return w.compute(Type::b16, fmt::format("cvt.rn.satfinite.{}x2.f32", name(type)), {value, value});
}

Value address_of(const GlobalMatrix& matrix, const Element& element, DataType type) {
  return matrix.address + matrix.ld * element.column + wide_product(element.row, size_of(type));
}

}  // namespace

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

void load_bits(const Value& bits, DataType type, const Value& address, const Value& predicate) {
  bits.writer()->op_if(predicate, fmt::format("ld.global.u{}", 8 * size_of(type)), {bits, at(address)});
}

Value widen_element(DataType type, const Value& bits) {
  Writer& w = *bits.writer();
  if (size_of(type) == 4) return w.variable(type == DataType::i32 ? Type::s32 : Type::f32, bits);
  if (size_of(type) == 2) return unpack_pair(type, bits)[0];
  if (is_integer(type))
    return w.compute(Type::f32, "cvt.rn.f32.s32", {w.compute(Type::s32, "bfe.s32", {bits, 0, bits_of(type)})});
  if (type == DataType::e2m1) {
    // Its bits become the sign, the lowest two of the exponent and the highest of the mantissa.
    return w.variable(Type::f32, ((bits << 28) & 0x80000000U) | ((bits & 7) << 22)) * f32(0x1p126F);
  }
  // The smallest is a denormal, and the same bit makes the largest a NaN.
  if (type == DataType::e8m0)
    return w.variable(Type::f32, (bits << 23) | select((bits == 0) | (bits == 255), 1 << 22, 0));
  const Value low = w.compute(Type::b16, "cvt.u16.u32", {bits});
  return unpack_pair(DataType::f16, w.compute(Type::u32, fmt::format("cvt.rn.f16x2.{}x2", name(type)), {low}))[0];
}

void store_element(const Value& value, DataType type, const Value& address, const Value& predicate) {
  value.writer()->op_if(predicate, fmt::format("st.global.b{}", 8 * size_of(type)),
                        {at(address), narrow_element(type, value)});
}

void TypeArgument::dispatch(Writer& w, const std::function<void(DataType)>& body) const {
  // A chain of alternatives, so that ptxas sees that exactly one of them runs.
  const std::function<void(std::size_t)> from = [&](std::size_t index) {
    if (index + 1 == types.size()) {
      body(types[index]);
    } else {
      w.when(
          w.argument(Type::u32, offset) == static_cast<int>(types[index]), [&] { body(types[index]); },
          [&] { from(index + 1); });
    }
  };
  from(0);
}

TypeArgument TypeArgument::of_size(int bytes) const {
  TypeArgument fewer = *this;
  std::erase_if(fewer.types, [&](DataType type) { return size_of(type) != bytes; });
  return fewer;
}

TypeArgument TypeArgument::not_of_size(int bytes) const {
  TypeArgument fewer = *this;
  std::erase_if(fewer.types, [&](DataType type) { return size_of(type) == bytes; });
  return fewer;
}

TypeArgument TypeArgument::with(std::initializer_list<DataType> others) const {
  TypeArgument more = *this;
  for (const DataType type : others) {
    if (std::ranges::find(types, type) == types.end()) more.types.push_back(type);
  }
  return more;
}

std::vector<Value> pack_pairs(const TypeArgument& type, std::span<const Value> values) {
  const std::vector<DataType>& types = type.types;
  const Value is_first = values.front().writer()->argument(Type::u32, type.offset) == static_cast<int>(types.front());
  std::vector<Value> pairs;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const auto pair = [&](DataType narrow) { return pack_pair(narrow, values[i], values[i + 1]); };
    pairs.push_back(types.size() == 1 ? pair(types[0]) : select(is_first, pair(types[0]), pair(types[1])));
  }
  return pairs;
}

void GlobalMatrix::read(const Elements& elements, const Sink<Value>& take) const {
  Writer& w = *address.writer();
  type.dispatch(w, [&](DataType stored) {
    for (std::size_t i = 0; const Element& element : elements) {
      const Value bits = w.variable(Type::u32, 0);
      load_bits(bits, stored, address_of(*this, element, stored), element.inside);
      take(i++, widen_element(stored, bits));
    }
  });
}

void GlobalMatrix::write(const Elements& elements) const {
  type.dispatch(*address.writer(), [&](DataType stored) {
    for (const Element& element : elements)
      store_element(element.accumulator, stored, address_of(*this, element, stored), element.inside);
  });
}

}  // namespace gemmsmith::ptx
