#include "generator/amdgpu/emit/numbers.hpp"

#include <fmt/core.h>

#include "logic/types/numeric.hpp"

namespace gemmsmith::amdgpu {
namespace {

// v_perm_b32 selectors: bytes 0-3 come from its second source, 4-7 from its first.
constexpr unsigned kLowHalves = 0x05040100;
constexpr unsigned kHighHalves = 0x07060302;
constexpr unsigned kSignBit = 0x80000000;
constexpr unsigned kAlmostHalf = 0x7fff;

bool is_e4m3(DataType type) { return type == DataType::e4m3 || type == DataType::e4m3_fnuz; }

/// Applies `change` to every value but a NaN, which gets `for_nan`. All comparisons go first, to hide their latency.
std::vector<Reg> unless_nan(Builder& b, Reg values, Operand for_nan, const std::function<Reg(Reg)>& change) {
  std::vector<Reg> is_nan, changed;
  is_nan.reserve(values.count);
  changed.reserve(values.count);
  for (int index = 0; index < values.count; ++index) {
    is_nan.push_back(b(Op::v_cmp_u_f32, {values[index], values[index]}));
    changed.push_back(change(values[index]));
  }
  for (int index = 0; index < values.count; ++index) {
    changed[index] = b(Op::v_cndmask_b32, {changed[index], for_nan, is_nan[index]});
  }
  return changed;
}

/// Rounds the upper half to nearest even. It spoils only a NaN whose lower half is not zero.
Reg rounded_to_bf16(Builder& b, Reg value, Reg almost_half) {
  return b(Op::v_add3_u32, {value, b(Op::v_bfe_u32, {value, 16, 1}), almost_half});
}

void narrow_to_bf16(Builder& b, Reg packed, Reg values) {
  const Reg almost_half = b.copy(File::sgpr, kAlmostHalf);
  // All ones is a NaN.
  const std::vector<Reg> rounded =
      unless_nan(b, values, -1, [&](Reg value) { return rounded_to_bf16(b, value, almost_half); });
  const Reg selector = b.copy(File::sgpr, kHighHalves);
  for (int pair = 0; pair < packed.count; ++pair) {
    b.emit(Op::v_perm_b32, {packed[pair], rounded[2 * pair + 1], rounded[2 * pair], selector});
  }
}

void narrow_pair(Builder& b, Reg packed, Reg pair, DataType type) {
  if (b.target().has_packing_conversions) {
    b.emit(type == DataType::bf16 ? Op::v_cvt_pk_bf16_f32 : Op::v_cvt_pk_f16_f32, {packed, pair[0], pair[1]});
  } else {
    b.emit(Op::v_pack_b32_f16, {packed, b(Op::v_cvt_f16_f32, {pair[0]}), b(Op::v_cvt_f16_f32, {pair[1]})});
  }
}

void narrow_to_i8(Builder& b, Reg packed, Reg values) {
  constexpr unsigned kLowBytes = 0x0400;
  const Reg lowest = b.copy(File::vgpr, -128);
  const Reg highest = b.copy(File::sgpr, 127);
  const auto byte = [&](int index) {
    return b(Op::v_med3_i32, {b(Op::v_cvt_i32_f32, {b(Op::v_rndne_f32, {values[index]})}), lowest, highest});
  };
  const auto pair = [&](int first) {
    const Reg low = byte(first);
    return b(Op::v_perm_b32, {byte(first + 1), low, kLowBytes});
  };
  for (int word = 0; word < packed.count; ++word)
    b.emit(Op::v_perm_b32, {packed[word], pair(4 * word + 2), pair(4 * word), kLowHalves});
}

void narrow_to_fp8(Builder& b, Reg packed, Reg values, DataType type) {
  const Reg largest = b.copy(File::vgpr, static_cast<float>(finite_range(type).highest));
  const std::vector<Reg> clamped =
      unless_nan(b, values, -1, [&](Reg value) { return b(Op::v_med3_f32, {value, -Operand(largest), largest}); });
  const auto pair = [&](int first) {
    const Reg half = b.copy(File::vgpr, 0);
    b.emit(is_e4m3(type) ? Op::v_cvt_pk_fp8_f32 : Op::v_cvt_pk_bf8_f32, {half, clamped[first], clamped[first + 1]});
    return half;
  };
  for (int word = 0; word < packed.count; ++word) {
    b.emit(Op::v_perm_b32, {packed[word], pair(4 * word + 2), pair(4 * word), kLowHalves});
  }
}

struct RealOps {
  Op add, multiply, fused;
};

RealOps real_ops(DataType type) {
  if (part_type(type) == DataType::f64) return {Op::v_add_f64, Op::v_mul_f64, Op::v_fma_f64};
  return {Op::v_add_f32, Op::v_mul_f32, Op::v_fma_f32};
}

Reg real(Reg value) { return value.slice(0, value.count / 2); }
Reg imaginary(Reg value) { return value.slice(value.count / 2, value.count / 2); }

}  // namespace

void widen(Builder& b, Reg to, Reg packed, int index, DataType type) {
  const int offset = index * size_of(type);
  const Reg word = packed.slice(offset / 4, registers_of(type));
  const int shift = offset % 4 * 8;
  if (size_of(type) >= 4) return b.move(to, word);
  if (type == DataType::bf16) {
    b.emit(shift == 0 ? Op::v_lshlrev_b32 : Op::v_and_b32, {to, shift == 0 ? 16U : 0xffff0000U, word});
    return;
  }
  if (type == DataType::i8) {
    b.emit(Op::v_cvt_f32_i32, {to, b(Op::v_bfe_i32, {word, shift, 8})});
    return;
  }
  const Op convert = type == DataType::f16 ? Op::v_cvt_f32_f16 : is_e4m3(type) ? Op::v_cvt_f32_fp8 : Op::v_cvt_f32_bf8;
  if (is_fp8(type) && b.target().has_byte_selection) {
    // gfx942 has an erratum in the form that selects no byte.
    b.emit(convert, {to, word}).text = fmt::format("src0_sel:BYTE_{}", offset % 4);
    return;
  }
  b.emit(convert, {to, shift == 0 ? word : b(Op::v_lshrrev_b32, {shift, word})});
}

Reg narrow(Builder& b, Reg values, DataType type) {
  if (size_of(type) >= 4) return values;
  const Reg packed = b.vgpr(values.count * size_of(type) / 4);
  if (type == DataType::bf16 && !b.target().has_packing_conversions) {
    narrow_to_bf16(b, packed, values);
  } else if (size_of(type) == 2) {
    for (int pair = 0; pair < packed.count; ++pair) narrow_pair(b, packed[pair], values.slice(2 * pair, 2), type);
  } else if (type == DataType::i8) {
    narrow_to_i8(b, packed, values);
  } else {
    narrow_to_fp8(b, packed, values, type);
  }
  return packed;
}

void narrow_weights(Builder& b, Reg packed, Reg pair, DataType type) {
  if (type == DataType::f16 || b.target().has_packing_conversions) return narrow_pair(b, packed, pair, type);
  const Reg almost_half = b.constant(kAlmostHalf);
  const Reg low = rounded_to_bf16(b, pair[0], almost_half);
  b.emit(Op::v_perm_b32, {packed, rounded_to_bf16(b, pair[1], almost_half), low, b.constant(kHighHalves)});
}

void add(Builder& b, DataType type, Reg to, Reg left, Reg right) {
  if (is_complex(type)) {
    b.emit(real_ops(type).add, {real(to), real(left), real(right)});
    b.emit(real_ops(type).add, {imaginary(to), imaginary(left), imaginary(right)});
  } else {
    b.emit(is_integer(type) ? Op::v_add_u32 : real_ops(type).add, {to, left, right});
  }
}

void add_all(Builder& b, DataType type, Reg totals, Reg terms) {
  const int size = registers_of(type);
  for (int first = 0; first < totals.count; first += size)
    add(b, type, totals.slice(first, size), totals.slice(first, size), terms.slice(first, size));
}

void multiply(Builder& b, DataType type, Reg to, Reg factor, Reg other_factor) {
  const RealOps ops = real_ops(type);
  if (!is_complex(type)) {
    b.emit(is_integer(type) ? Op::v_mul_lo_u32 : ops.multiply, {to, factor, other_factor});
    return;
  }
  const Reg both_imaginary = b(ops.multiply, {imaginary(factor), imaginary(other_factor)});
  const Reg mixed = b(ops.multiply, {imaginary(factor), real(other_factor)});
  const Reg both_real = b(ops.fused, {real(factor), real(other_factor), -Operand(both_imaginary)});
  b.emit(ops.fused, {imaginary(to), real(factor), imaginary(other_factor), mixed});
  b.move(real(to), both_real);
}

void multiply_add(Builder& b, DataType type, Reg sum, Reg factor, Reg other_factor) {
  if (!is_complex(type) && !is_integer(type)) {
    b.emit(real_ops(type).fused, {sum, factor, other_factor, sum});
    return;
  }
  const Reg product = b.vgpr(sum.count);
  multiply(b, type, product, factor, other_factor);
  add(b, type, sum, sum, product);
}

Reg magnitude_bits(Builder& b, DataType type, Reg value) {
  if (is_integer(type)) return value;
  const int part = registers_of(part_type(type));
  Reg bits;
  for (int index = 0; index < value.count; ++index) {
    const Reg word = index % part == part - 1 ? b(Op::s_and_b32, {value[index], ~kSignBit}) : value[index];
    bits = index == 0 ? word : b(Op::s_or_b32, {bits, word});
  }
  return bits;
}

}  // namespace gemmsmith::amdgpu
