// What each integer and bitwise vector instruction does to one lane.

#include "emulator/isa/vector_opcode.hpp"

namespace gemmsmith::emu {
namespace {

using enum VectorOpcode::Trait;
using Shorts = Pair<u16>;

u32 u24(u32 value) { return value & 0xffffff; }
u32 i24(u32 value) { return sign_extended(value, 24); }
u32 low_bits(u32 count) { return (1U << (count & 31)) - 1; }
u16 narrow(u32 value) { return static_cast<u16>(value); }

Flagged<u32> add(u32 a, u32 b, bool carry) { return {a + b + u32{carry}, (a + b < a) || (carry && a + b == ~0U)}; }
Flagged<u64> add(u64 a, u64 b) { return {a + b, ((a & b) | ((a | b) & ~(a + b))) >> 63 != 0}; }
Flagged<u32> subtract(u32 a, u32 b, bool borrow) { return {a - b - u32{borrow}, a < b || (borrow && a == b)}; }

template <typename T>
T median(T a, T b, T c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

u32 extract_signed(i32 value, u32 offset, u32 count) {
  const auto bits = static_cast<int>(count & 31);
  return bits == 0 ? 0 : sign_extended(static_cast<u32>(value >> (offset & 31)), bits);
}

/// One byte of v_perm_b32. Selectors 0 to 7 pick a byte, 8 to 11 a sign, 12 gives zeros and the rest ones.
[[gnu::always_inline]] inline u32 select_byte(u32 high, u32 low, u32 selector) {
  const u32 byte = selector < 8 ? selector : 2 * (selector & 3) + 1;
  const u32 picked = ((byte & 4) != 0 ? high : low) >> (8 * (byte & 3)) & 0xff;
  const u32 sign = (picked >> 7) * 0xff;
  return ((selector < 8 ? picked : sign) & (selector < 12 ? 0xff : 0)) | (selector > 12 ? 0xff : 0);
}

[[gnu::always_inline]] inline u32 permute(u32 high, u32 low, u32 selectors) {
  const auto byte = [&](int shift) { return select_byte(high, low, selectors >> shift & 0xff) << shift; };
  return byte(0) | byte(8) | byte(16) | byte(24);
}

u32 funnel(u32 high, u32 low, u32 shift) { return low >> shift | high << 1 << (31 - shift); }

[[gnu::always_inline]] inline u32 apply_truth_table(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
#pragma GCC unroll 8
  for (u32 row = 0; row < 8; ++row) {
    const u32 matching = ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    result |= matching & -(table >> row & 1);
  }
  return result;
}

/// Bit 0 of `signs` says that the bytes of `a` are signed, and bit 1 those of `b`.
[[gnu::always_inline]] inline u32 dot4(u32 a, u32 b, u32 sum, u32 signs) {
  const u32 a_sign = (signs & 1) << 7;
  const u32 b_sign = (signs & 2) << 6;
  const auto term = [&](int shift) {
    return (((a >> shift & 0xff) ^ a_sign) - a_sign) * (((b >> shift & 0xff) ^ b_sign) - b_sign);
  };
  return sum + term(0) + term(8) + term(16) + term(24);
}

constexpr auto kSignedDot4 = [](u32 a, u32 b, u32 c) { return dot4(a, b, c, 3); };

template <typename T>
constexpr auto kCompare = [](T a, T b, u32 accepted) { return compare(a, b, accepted); };

// clang-format off
constexpr VectorOpcode kIntegerOpcodes[] = {
  op("v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", [](u32 a) { return a; }),
  op("v_mov_b64", [](u64 a) { return a; }),
  op("v_mov_b16", [](u16 a) { return a; }),
  op("v_cndmask_b32", [](float a, float b, bool second) { return second ? b : a; }, kSelectsBits),
  op("v_cndmask_b16", [](u16 a, u16 b, bool second) { return second ? b : a; }),

  op("v_add_u32 v_add_nc_u32 v_add_i32 v_add_nc_i32", [](u32 a, u32 b) { return a + b; }),
  op("v_sub_u32 v_sub_nc_u32 v_sub_i32 v_sub_nc_i32", [](u32 a, u32 b) { return a - b; }),
  op("v_subrev_u32 v_subrev_nc_u32", [](u32 a, u32 b) { return b - a; }),
  op("v_add_u32.clamp v_add_nc_u32.clamp", [](u32 a, u32 b) { return a + std::min(b, ~a); }),
  op("v_sub_u32.clamp v_sub_nc_u32.clamp", [](u32 a, u32 b) { return a - std::min(a, b); }),
  op("v_subrev_u32.clamp v_subrev_nc_u32.clamp", [](u32 a, u32 b) { return b - std::min(a, b); }),
  op("v_add_co_u32", [](u32 a, u32 b) { return add(a, b, false); }),
  op("v_sub_co_u32", [](u32 a, u32 b) { return subtract(a, b, false); }),
  op("v_subrev_co_u32", [](u32 a, u32 b) { return subtract(b, a, false); }),
  op("v_addc_co_u32 v_add_co_ci_u32", [](u32 a, u32 b, bool carry) { return add(a, b, carry); }),
  op("v_subb_co_u32 v_sub_co_ci_u32", [](u32 a, u32 b, bool borrow) { return subtract(a, b, borrow); }),
  op("v_subbrev_co_u32 v_subrev_co_ci_u32", [](u32 a, u32 b, bool borrow) { return subtract(b, a, borrow); }),
  op("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; }),
  op("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; }),
  op("v_lshl_add_u32", [](u32 a, u32 b, u32 c) { return (a << (b & 31)) + c; }),
  op("v_add_lshl_u32", [](u32 a, u32 b, u32 c) { return (a + b) << (c & 31); }),
  op("v_lshl_add_u64", [](u64 a, u32 b, u64 c) { return (a << ((b & 7) > 4 ? 0 : b & 7)) + c; }),

  op("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; }),
  op("v_mul_hi_u32", [](u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }),
  op("v_mul_hi_i32", [](i32 a, i32 b) { return static_cast<u32>(i64{a} * b >> 32); }),
  op("v_mul_u32_u24", [](u32 a, u32 b) { return u24(a) * u24(b); }),
  op("v_mul_i32_i24", [](u32 a, u32 b) { return i24(a) * i24(b); }),
  op("v_mul_hi_u32_u24", [](u32 a, u32 b) { return static_cast<u32>(u64{u24(a)} * u24(b) >> 32); }),
  op("v_mul_hi_i32_i24", [](u32 a, u32 b) { return static_cast<u32>(i64{static_cast<i32>(i24(a))} * static_cast<i32>(i24(b)) >> 32); }),
  op("v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return u24(a) * u24(b) + c; }),
  op("v_mad_i32_i24", [](u32 a, u32 b, u32 c) { return i24(a) * i24(b) + c; }),
  op("v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32{a} * b + c; }),
  op("v_mad_i32_i16", [](i16 a, i16 b, u32 c) { return static_cast<u32>(a * b) + c; }),
  op("v_mad_u64_u32 v_mad_co_u64_u32", [](u32 a, u32 b, u64 c) { return add(u64{a} * b, c); }),
  op("v_mad_i64_i32 v_mad_co_i64_i32", [](i32 a, i32 b, i64 c) {
    const __int128_t sum = __int128_t{i64{a} * b} + c;
    return Flagged<u64>{static_cast<u64>(sum), sum < 0};
  }),
  op("v_dot4_i32_i8", kSignedDot4, kDot),
  op("v_dot4c_i32_i8", kSignedDot4, kDot | kAccumulates),
  op("v_dot4_u32_u8", [](u32 a, u32 b, u32 c) { return dot4(a, b, c, 0); }, kDot),
  op("v_dot4_i32_iu8", [](u32 a, u32 b, u32 c, u32 signs) { return dot4(a, b, c, signs); }, kDot | kSigns),

  op("v_min_u32", [](u32 a, u32 b) { return std::min(a, b); }),
  op("v_max_u32", [](u32 a, u32 b) { return std::max(a, b); }),
  op("v_min_i32", [](i32 a, i32 b) { return std::min(a, b); }),
  op("v_max_i32", [](i32 a, i32 b) { return std::max(a, b); }),
  op("v_min3_u32", [](u32 a, u32 b, u32 c) { return std::min(std::min(a, b), c); }),
  op("v_max3_u32", [](u32 a, u32 b, u32 c) { return std::max(std::max(a, b), c); }),
  op("v_min3_i32", [](i32 a, i32 b, i32 c) { return std::min(std::min(a, b), c); }),
  op("v_max3_i32", [](i32 a, i32 b, i32 c) { return std::max(std::max(a, b), c); }),
  op("v_med3_u32", [](u32 a, u32 b, u32 c) { return median(a, b, c); }),
  op("v_med3_i32", [](i32 a, i32 b, i32 c) { return median(a, b, c); }),
  op("v_minmax_u32", [](u32 a, u32 b, u32 c) { return std::max(std::min(a, b), c); }),
  op("v_maxmin_u32", [](u32 a, u32 b, u32 c) { return std::min(std::max(a, b), c); }),
  op("v_minmax_i32", [](i32 a, i32 b, i32 c) { return std::max(std::min(a, b), c); }),
  op("v_maxmin_i32", [](i32 a, i32 b, i32 c) { return std::min(std::max(a, b), c); }),

  op("v_and_b32", [](u32 a, u32 b) { return a & b; }),
  op("v_or_b32", [](u32 a, u32 b) { return a | b; }),
  op("v_xor_b32", [](u32 a, u32 b) { return a ^ b; }),
  op("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); }),
  op("v_not_b32", [](u32 a) { return ~a; }),
  op("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; }),
  op("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; }),
  op("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; }),
  op("v_bitop3_b32", [](u32 a, u32 b, u32 c, u32 table) { return apply_truth_table(a, b, c, table); }, kTruthTable),
  op("v_bitop3_b16", [](u16 a, u16 b, u16 c, u32 table) { return narrow(apply_truth_table(a, b, c, table)); },
     kTruthTable | kKeepsOtherHalf),
  op("v_lshl_or_b32", [](u32 a, u32 b, u32 c) { return a << (b & 31) | c; }),
  op("v_lshlrev_b32", [](u32 a, u32 b) { return b << (a & 31); }),
  op("v_lshrrev_b32", [](u32 a, u32 b) { return b >> (a & 31); }),
  op("v_ashrrev_i32", [](u32 a, i32 b) { return b >> (a & 31); }),
  op("v_lshlrev_b64", [](u32 a, u64 b) { return b << (a & 63); }),
  op("v_lshrrev_b64", [](u32 a, u64 b) { return b >> (a & 63); }),
  op("v_ashrrev_i64", [](u32 a, i64 b) { return b >> (a & 63); }),
  op("v_bfe_u32", [](u32 a, u32 b, u32 c) { return a >> (b & 31) & low_bits(c); }),
  op("v_bfe_i32", [](i32 a, u32 b, u32 c) { return extract_signed(a, b, c); }),
  op("v_bfi_b32", [](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); }),
  op("v_bfm_b32", [](u32 a, u32 b) { return low_bits(a) << (b & 31); }),
  op("v_bfrev_b32", [](u32 a) { return reverse_bits(a); }),
  op("v_perm_b32", [](u32 a, u32 b, u32 c) { return permute(a, b, c); }),
  op("v_alignbit_b32", [](u32 a, u32 b, u32 c) { return funnel(a, b, c & 31); }),
  op("v_alignbyte_b32", [](u32 a, u32 b, u32 c) { return funnel(a, b, 8 * (c & 3)); }),
  op("v_bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; }),
  op("v_ffbh_u32 v_clz_i32_u32", [](u32 a) { return a == 0 ? -1 : std::countl_zero(a); }),
  op("v_ffbl_b32 v_ctz_i32_b32", [](u32 a) { return a == 0 ? -1 : std::countr_zero(a); }),
  op("v_mbcnt_lo_u32_b32", [](u32 a, u32 b, LaneId id) { return std::popcount(id.value < 32 ? a & low_bits(id.value) : a) + b; }),
  op("v_mbcnt_hi_u32_b32", [](u32 a, u32 b, LaneId id) { return std::popcount(id.value < 32 ? 0 : a & low_bits(id.value)) + b; }),

  op("v_add_u16 v_add_nc_u16", [](u16 a, u16 b) { return narrow(a + b); }),
  op("v_sub_u16 v_sub_nc_u16", [](u16 a, u16 b) { return narrow(a - b); }),
  op("v_subrev_u16", [](u16 a, u16 b) { return narrow(b - a); }),
  op("v_mul_lo_u16", [](u16 a, u16 b) { return narrow(u32{a} * b); }),
  op("v_mad_legacy_u16", [](u16 a, u16 b, u16 c) { return narrow(u32{a} * b + c); }),
  op("v_mad_u16 v_mad_i16", [](u16 a, u16 b, u16 c) { return narrow(u32{a} * b + c); }, kKeepsOtherHalf),
  op("v_min_u16", [](u16 a, u16 b) { return std::min(a, b); }),
  op("v_max_u16", [](u16 a, u16 b) { return std::max(a, b); }),
  op("v_and_b16", [](u16 a, u16 b) { return narrow(a & b); }),
  op("v_or_b16", [](u16 a, u16 b) { return narrow(a | b); }),
  op("v_xor_b16", [](u16 a, u16 b) { return narrow(a ^ b); }),
  op("v_lshlrev_b16", [](u16 a, u16 b) { return narrow(b << (a & 15)); }),
  op("v_lshrrev_b16", [](u16 a, u16 b) { return narrow(b >> (a & 15)); }),
  op("v_ashrrev_i16", [](u16 a, i16 b) { return narrow(b >> (a & 15)); }),
  op("v_pk_add_u16 v_pk_add_i16", [](Shorts a, Shorts b) { return Shorts{narrow(a.first + b.first), narrow(a.second + b.second)}; }),
  op("v_pk_lshlrev_b16", [](Shorts a, Shorts b) { return Shorts{narrow(b.first << (a.first & 15)), narrow(b.second << (a.second & 15))}; }),
  op("v_pk_lshrrev_b16", [](Shorts a, Shorts b) { return Shorts{narrow(b.first >> (a.first & 15)), narrow(b.second >> (a.second & 15))}; }),

  op("v_cmp_u16", kCompare<u16>),
  op("v_cmp_i16", kCompare<i16>),
  op("v_cmp_u32", kCompare<u32>),
  op("v_cmp_i32", kCompare<i32>),
  op("v_cmp_u64", kCompare<u64>),
  op("v_cmp_i64", kCompare<i64>),
};
// clang-format on

}  // namespace

std::span<const VectorOpcode> integer_opcodes() { return kIntegerOpcodes; }

}  // namespace gemmsmith::emu
