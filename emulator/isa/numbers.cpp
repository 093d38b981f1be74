#include "emulator/isa/numbers.hpp"

#include <cmath>

namespace gemmsmith::emu {
namespace {

struct Fp8Format {
  int mantissa_bits;
  int bias;
  u32 largest;   // The code of the largest finite value.
  u32 overflow;  // Infinity, or NaN where there is none.
  u32 nan;

  bool is_fnuz() const { return nan == 0x80; }

  /// As though every code were finite.
  float magnitude(u32 code) const {
    const auto exponent = static_cast<int>(code >> mantissa_bits);
    const u32 mantissa = (code & ((1U << mantissa_bits) - 1)) | (exponent > 0 ? 1U << mantissa_bits : 0);
    return std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - mantissa_bits);
  }

  float value(u32 code) const {
    const u32 unsigned_code = code & 0x7f;
    if (code == nan || (unsigned_code > largest && (unsigned_code != overflow || overflow == nan))) return NAN;
    const float size = unsigned_code > largest ? INFINITY : magnitude(unsigned_code);
    return code >= 0x80 ? -size : size;
  }
};

/// In the order of Element.
constexpr std::array<Fp8Format, 4> kFp8Formats{
    {{3, 7, 0x7e, 0x7f, 0x7f}, {2, 15, 0x7b, 0x7c, 0x7e}, {3, 8, 0x7f, 0x80, 0x80}, {2, 16, 0x7f, 0x80, 0x80}}};

size_t fp8_index(Element format) { return static_cast<size_t>(format) - static_cast<size_t>(Element::e4m3); }

}  // namespace

const std::array<float, 256>& fp8_values(Element format) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, kFp8Formats.size()> values{};
    for (size_t index = 0; index < values.size(); ++index) {
      for (u32 code = 0; code < 256; ++code) values[index][code] = kFp8Formats[index].value(code);
    }
    return values;
  }();
  return tables.at(fp8_index(format));
}

u32 to_fp8(Element element, float value) {
  const Fp8Format& format = kFp8Formats.at(fp8_index(element));
  if (std::isnan(value)) return format.nan;
  const u32 sign = std::signbit(value) ? 0x80 : 0;
  const float size = std::min(std::fabs(value), 0x1p20F);
  const int exponent = std::max(size == 0 ? 0 : std::ilogb(size) + format.bias, 1);
  const auto steps = static_cast<u32>(std::nearbyint(std::ldexp(size, format.bias + format.mantissa_bits - exponent)));
  const u32 code = (static_cast<u32>(exponent - 1) << format.mantissa_bits) + steps;
  if (code > format.largest) return format.overflow | sign;
  return code == 0 && format.is_fnuz() ? 0 : code | sign;
}

}  // namespace gemmsmith::emu
