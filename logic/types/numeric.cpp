#include "logic/types/numeric.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace gemmsmith {
namespace {

struct FormatRow {
  DataType type;
  FloatFormat format;
};

constexpr FormatRow kFloatFormats[] = {
    {DataType::f16, {5, 10, 15, Specials::ieee, false}},
    {DataType::bf16, {8, 7, 127, Specials::ieee, false}},
    {DataType::f32, {8, 23, 127, Specials::ieee, false}},
    {DataType::xf32, {8, 23, 127, Specials::ieee, false}},
    {DataType::e4m3, {4, 3, 7, Specials::all_ones_nan, true}},
    {DataType::e5m2, {5, 2, 15, Specials::ieee, true}},
    {DataType::e4m3_fnuz, {4, 3, 8, Specials::negative_zero_nan, true}},
    {DataType::e5m2_fnuz, {5, 2, 16, Specials::negative_zero_nan, true}},
    {DataType::e8m0, {8, 0, 127, Specials::all_ones_nan, true}},
    {DataType::e2m1, {2, 1, 1, Specials::none, true}},
};

constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleBias = 1023;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kDoubleBias) << kDoubleMantissaBits);
}

/// The code that a magnitude would have if the exponent field had no top.
std::uint64_t unbounded_code(const FloatFormat& format, double magnitude) {
  // 2^200 overflows every format, and keeps the sum below finite.
  magnitude = std::min(magnitude, 0x1p200);
  const int own_exponent = static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> kDoubleMantissaBits);
  const int exponent = std::max(own_exponent - kDoubleBias, format.min_exponent());
  // Adding a number whose last place is the format's does the rounding, and leaves the significand in the low bits.
  const double rounder = power_of_two(exponent - format.mantissa_bits + kDoubleMantissaBits);
  const auto significand = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(magnitude + rounder));
  // The significand's leading one carries into the exponent field.
  const std::int64_t code = (std::int64_t{exponent + format.bias - 1} << format.mantissa_bits) + significand;
  return static_cast<std::uint64_t>(std::max<std::int64_t>(code, 0));
}

template <class Integer>
Integer saturated_integer(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<Integer>(std::llrint(value));
}

template <class Stored>
void load_each(const void* elements, std::span<double> values, auto&& convert) {
  const auto* next = static_cast<const std::byte*>(elements);
  for (double& value : values) {
    Stored stored;
    std::memcpy(&stored, next, sizeof stored);
    value = convert(stored);
    next += sizeof stored;
  }
}

void store_each(std::span<const double> values, void* elements, auto&& convert) {
  auto* next = static_cast<std::byte*>(elements);
  for (const double value : values) {
    const auto stored = convert(value);
    std::memcpy(next, &stored, sizeof stored);
    next += sizeof stored;
  }
}

void load_nibbles(DataType type, const std::uint8_t* bytes, std::span<double> values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const int code = bytes[index / 2] >> 4 * (index % 2) & 15;
    values[index] =
        type == DataType::i4 ? (code ^ 8) - 8 : float_format(type)->decode(static_cast<std::uint32_t>(code));
  }
}

void store_nibbles(DataType type, std::span<const double> values, std::uint8_t* bytes) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const unsigned code = type == DataType::i4
                              ? saturated_integer<std::uint8_t>(std::clamp(values[index], -8.0, 7.0) + 16) & 15U
                              : float_format(type)->encode(values[index]);
    bytes[index / 2] = static_cast<std::uint8_t>(index % 2 == 0 ? code : bytes[index / 2] | code << 4);
  }
}

template <class Number>
constexpr NumberRange kRangeOf{std::numeric_limits<Number>::lowest(), std::numeric_limits<Number>::max()};

}  // namespace

std::uint32_t FloatFormat::largest_code() const {
  if (specials == Specials::ieee) return magnitude_mask() - (1U << mantissa_bits);
  return magnitude_mask() - (specials == Specials::all_ones_nan ? 1 : 0);
}

std::uint32_t FloatFormat::nan_code() const {
  if (specials == Specials::none) return 0;
  return specials == Specials::negative_zero_nan ? sign_bit() : magnitude_mask();
}

double FloatFormat::decode(std::uint32_t code) const {
  const std::uint32_t magnitude = code & magnitude_mask();
  const double sign = 1 - 2 * static_cast<int>((code & sign_bit()) != 0);
  if (magnitude > largest_code() || (specials != Specials::none && code == nan_code())) {
    const bool is_infinite = specials == Specials::ieee && magnitude == largest_code() + 1;
    return is_infinite ? sign * std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = std::max(static_cast<int>(magnitude >> mantissa_bits) - bias, min_exponent());
  const std::int64_t significand = magnitude - (std::int64_t{exponent + bias - 1} << mantissa_bits);
  return sign * static_cast<double>(significand) * power_of_two(exponent - mantissa_bits);
}

std::uint32_t FloatFormat::encode(double value) const {
  if (std::isnan(value)) return nan_code();
  if (is_exponent_only()) value = std::max(value, 0.0);
  const std::uint32_t limit = largest_code() + (saturates ? 0 : 1);
  const auto code = static_cast<std::uint32_t>(std::min<std::uint64_t>(unbounded_code(*this, std::abs(value)), limit));
  if (code == 0 && specials == Specials::negative_zero_nan) return 0;
  return code | (sign_bit() * static_cast<std::uint32_t>(std::signbit(value)));
}

const FloatFormat* float_format(DataType type) {
  const auto* row = std::ranges::find(kFloatFormats, type, &FormatRow::type);
  return row == std::end(kFloatFormats) ? nullptr : &row->format;
}

DataType real_type(DataType type) {
  if (type == DataType::c32) return DataType::f32;
  return type == DataType::c64 ? DataType::f64 : type;
}

NumberRange finite_range(DataType type) {
  if (const FloatFormat* format = float_format(real_type(type))) {
    const double highest = format->decode(format->largest_code());
    return {format->is_exponent_only() ? format->decode(0) : -highest, highest};
  }
  switch (type) {
    case DataType::i4: return {-8, 7};
    case DataType::i8: return kRangeOf<std::int8_t>;
    case DataType::u8: return kRangeOf<std::uint8_t>;
    case DataType::i32: return kRangeOf<std::int32_t>;
    case DataType::i64: return {-0x1p63, 0x1p63 - 0x1p10};
    default: return kRangeOf<double>;
  }
}

double unit_roundoff(DataType type) {
  if (is_integer(type)) return 0;
  const FloatFormat* format = float_format(real_type(type));
  return power_of_two(-1 - (format != nullptr ? format->mantissa_bits : kDoubleMantissaBits));
}

double load_number(DataType type, const void* element) {
  double value = 0;
  load_numbers(type, element, {&value, 1});
  return value;
}

void store_number(DataType type, double value, void* element) { store_numbers(type, {&value, 1}, element); }

double round_to(DataType type, double value) {
  std::array<std::byte, sizeof(double)> element{};
  store_number(type, value, element.data());
  return load_number(type, element.data());
}

void load_numbers(DataType type, const void* elements, std::span<double> values) {
  if (bits_of(type) < 8) return load_nibbles(type, static_cast<const std::uint8_t*>(elements), values);
  const auto widen = [](auto stored) { return static_cast<double>(stored); };
  switch (real_type(type)) {
    case DataType::f32:
    case DataType::xf32: return load_each<float>(elements, values, widen);
    case DataType::f64: return load_each<double>(elements, values, widen);
    case DataType::i8: return load_each<std::int8_t>(elements, values, widen);
    case DataType::u8: return load_each<std::uint8_t>(elements, values, widen);
    case DataType::i32: return load_each<std::int32_t>(elements, values, widen);
    case DataType::i64: return load_each<std::int64_t>(elements, values, widen);
    default: break;
  }
  const auto decode = [format = *float_format(type)](std::uint32_t code) { return format.decode(code); };
  if (size_of(type) == 2) return load_each<std::uint16_t>(elements, values, decode);
  load_each<std::uint8_t>(elements, values, decode);
}

void store_numbers(DataType type, std::span<const double> values, void* elements) {
  if (bits_of(type) < 8) return store_nibbles(type, values, static_cast<std::uint8_t*>(elements));
  switch (real_type(type)) {
    case DataType::f32:
    case DataType::xf32: return store_each(values, elements, [](double value) { return static_cast<float>(value); });
    case DataType::f64: return store_each(values, elements, [](double value) { return value; });
    case DataType::i8: return store_each(values, elements, saturated_integer<std::int8_t>);
    case DataType::u8: return store_each(values, elements, saturated_integer<std::uint8_t>);
    case DataType::i32: return store_each(values, elements, saturated_integer<std::int32_t>);
    case DataType::i64: return store_each(values, elements, saturated_integer<std::int64_t>);
    default: break;
  }
  const FloatFormat format = *float_format(type);
  if (size_of(type) == 2) {
    return store_each(values, elements, [&](double value) { return static_cast<std::uint16_t>(format.encode(value)); });
  }
  store_each(values, elements, [&](double value) { return static_cast<std::uint8_t>(format.encode(value)); });
}

}  // namespace gemmsmith
