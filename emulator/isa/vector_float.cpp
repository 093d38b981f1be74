// What each floating-point vector instruction does to one lane. Reciprocals and the like are correctly rounded here,
// where hardware may be one unit off.

#include <cmath>

#include "emulator/isa/vector_opcode.hpp"

namespace gemmsmith::emu {
namespace {

using enum VectorOpcode::Trait;
using Floats = Pair<float>;
using Halves = Pair<Half>;

float median(float a, float b, float c) {
  if (std::isunordered(a, b) || std::isnan(c)) return smaller(smaller(a, b), c);
  return larger(smaller(a, b), smaller(larger(a, b), c));
}

/// v_cmp_class: bits 0 and 1 of `classes` are the NaNs, and the rest run from minus to plus infinity.
template <typename T>
bool is_in_class(T value, T smallest_normal, u32 classes) {
  if (std::isnan(value)) return (classes & 3) != 0;
  const T size = std::fabs(value);
  const int rank = std::isinf(size) ? 3 : size >= smallest_normal ? 2 : size > 0 ? 1 : 0;
  return (classes >> (std::signbit(value) ? 5 - rank : 6 + rank) & 1) != 0;
}

/// The transcendental unit has no denormals, whatever the mode.
float flushed(float value) { return as_float(flush_f32_denormal(as_bits(value))); }

Half fused(Half a, Half b, Half c) { return {std::fma(a.value, b.value, c.value)}; }
float dot2(Floats a, Floats b, float sum) { return std::fma(a.first, b.first, std::fma(a.second, b.second, sum)); }

constexpr auto kFma32 = [](float a, float b, float c) { return std::fma(a, b, c); };
constexpr auto kFma64 = [](double a, double b, double c) { return std::fma(a, b, c); };
constexpr auto kFma16 = [](Half a, Half b, Half c) { return fused(a, b, c); };
constexpr auto kMad32 = [](float a, float b, float c) {
  return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
};
constexpr auto kFmaToHalf = [](float a, float b, float c) { return Half{std::fma(a, b, c)}; };
constexpr auto kPackedFma16 = [](Halves a, Halves b, Halves c) {
  return Halves{fused(a.first, b.first, c.first), fused(a.second, b.second, c.second)};
};
constexpr auto kDotHalves = [](Halves a, Halves b, float c) {
  return dot2({a.first.value, a.second.value}, {b.first.value, b.second.value}, c);
};
constexpr auto kDotBrains = [](BrainPair a, BrainPair b, float c) { return dot2(a, b, c); };

template <Element kFormat>
constexpr auto kFromFp8 = [](u32 a) { return fp8_values(kFormat)[a & 0xff]; };
template <Element kFormat>
constexpr auto kFromFp8Pair = [](u16 a) { return Floats{fp8_values(kFormat)[a & 0xff], fp8_values(kFormat)[a >> 8]}; };
template <Element kFormat>
constexpr auto kToFp8Pair =
    [](float a, float b) { return static_cast<u16>(to_fp8(kFormat, a) | to_fp8(kFormat, b) << 8); };

// clang-format off
constexpr VectorOpcode kFloatOpcodes[] = {
  op("v_add_f32", [](float a, float b) { return a + b; }),
  op("v_sub_f32", [](float a, float b) { return a - b; }),
  op("v_subrev_f32", [](float a, float b) { return b - a; }),
  op("v_mul_f32", [](float a, float b) { return a * b; }),
  op("v_fma_f32 v_fmaak_f32 v_fmamk_f32", kFma32),
  op("v_fmac_f32", kFma32, kAccumulates),
  op("v_mad_f32 v_madak_f32 v_madmk_f32", kMad32),
  op("v_mac_f32", kMad32, kAccumulates),
  op("v_min_f32 v_min_num_f32", [](float a, float b) { return smaller(a, b); }),
  op("v_max_f32 v_max_num_f32", [](float a, float b) { return larger(a, b); }),
  op("v_min3_f32 v_min3_num_f32", [](float a, float b, float c) { return smaller(smaller(a, b), c); }),
  op("v_max3_f32 v_max3_num_f32", [](float a, float b, float c) { return larger(larger(a, b), c); }),
  op("v_med3_f32 v_med3_num_f32", [](float a, float b, float c) { return median(a, b, c); }),
  op("v_minmax_f32 v_minmax_num_f32", [](float a, float b, float c) { return larger(smaller(a, b), c); }),
  op("v_maxmin_f32 v_maxmin_num_f32", [](float a, float b, float c) { return smaller(larger(a, b), c); }),
  op("v_trunc_f32", [](float a) { return std::trunc(a); }),
  op("v_floor_f32", [](float a) { return std::floor(a); }),
  op("v_ceil_f32", [](float a) { return std::ceil(a); }),
  op("v_rndne_f32", [](float a) { return std::nearbyint(a); }),
  op("v_ldexp_f32", [](float a, i32 b) { return std::ldexp(a, b); }),
  op("v_rcp_f32 v_rcp_iflag_f32 v_s_rcp_f32", [](float a) { return flushed(1 / flushed(a)); }, kTranscendental),
  op("v_sqrt_f32 v_s_sqrt_f32", [](float a) { return std::sqrt(flushed(a)); }, kTranscendental),
  op("v_rsq_f32 v_s_rsq_f32", [](float a) { return 1 / std::sqrt(flushed(a)); }, kTranscendental),
  op("v_exp_f32 v_s_exp_f32", [](float a) { return flushed(std::exp2(a)); }, kTranscendental),
  op("v_log_f32 v_s_log_f32", [](float a) { return std::log2(flushed(a)); }, kTranscendental),

  op("v_add_f64", [](double a, double b) { return a + b; }),
  op("v_mul_f64", [](double a, double b) { return a * b; }),
  op("v_fma_f64", kFma64),
  op("v_fmac_f64", kFma64, kAccumulates),
  op("v_min_f64 v_min_num_f64", [](double a, double b) { return smaller(a, b); }),
  op("v_max_f64 v_max_num_f64", [](double a, double b) { return larger(a, b); }),
  op("v_trunc_f64", [](double a) { return std::trunc(a); }),
  op("v_floor_f64", [](double a) { return std::floor(a); }),
  op("v_rndne_f64", [](double a) { return std::nearbyint(a); }),
  op("v_ldexp_f64", [](double a, i32 b) { return std::ldexp(a, b); }),
  op("v_rcp_f64", [](double a) { return 1 / a; }, kTranscendental),

  // Together, these and a Newton iteration give a correctly rounded quotient. The scaling only keeps that iteration in
  // range, so it is left out, and the last step divides.
  op("v_div_scale_f32", [](float a, float, float) { return Flagged<float>{a, false}; }),
  op("v_div_scale_f64", [](double a, double, double) { return Flagged<double>{a, false}; }),
  op("v_div_fmas_f32", [](float a, float b, float c, bool) { return std::fma(a, b, c); }),
  op("v_div_fmas_f64", [](double a, double b, double c, bool) { return std::fma(a, b, c); }),
  op("v_div_fixup_f32", [](float, float divisor, float dividend) { return dividend / divisor; }),
  op("v_div_fixup_f64", [](double, double divisor, double dividend) { return dividend / divisor; }),

  op("v_add_f16", [](Half a, Half b) { return Half{a.value + b.value}; }),
  op("v_sub_f16", [](Half a, Half b) { return Half{a.value - b.value}; }),
  op("v_mul_f16", [](Half a, Half b) { return Half{a.value * b.value}; }),
  op("v_fma_f16", kFma16, kKeepsOtherHalf),
  op("v_fmac_f16", kFma16, kAccumulates),
  op("v_min_f16 v_min_num_f16", [](Half a, Half b) { return Half{smaller(a.value, b.value)}; }),
  op("v_max_f16 v_max_num_f16", [](Half a, Half b) { return Half{larger(a.value, b.value)}; }),
  op("v_fma_mix_f32", kFma32, kMixed),
  op("v_fma_mixlo_f16", kFmaToHalf, kMixed | kKeepsOtherHalf),
  op("v_fma_mixhi_f16", kFmaToHalf, kMixed | kKeepsOtherHalf | kWritesHigh),

  op("v_pk_add_f16", [](Halves a, Halves b) { return Halves{{a.first.value + b.first.value}, {a.second.value + b.second.value}}; }),
  op("v_pk_mul_f16", [](Halves a, Halves b) { return Halves{{a.first.value * b.first.value}, {a.second.value * b.second.value}}; }),
  op("v_pk_fma_f16", kPackedFma16),
  op("v_pk_fmac_f16", kPackedFma16, kAccumulates),
  op("v_pk_add_f32", [](Floats a, Floats b) { return Floats{a.first + b.first, a.second + b.second}; }),
  op("v_pk_mul_f32", [](Floats a, Floats b) { return Floats{a.first * b.first, a.second * b.second}; }),
  op("v_pk_fma_f32", [](Floats a, Floats b, Floats c) {
    return Floats{std::fma(a.first, b.first, c.first), std::fma(a.second, b.second, c.second)};
  }),
  op("v_pk_mov_b32", [](Floats a, Floats b) { return Floats{a.first, b.first}; }, kSelectsBits),
  op("v_dot2_f32_f16", kDotHalves, kDot),
  op("v_dot2c_f32_f16 v_dot2acc_f32_f16", kDotHalves, kDot | kAccumulates),
  op("v_dot2_f32_bf16", kDotBrains, kDot),
  op("v_dot2c_f32_bf16 v_dot2acc_f32_bf16", kDotBrains, kDot | kAccumulates),

  op("v_cvt_f32_i32", [](i32 a) { return static_cast<float>(a); }),
  op("v_cvt_f32_u32", [](u32 a) { return static_cast<float>(a); }),
  op("v_cvt_f32_ubyte0", [](u32 a) { return static_cast<float>(a & 0xff); }),
  op("v_cvt_f32_ubyte1", [](u32 a) { return static_cast<float>(a >> 8 & 0xff); }),
  op("v_cvt_f32_ubyte2", [](u32 a) { return static_cast<float>(a >> 16 & 0xff); }),
  op("v_cvt_f32_ubyte3", [](u32 a) { return static_cast<float>(a >> 24); }),
  op("v_cvt_i32_f32", [](float a) { return to_integer<i32>(a); }),
  op("v_cvt_u32_f32", [](float a) { return to_integer<u32>(a); }),
  op("v_cvt_f64_i32", [](i32 a) { return static_cast<double>(a); }),
  op("v_cvt_f64_u32", [](u32 a) { return static_cast<double>(a); }),
  op("v_cvt_i32_f64", [](double a) { return to_integer<i32>(a); }),
  op("v_cvt_u32_f64", [](double a) { return to_integer<u32>(a); }),
  op("v_cvt_f64_f32", [](float a) { return double{a}; }),
  op("v_cvt_f32_f64", [](double a) { return static_cast<float>(a); }),
  op("v_cvt_f32_f16", [](Half a) { return a.value; }),
  op("v_cvt_f16_f32", [](float a) { return Half{a}; }),
  op("v_cvt_f16_i16", [](i16 a) { return Half{static_cast<float>(a)}; }),
  op("v_cvt_f16_u16", [](u16 a) { return Half{static_cast<float>(a)}; }),
  op("v_cvt_f32_bf16", [](u16 a) { return from_bf16(a); }),
  op("v_pack_b32_f16", [](Half a, Half b) { return Halves{a, b}; }),
  op("v_cvt_pk_f16_f32", [](float a, float b) { return to_f16(a) | to_f16(b) << 16; }),
  op("v_cvt_pk_bf16_f32", [](float a, float b) { return to_bf16(a) | to_bf16(b) << 16; }),
  op("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", [](float a, float b) { return to_f16_toward_zero(a) | to_f16_toward_zero(b) << 16; }),

  op("v_cvt_f32_fp8", kFromFp8<Element::e4m3>),
  op("v_cvt_f32_bf8", kFromFp8<Element::e5m2>),
  op("v_cvt_f32_fp8.fnuz", kFromFp8<Element::e4m3_fnuz>),
  op("v_cvt_f32_bf8.fnuz", kFromFp8<Element::e5m2_fnuz>),
  op("v_cvt_pk_f32_fp8", kFromFp8Pair<Element::e4m3>),
  op("v_cvt_pk_f32_bf8", kFromFp8Pair<Element::e5m2>),
  op("v_cvt_pk_f32_fp8.fnuz", kFromFp8Pair<Element::e4m3_fnuz>),
  op("v_cvt_pk_f32_bf8.fnuz", kFromFp8Pair<Element::e5m2_fnuz>),
  op("v_cvt_pk_fp8_f32", kToFp8Pair<Element::e4m3>, kKeepsOtherHalf),
  op("v_cvt_pk_bf8_f32", kToFp8Pair<Element::e5m2>, kKeepsOtherHalf),
  op("v_cvt_pk_fp8_f32.fnuz", kToFp8Pair<Element::e4m3_fnuz>, kKeepsOtherHalf),
  op("v_cvt_pk_bf8_f32.fnuz", kToFp8Pair<Element::e5m2_fnuz>, kKeepsOtherHalf),

  op("v_cmp_f16", [](Half a, Half b, u32 accepted) { return compare(a.value, b.value, accepted); }),
  op("v_cmp_f32", [](float a, float b, u32 accepted) { return compare(a, b, accepted); }),
  op("v_cmp_f64", [](double a, double b, u32 accepted) { return compare(a, b, accepted); }),
  op("v_cmp_class_f16", [](Half a, u32 b) { return is_in_class(a.value, 0x1p-14F, b); }, kSelectsBits),
  op("v_cmp_class_f32", [](float a, u32 b) { return is_in_class(a, 0x1p-126F, b); }, kSelectsBits),
  op("v_cmp_class_f64", [](double a, u32 b) { return is_in_class(a, 0x1p-1022, b); }, kSelectsBits),
};
// clang-format on

}  // namespace

std::span<const VectorOpcode> float_opcodes() { return kFloatOpcodes; }

}  // namespace gemmsmith::emu
