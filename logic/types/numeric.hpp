#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "logic/types/data_type.hpp"

/// Conversions between doubles and stored elements.
///
/// Storing rounds once, to nearest and ties to even. f16, bf16, f32 and xf32 (which is stored as f32) overflow to
/// infinity. 8-bit floats and integers saturate, from infinity too. NaN stays NaN, or becomes 0 in a type
/// that has none. Elements need no alignment. Those of 4 bits begin in the low half of a byte, and saturate too.
namespace gemmsmith {

/// What a floating-point format does with the ends of its code space.
enum class Specials : std::uint8_t {
  ieee,               // the top exponent holds infinities and NaNs
  all_ones_nan,       // no infinity; the largest magnitude is NaN
  negative_zero_nan,  // no infinity; the code of -0 is NaN
  none,               // every code is a number
};

/// A binary floating-point format narrower than a double. One without a mantissa has no sign and no zero either.
struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;
  bool saturates;

  bool is_exponent_only() const { return mantissa_bits == 0; }
  std::uint32_t sign_bit() const { return is_exponent_only() ? 0 : 1U << (exponent_bits + mantissa_bits); }
  std::uint32_t magnitude_mask() const { return (1U << (exponent_bits + mantissa_bits)) - 1; }
  /// Of the smallest normal number.
  int min_exponent() const { return is_exponent_only() ? -bias : 1 - bias; }
  std::uint32_t largest_code() const;
  std::uint32_t nan_code() const;

  double decode(std::uint32_t code) const;
  std::uint32_t encode(double value) const;
};

/// Null for f64, the integers and the complex types.
const FloatFormat* float_format(DataType type);

/// The type of a complex number's two parts. Other types are their own.
DataType real_type(DataType type);
inline int parts_of(DataType type) { return is_complex(type) ? 2 : 1; }

/// The finite values of a type, or of its parts. i64's top is the largest double that it holds.
struct NumberRange {
  double lowest, highest;
};
NumberRange finite_range(DataType type);
/// Half the distance from 1 to the next value: the largest relative error of rounding. 0 for integers.
double unit_roundoff(DataType type);

/// These three take a complex type to mean one of its parts.
double load_number(DataType type, const void* element);
void store_number(DataType type, double value, void* element);
double round_to(DataType type, double value);

/// The same for consecutive elements, and faster. A complex element is two values, the real part first.
void load_numbers(DataType type, const void* elements, std::span<double> values);
void store_numbers(DataType type, std::span<const double> values, void* elements);

}  // namespace gemmsmith
