#include "generator/amdgpu/emit/small_numbers.hpp"

#include <cmath>

#include "generator/amdgpu/emit/numbers.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kMantissaBits = 23, kBias = 127;

/// The codes with `code & mask == value` are not finite, and become what they are by these bits of an f32.
struct SpecialCodes {
  DataType type;
  unsigned mask, value, f32_bits;
};

constexpr SpecialCodes kSpecialCodes[] = {{DataType::e4m3, 0x7f, 0x7f, 0x7fc00000},
                                          {DataType::e5m2, 0x7c, 0x7c, 0x7f800000},
                                          {DataType::e4m3_fnuz, 0xff, 0x80, 0x7fc00000},
                                          {DataType::e5m2_fnuz, 0xff, 0x80, 0x7fc00000}};

}  // namespace

Reg decode_element(Builder& b, Reg word, Operand bit, DataType type) {
  const int bits = bits_of(type);
  if (bits > 8 || (is_fp8(type) && !matrix_instructions(b.target(), type, type).empty())) {
    const Reg value = b.vgpr();
    widen(b, value, word, bit.constant / bits, type);
    return value;
  }
  const Reg code = b(Op::v_bfe_i32, {word, bit, bits});
  if (is_integer(type)) return b(Op::v_cvt_f32_i32, {code});

  // Put into an f32's fields, the number is too small by the difference of the biases, denormal or not.
  const FloatFormat& format = *float_format(type);
  const int shift = kMantissaBits - format.mantissa_bits;
  const unsigned sign_and_fields = 1U << 31 | format.magnitude_mask() << shift;
  const Reg fields = b(Op::v_and_b32, {sign_and_fields, b(Op::v_lshlrev_b32, {shift, code})});
  const Reg value = b(Op::v_mul_f32, {std::ldexp(1.0F, kBias - format.bias), fields});
  const auto* special = std::ranges::find(kSpecialCodes, type, &SpecialCodes::type);
  if (special == std::end(kSpecialCodes)) return value;
  const Reg is_special = b(Op::v_cmp_eq_u32, {special->value, b(Op::v_and_b32, {special->mask, code})});
  return b(Op::v_cndmask_b32, {value, b(Op::v_or_b32, {special->f32_bits, value}), is_special});
}

Reg decode_scale(Builder& b, Reg word, DataType type) {
  if (type != DataType::e8m0) return decode_element(b, word, 0, type);
  // The lowest code is a denormal. The highest, which is NaN, would be infinity but for the product with zero.
  const Reg power = b(Op::v_max_u32, {1 << (kMantissaBits - 1), b(Op::v_lshlrev_b32, {kMantissaBits, word})});
  return b(Op::v_fma_f32, {power, 0, power});
}

unsigned unit_scale(DataType type) { return float_format(type)->encode(1); }

}  // namespace gemmsmith::amdgpu
