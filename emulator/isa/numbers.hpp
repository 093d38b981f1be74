#pragma once

// The GPU's small floating-point formats. The f16 and bf16 conversions have no branches, so lane loops vectorise.

#include <bit>
#include <cmath>
#include <limits>

#include "emulator/machine/registers.hpp"

namespace gemmsmith::emu {

inline float as_float(u32 bits) { return std::bit_cast<float>(bits); }
inline u32 as_bits(float value) { return std::bit_cast<u32>(value); }

/// Of the low 16 bits.
inline float from_f16(u32 bits) {
  // Put in an f32's fields, it is 2^112 times too small, denormal or not.
  constexpr u32 kInfinite = 0x7c00U << 13;
  const u32 fields = static_cast<u32>(static_cast<i32>(bits << 16) >> 3) & 0x8fffe000;
  return as_float(as_bits(as_float(fields) * 0x1p112F) | ((fields & kInfinite) == kInfinite ? 0x7f800000 : 0));
}

/// Rounds to nearest, ties to even.
inline u32 to_f16(float value) {
  const u32 magnitude = as_bits(value) & 0x7fffffff;
  const u32 normal = (magnitude - ((127U - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const u32 denormal = as_bits(as_float(magnitude) + 0.5F) - as_bits(0.5F);  // The addition does the rounding.
  const u32 special = magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
  const u32 finite = magnitude < as_bits(0x1p-14F) ? denormal : normal;
  return (magnitude >= as_bits(0x1p16F) ? special : finite) | (as_bits(value) >> 16 & 0x8000);
}

inline u32 to_f16_toward_zero(float value) {
  const u32 nearest = to_f16(value);
  return std::fabs(from_f16(nearest)) > std::fabs(value) ? nearest - 1 : nearest;
}

inline float from_bf16(u32 bits) { return as_float(bits << 16); }

inline u32 to_bf16(float value) {
  const u32 bits = as_bits(value);
  return (bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline u32 flush_f32_denormal(u32 bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; }

// A NaN loses to a number, and -0 is below +0.
template <typename T>
T smaller(T a, T b) {
  return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
T larger(T a, T b) {
  return a > b || std::isnan(b) || (a == b && !std::signbit(a)) ? a : b;
}

/// Truncates and saturates, and gives zero for NaN, as the hardware's conversions do.
template <typename Integer, typename Real>
Integer to_integer(Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Real>(Limits::max())) return Limits::max();
  if (value > static_cast<Real>(Limits::min())) return static_cast<Integer>(value);
  return value < 0 ? Limits::min() : 0;
}

/// The value of each code of one of the four fp8 elements.
const std::array<float, 256>& fp8_values(Element format);

/// Rounds to nearest, ties to even. Overflow gives infinity where the format has one, and else NaN.
u32 to_fp8(Element format, float value);

}  // namespace gemmsmith::emu
