#include "generator/amdgpu/reorder_codec.hpp"

#include "logic/reorder/kernels.hpp"

namespace gemmsmith::amdgpu {
namespace {

// Of a double's high word.
constexpr int kExponentShift = 20;
constexpr int kExponentBits = 11;
constexpr int kExponentBias = 1023;

Condition has_coding(const LoadedStruct& format, NumberCoding coding) {
  return equal(format.word(offsetof(ReorderFormat, coding)), static_cast<int>(coding));
}

}  // namespace

LoadedStruct::LoadedStruct(Builder& b, Reg address, std::size_t offset, std::size_t bytes)
    : words_(b.sgpr(static_cast<int>(bytes / 4))) {
  for (int first = 0; first < words_.count;) {
    const auto count = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(words_.count - first, 4))));
    b.memory(Op::s_load, {words_.slice(first, count), address}, 4 * count, static_cast<int>(offset) + 4 * first);
    first += count;
  }
}

ReorderCodec::ReorderCodec(Builder& b, std::size_t offset)
    : b_(b), format_(b, b.argument_address(), offset, sizeof(ReorderFormat)) {}

Condition ReorderCodec::is_complex() const { return equal(format_.word(offsetof(ReorderFormat, parts)), 2); }

void ReorderCodec::for_part_bytes(const std::function<void(int)>& body) const {
  for (const int bytes : {1, 2, 4, 8}) {
    b_.when(equal(format_.word(offsetof(ReorderFormat, part_bytes)), bytes), [&] { body(bytes); });
  }
}

Reg ReorderCodec::decode(Reg bits) const {
  const Reg number = b_.copy(File::vgpr, bits);
  b_.when(has_coding(format_, NumberCoding::narrow_float), [&] { b_.move(number, decode_narrow_float(bits[0])); });
  b_.when(has_coding(format_, NumberCoding::integer), [&] { b_.move(number, decode_integer(bits)); });
  return number;
}

Reg ReorderCodec::encode(Reg number) const {
  const Reg bits = b_.copy(File::vgpr, number);
  b_.when(
      has_coding(format_, NumberCoding::f64), [] {},
      [&] {
        const Reg raised = b_(Op::v_max_f64, {number, format_.pair(offsetof(ReorderFormat, lowest))});
        const Reg clamped = b_(Op::v_min_f64, {raised, format_.pair(offsetof(ReorderFormat, highest))});
        b_.when(
            has_coding(format_, NumberCoding::integer), [&] { b_.move(bits, round_to_integer(clamped)); },
            [&] { b_.move(bits[0], round_to_code(clamped)); });
        const Reg is_nan = b_(Op::v_cmp_u_f64, {number, number});
        b_.emit(Op::v_cndmask_b32, {bits[0], bits[0], format_.word(offsetof(ReorderFormat, nan_code)), is_nan});
        b_.emit(Op::v_cndmask_b32, {bits[1], bits[1], 0, is_nan});
      });
  return bits;
}

Reg ReorderCodec::decode_narrow_float(Reg code) const {
  const auto field = [&](std::size_t offset) { return format_.word(offset); };
  const Reg magnitude = b_(Op::v_and_b32, {field(offsetof(ReorderFormat, magnitude_mask)), code});
  const Reg lifted = zero_extended(b_(Op::v_add_u32, {field(offsetof(ReorderFormat, lift)), magnitude}));
  const Reg moved = b_(Op::v_lshlrev_b64, {field(offsetof(ReorderFormat, shift)), lifted});
  const Reg number = b_(Op::v_mul_f64, {moved, format_.pair(offsetof(ReorderFormat, rescale))});

  const Reg high = number[1];
  const auto replace_high = [&](Operand word, Reg mask) { b_.emit(Op::v_cndmask_b32, {high, high, word, mask}); };
  replace_high(kNanHighWord, b_(Op::v_cmp_lt_u32, {field(offsetof(ReorderFormat, largest_code)), magnitude}));
  replace_high(kNanHighWord, b_(Op::v_cmp_eq_u32, {field(offsetof(ReorderFormat, nan_code)), code}));
  replace_high(kInfinityHighWord, b_(Op::v_cmp_eq_u32, {field(offsetof(ReorderFormat, infinity_code)), magnitude}));
  replace_high(b_(Op::v_or_b32, {kSignHighWord, high}), b_(Op::v_cmp_lt_u32, {magnitude, code}));
  return number;
}

Reg ReorderCodec::decode_integer(Reg bits) const {
  const Reg shift = format_.word(offsetof(ReorderFormat, shift));
  const Reg wide = b_(Op::v_ashrrev_i64, {shift, b_(Op::v_lshlrev_b64, {shift, bits})});
  return b_(Op::v_fma_f64, {b_(Op::v_cvt_f64_i32, {wide[1]}), power_of_two(32), b_(Op::v_cvt_f64_u32, {wide[0]})});
}

/// Adding a power of two whose last place is the format's rounds, and leaves the significand in the low bits.
Reg ReorderCodec::round_to_code(Reg number) const {
  const auto field = [&](std::size_t offset) { return format_.word(offset); };
  const Reg least = field(offsetof(ReorderFormat, min_exponent_field));
  const Reg exponent = b_(Op::v_max_u32, {least, b_(Op::v_bfe_u32, {number[1], kExponentShift, kExponentBits})});
  const Reg rounder = b_.vgpr(2);
  b_.move(rounder[0], 0);
  b_.emit(Op::v_lshlrev_b32,
          {rounder[1], kExponentShift, b_(Op::v_add_u32, {field(offsetof(ReorderFormat, shift)), exponent})});
  // With the number's sign, so that it is the magnitude that grows.
  b_.emit(Op::v_bfi_b32, {rounder[1], kSignHighWord, number[1], rounder[1]});
  const Reg significand = b_(Op::v_add_f64, {number, rounder})[0];

  const Reg steps = b_(Op::v_sub_u32, {exponent, least});
  const Reg lifted =
      b_(Op::v_add_u32, {significand, b_(Op::v_lshlrev_b32, {field(offsetof(ReorderFormat, mantissa_bits)), steps})});
  const Reg sign =
      b_(Op::v_cndmask_b32, {0, field(offsetof(ReorderFormat, sign_bit)), b_(Op::v_cmp_lt_i32, {number[1], 0})});
  const Reg code = b_(Op::v_or_b32, {sign, b_(Op::v_sub_u32, {lifted, field(offsetof(ReorderFormat, lift))})});
  // Only -0 can have come out as a NaN's code, in a type that has no -0.
  return b_(Op::v_cndmask_b32, {code, 0, b_(Op::v_cmp_eq_u32, {field(offsetof(ReorderFormat, nan_code)), code})});
}

/// Both conversions saturate, so 2^63 becomes the largest integer.
Reg ReorderCodec::round_to_integer(Reg number) const {
  const Reg whole = b_(Op::v_rndne_f64, {number});
  const Reg bits = b_.vgpr(2);
  b_.emit(Op::v_cvt_i32_f64, {bits[1], b_(Op::v_floor_f64, {b_(Op::v_mul_f64, {whole, power_of_two(-32)})})});
  const Operand high = b_(Op::v_cvt_f64_i32, {bits[1]});
  b_.emit(Op::v_cvt_u32_f64, {bits[0], b_(Op::v_fma_f64, {-high, power_of_two(32), whole})});
  return bits;
}

Reg ReorderCodec::zero_extended(Reg word) const {
  const Reg pair = b_.vgpr(2);
  b_.move(pair[0], word);
  b_.move(pair[1], 0);
  return pair;
}

Reg ReorderCodec::power_of_two(int exponent) const {
  const Reg pair = b_.sgpr(2);
  b_.move(pair[0], 0);
  b_.move(pair[1], (exponent + kExponentBias) << kExponentShift);
  return pair;
}

}  // namespace gemmsmith::amdgpu
