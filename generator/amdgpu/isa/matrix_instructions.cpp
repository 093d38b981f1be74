#include "generator/amdgpu/isa/matrix_instructions.hpp"

namespace gemmsmith::amdgpu {
namespace {

using enum DataType;

constexpr unsigned bit(Family family) { return 1U << static_cast<unsigned>(family); }
constexpr unsigned kOnGcn5 = bit(Family::gcn5), kOnCdna1 = bit(Family::cdna1), kOnCdna2 = bit(Family::cdna2);
constexpr unsigned kOnCdna3 = bit(Family::cdna3), kOnCdna4 = bit(Family::cdna4);
constexpr unsigned kOnRdna1 = bit(Family::rdna1), kOnGfx10 = kOnRdna1 | bit(Family::rdna2);
constexpr unsigned kOnRdna3 = bit(Family::rdna3), kOnRdna4 = bit(Family::rdna4);

// clang-format off
//                            A row   B column  k group  D row      D column  values, row step
constexpr LaneMap kMfma     {{0, 4}, {0, 4},   {4, 2},  {4, 2, 4}, {0, 4},   4, 1};
constexpr LaneMap kMfmaF64  {{0, 4}, {0, 4},   {4, 2},  {4, 2, 1}, {0, 4},   4, 4};
constexpr LaneMap kWmma11   {{0, 4}, {0, 4},   {0, 0},  {4, 1, 1}, {0, 4},   8, 2};
constexpr LaneMap kWmma12   {{0, 4}, {0, 4},   {4, 1},  {4, 1, 8}, {0, 4},   8, 1};
constexpr LaneMap kVector32 {{0, 3}, {3, 2},   {0, 0},  {0, 3, 1}, {3, 2},   1, 1};
constexpr LaneMap kVector64 {{0, 3}, {3, 3},   {0, 0},  {0, 3, 1}, {3, 3},   1, 1};

constexpr std::string_view kScaledMfma = "v_mfma_scale_f32_16x16x128_f8f6f4";
constexpr std::string_view kSigned = "neg_lo:[1,1,0]";

// Only the 16x16 shapes: they allow the most tiles, and on CDNA they are reported to run faster than 32x32.
// For each pair of types, the deepest comes first.
constexpr MatrixInstruction kMatrixInstructions[] = {
    {kOnCdna1, f16,  f16,  &kMfma, 16, 32, Op::matrix, "v_mfma_f32_16x16x16f16", "", 10},
    {kOnCdna1, bf16, bf16, &kMfma,  8, 32, Op::matrix, "v_mfma_f32_16x16x8bf16", "", 10},
    {kOnCdna1, i8,   i8,   &kMfma, 16, 32, Op::matrix, "v_mfma_i32_16x16x16i8",  "", 10},
    {kOnCdna1, f32,  f32,  &kMfma,  4, 32, Op::matrix, "v_mfma_f32_16x16x4f32",  "", 10},

    {kOnCdna2, f16,  f16,  &kMfma,    16, 32, Op::matrix, "v_mfma_f32_16x16x16f16",     "", 11},
    {kOnCdna2, bf16, bf16, &kMfma,    16, 32, Op::matrix, "v_mfma_f32_16x16x16bf16_1k", "", 11},
    {kOnCdna2, i8,   i8,   &kMfma,    16, 32, Op::matrix, "v_mfma_i32_16x16x16i8",      "", 11},
    {kOnCdna2, f32,  f32,  &kMfma,     4, 32, Op::matrix, "v_mfma_f32_16x16x4f32",      "", 11},
    {kOnCdna2, f64,  f64,  &kMfmaF64,  4, 32, Op::matrix, "v_mfma_f64_16x16x4f64",      "", 18},

    {kOnCdna4, f16,  f16,  &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_f16",     "",               8},
    {kOnCdna4, bf16, bf16, &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_bf16",    "",               8},
    {kOnCdna4, i8,   i8,   &kMfma,     64, 16, Op::matrix, "v_mfma_i32_16x16x64_i8",      "",               8},
    {kOnCdna4, e4m3, e4m3, &kMfma,    128, 32, Op::matrix, "v_mfma_f32_16x16x128_f8f6f4", "",              12},
    {kOnCdna4, e4m3, e5m2, &kMfma,    128, 32, Op::matrix, "v_mfma_f32_16x16x128_f8f6f4", "blgp:1",        12},
    {kOnCdna4, e5m2, e4m3, &kMfma,    128, 32, Op::matrix, "v_mfma_f32_16x16x128_f8f6f4", "cbsz:1",        12},
    {kOnCdna4, e5m2, e5m2, &kMfma,    128, 32, Op::matrix, "v_mfma_f32_16x16x128_f8f6f4", "cbsz:1 blgp:1", 12},
    {kOnCdna4, e4m3, e4m3, &kMfma,    128, 32, Op::matrix, kScaledMfma,                   "",              12, true},
    {kOnCdna4, e4m3, e5m2, &kMfma,    128, 32, Op::matrix, kScaledMfma,                   "blgp:1",        12, true},
    {kOnCdna4, e5m2, e4m3, &kMfma,    128, 32, Op::matrix, kScaledMfma,                   "cbsz:1",        12, true},
    {kOnCdna4, e5m2, e5m2, &kMfma,    128, 32, Op::matrix, kScaledMfma,                   "cbsz:1 blgp:1", 12, true},
    {kOnCdna4, e2m1, e2m1, &kMfma,    128, 16, Op::matrix, kScaledMfma,                   "cbsz:4 blgp:4",  8, true},
    {kOnCdna4, e4m3, e4m3, &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_fp8_fp8", "",               8},
    {kOnCdna4, e4m3, e5m2, &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_fp8_bf8", "",               8},
    {kOnCdna4, e5m2, e4m3, &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_bf8_fp8", "",               8},
    {kOnCdna4, e5m2, e5m2, &kMfma,     32, 16, Op::matrix, "v_mfma_f32_16x16x32_bf8_bf8", "",               8},
    {kOnCdna4, f64,  f64,  &kMfmaF64,   4, 64, Op::matrix, "v_mfma_f64_16x16x4_f64",      "",              19},

    {kOnCdna3 | kOnCdna4, f16,  f16,  &kMfma, 16, 16, Op::matrix, "v_mfma_f32_16x16x16_f16",  "",  8},
    {kOnCdna3 | kOnCdna4, bf16, bf16, &kMfma, 16, 16, Op::matrix, "v_mfma_f32_16x16x16_bf16", "",  8},
    {kOnCdna3 | kOnCdna4, i8,   i8,   &kMfma, 32, 16, Op::matrix, "v_mfma_i32_16x16x32_i8",   "",  8},
    {kOnCdna3 | kOnCdna4, f32,  f32,  &kMfma,  4, 32, Op::matrix, "v_mfma_f32_16x16x4_f32",   "", 10},

    {kOnCdna3, e4m3_fnuz, e4m3_fnuz, &kMfma,    32, 16, Op::matrix, "v_mfma_f32_16x16x32_fp8_fp8", "",  7},
    {kOnCdna3, e4m3_fnuz, e5m2_fnuz, &kMfma,    32, 16, Op::matrix, "v_mfma_f32_16x16x32_fp8_bf8", "",  7},
    {kOnCdna3, e5m2_fnuz, e4m3_fnuz, &kMfma,    32, 16, Op::matrix, "v_mfma_f32_16x16x32_bf8_fp8", "",  7},
    {kOnCdna3, e5m2_fnuz, e5m2_fnuz, &kMfma,    32, 16, Op::matrix, "v_mfma_f32_16x16x32_bf8_bf8", "",  7},
    {kOnCdna3, xf32,      xf32,      &kMfma,     8, 16, Op::matrix, "v_mfma_f32_16x16x8_xf32",     "",  7},
    {kOnCdna3, f64,       f64,       &kMfmaF64,  4, 32, Op::matrix, "v_mfma_f64_16x16x4_f64",      "", 18},

    {kOnRdna3, f16,  f16,  &kWmma11, 16, 32, Op::matrix, "v_wmma_f32_16x16x16_f16"},
    {kOnRdna3, bf16, bf16, &kWmma11, 16, 32, Op::matrix, "v_wmma_f32_16x16x16_bf16"},
    {kOnRdna3, i8,   i8,   &kWmma11, 16, 32, Op::matrix, "v_wmma_i32_16x16x16_iu8", kSigned},

    {kOnRdna4, f16,  f16,  &kWmma12, 16, 16, Op::matrix, "v_wmma_f32_16x16x16_f16"},
    {kOnRdna4, bf16, bf16, &kWmma12, 16, 16, Op::matrix, "v_wmma_f32_16x16x16_bf16"},
    {kOnRdna4, i8,   i8,   &kWmma12, 16,  8, Op::matrix, "v_wmma_i32_16x16x16_iu8", kSigned},
    {kOnRdna4, e4m3, e4m3, &kWmma12, 16,  8, Op::matrix, "v_wmma_f32_16x16x16_fp8_fp8"},
    {kOnRdna4, e4m3, e5m2, &kWmma12, 16,  8, Op::matrix, "v_wmma_f32_16x16x16_fp8_bf8"},
    {kOnRdna4, e5m2, e4m3, &kWmma12, 16,  8, Op::matrix, "v_wmma_f32_16x16x16_bf8_fp8"},
    {kOnRdna4, e5m2, e5m2, &kWmma12, 16,  8, Op::matrix, "v_wmma_f32_16x16x16_bf8_bf8"},

    {kOnGcn5,            f16, f16, &kVector64, 2, 4, Op::v_dot2_f32_f16},
    {kOnGcn5,            i8,  i8,  &kVector64, 4, 4, Op::v_dot4_i32_i8},
    {kOnGcn5,            f32, f32, &kVector64, 1, 4, Op::v_fmac_f32},
    {kOnGcn5 | kOnCdna1, f64, f64, &kVector64, 1, 8, Op::v_fma_f64},

    {kOnGfx10,                       f16, f16, &kVector32, 2,  1, Op::v_dot2c_f32_f16},
    {kOnGfx10,                       i8,  i8,  &kVector32, 4,  1, Op::v_dot4c_i32_i8},
    {kOnRdna1,                       i32, i32, &kVector32, 1,  1, Op::v_mad_i32_i24},  // enough for a widened i8
    {kOnGfx10 | kOnRdna3 | kOnRdna4, f32, f32, &kVector32, 1,  1, Op::v_fmac_f32},
    {kOnGfx10,                       f64, f64, &kVector32, 1, 16, Op::v_fma_f64},
    {kOnRdna3 | kOnRdna4,            f64, f64, &kVector32, 1, 32, Op::v_fma_f64},
};
// clang-format on

bool has_instruction(const Target& target, const MatrixInstruction& row) {
  return (row.families & bit(target.family)) != 0 && (target.has_dot_products || !op_info(row.op).has(kDotProduct));
}

}  // namespace

DataType part_type(DataType type) {
  if (!is_complex(type)) return type;
  return type == c32 ? f32 : f64;
}

std::optional<Conversion> find_conversion(DataType stored, DataType operand) {
  if (part_type(stored) == operand) return Conversion::none;
  if (stored == bf16 && operand == f32) return Conversion::pad_mantissa;
  if (stored == f16 && operand == f32) return Conversion::f16_to_f32;
  if (stored == i8 && operand == i32) return Conversion::i8_to_i32;
  return std::nullopt;
}

std::vector<const MatrixInstruction*> matrix_instructions(const Target& target, DataType a, DataType b, bool scaled) {
  std::vector<const MatrixInstruction*> exact, converting;
  for (const MatrixInstruction& row : kMatrixInstructions) {
    const std::optional<Conversion> of_a = find_conversion(a, row.a);
    const std::optional<Conversion> of_b = find_conversion(b, row.b);
    if (!has_instruction(target, row) || row.scaled != scaled || !of_a || !of_b) continue;
    (of_a == Conversion::none && of_b == Conversion::none ? exact : converting).push_back(&row);
  }
  return exact.empty() ? converting : exact;
}

}  // namespace gemmsmith::amdgpu
