#include "generator/amdgpu/emit/small_numbers.hpp"

#include <cmath>

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kMantissaBits = 23, kBias = 127;

/// Put into an f32's fields, such a number is too small by the difference of the biases, denormal or not.
struct SmallFloat {
  DataType type;
  int mantissa_bits, bias;
  /// The codes with `code & special_mask == special` are not finite, and become what they are by these bits.
  unsigned special_mask = 0, special = 0, special_bits = 0;
};

constexpr SmallFloat kSmallFloats[] = {{DataType::e2m1, 1, 1},
                                       {DataType::e4m3, 3, 7, 0x7f, 0x7f, 0x7fc00000},
                                       {DataType::e5m2, 2, 15, 0x7c, 0x7c, 0x7f800000},
                                       {DataType::e4m3_fnuz, 3, 8, 0xff, 0x80, 0x7fc00000},
                                       {DataType::e5m2_fnuz, 2, 16, 0xff, 0x80, 0x7fc00000}};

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

  const SmallFloat& format = *std::ranges::find(kSmallFloats, type, &SmallFloat::type);
  const int shift = kMantissaBits - format.mantissa_bits;
  const unsigned sign_and_fields = 1U << 31 | ((1U << (bits - 1)) - 1) << shift;
  const Reg fields = b(Op::v_and_b32, {sign_and_fields, b(Op::v_lshlrev_b32, {shift, code})});
  const Reg value = b(Op::v_mul_f32, {std::ldexp(1.0F, kBias - format.bias), fields});
  if (format.special_mask == 0) return value;
  const Reg is_special = b(Op::v_cmp_eq_u32, {format.special, b(Op::v_and_b32, {format.special_mask, code})});
  return b(Op::v_cndmask_b32, {value, b(Op::v_or_b32, {format.special_bits, value}), is_special});
}

Reg decode_scale(Builder& b, Reg word, DataType type) {
  if (type != DataType::e8m0) return decode_element(b, word, 0, type);
  // The lowest code is a denormal. The highest, which is NaN, would be infinity but for the product with zero.
  const Reg power = b(Op::v_max_u32, {1 << (kMantissaBits - 1), b(Op::v_lshlrev_b32, {kMantissaBits, word})});
  return b(Op::v_fma_f32, {power, 0, power});
}

unsigned unit_scale(DataType type) {
  switch (type) {
    case DataType::e8m0: return kBias;
    case DataType::f16: return 0x3c00;
    case DataType::bf16: return 0x3f80;
    default: return 0x3f800000;
  }
}

}  // namespace gemmsmith::amdgpu
