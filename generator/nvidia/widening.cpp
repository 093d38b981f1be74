#include "generator/nvidia/widening.hpp"

#include <fmt/core.h>

#include <cmath>

#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx {
namespace {

/// An unsigned byte in the low bits of a 16-bit float is a number in these steps above a base. f16 has the digits for
/// 1024 + byte. bf16 has them only among its denormals, and no factor brings those further up than to 1/64.
struct ByteAsFloat {
  unsigned base_bits;
  double base, step;
  /// What a weight of one becomes.
  double unit;
};

constexpr ByteAsFloat byte_as(DataType type) {
  return type == DataType::f16 ? ByteAsFloat{0x6400, 1024, 1, 1} : ByteAsFloat{0, 0, 0x1p-133, 0x1p-6};
}

struct Rebasing {
  double factor, addend;
};

Rebasing rebasing_of(const GemmTypes& types, int shift) {
  if (!is_integer(types.a)) return {std::ldexp(1, float_format(types.b)->bias - 1), 0};
  const auto [base_bits, base, step, unit] = byte_as(types.b);
  const double zero = -finite_range(types.a).lowest, place_value = 1 << shift;
  return {unit / step / place_value, -(base / place_value + zero) * unit};
}

Value constant_pair(Writer& w, DataType type, double low, double high) {
  const FloatFormat& format = *float_format(type);
  return w.variable(Type::u32, format.encode(low) | format.encode(high) << 16);
}

Value fma_of_pairs(DataType type, const Value& pair, const Value& factors, const Value& addends) {
  return pair.writer()->compute(Type::u32, fmt::format("fma.rn.{}x2", name(type)), {pair, factors, addends});
}

/// (word & mask) ^ flips
Value mask_and_flip(const Value& word, unsigned mask, unsigned flips) {
  return word.writer()->compute(Type::u32, "lop3.b32", {word, mask, flips, "0x6a"});
}

}  // namespace

Value weight_terms(const GemmTypes& types, const ScaleSource::Bits& bits) {
  Writer& w = *bits.scale.writer();
  if (types.a == DataType::e2m1)
    return pack_pair(types.b, widen_element(DataType::e8m0, bits.scale), w.variable(Type::f32, f32(0)));
  const Value pair = fma(bits.offset, 1 << 16, bits.scale);
  const double unit = is_integer(types.a) ? byte_as(types.b).unit : 1;
  return unit == 1 ? pair
                   : w.compute(Type::u32, fmt::format("mul.rn.{}x2", name(types.b)),
                               {pair, constant_pair(w, types.b, 1 / unit, 1)});
}

Widening::Widening(const GemmTypes& types, const Shifts& shifts, const Value& zero)
    : w_(*zero.writer()), stored_(types.a), wide_(types.b), shifts_(shifts) {
  const Rebasing low = rebasing_of(types, shifts[0]), high = rebasing_of(types, shifts[1]);
  factors_ = constant_pair(w_, wide_, low.factor, high.factor) | zero;
  addends_ = constant_pair(w_, wide_, low.addend, high.addend);
}

Value Widening::widen(const Value& word, const Value& terms) const {
  const std::vector<Value> halves = w_.declare(Type::b16, 2);
  w_.op("mov.b32", {vector_of(halves), terms});
  const auto twice = [&](const Value& half) { return w_.variable(Type::u32, vector_of({half, half})); };
  const Value pair = unscaled(word);
  const Value scales = twice(halves[0]);
  return fma_of_pairs(wide_, pair, scales, twice(halves[1]));
}

Value Widening::unscaled(const Value& word) const {
  if (is_fp8(stored_)) {
    Value halves = w_.compute(Type::u32, "cvt.rn.f16x2.e4m3x2", {w_.compute(Type::b16, "cvt.u16.u32", {word})});
    if (wide_ == DataType::f16) return halves;
    const auto [low, high] = unpack_pair(DataType::f16, halves);
    return pack_pair(wide_, low, high);
  }
  const auto in_both = [&](unsigned bits) { return bits << shifts_[0] | bits << (16 + shifts_[1]); };
  const unsigned sign = 1U << (bits_of(stored_) - 1), mask = in_both(2 * sign - 1);
  if (stored_ == DataType::e2m1) {
    // Its bits become the sign, the lowest two of the exponent and the highest of the mantissa.
    const int lowest = float_format(wide_)->mantissa_bits - 1, highest = 12;
    const Value nibbles = word & mask;
    // One multiplication makes both copies, unless they overlap.
    const Value copies = lowest + 4 <= highest
                             ? nibbles * ((1 << lowest | 1 << highest) >> shifts_[0])
                             : (nibbles << (lowest - shifts_[0])) | (nibbles << (highest - shifts_[0]));
    return fma_of_pairs(wide_, copies & ((0x8000U | 7U << lowest) * 0x10001), factors_, addends_);
  }
  // Flipping its sign bit makes an integer unsigned.
  return fma_of_pairs(wide_, mask_and_flip(word, mask, in_both(sign) | byte_as(wide_).base_bits * 0x10001), factors_,
                      addends_);
}

}  // namespace gemmsmith::ptx
