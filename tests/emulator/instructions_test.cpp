// Values worked out from the ISA manuals, for what the compiled kernels do not reach.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "emulator/isa/numbers.hpp"
#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::testing {
namespace {

/// The body leaves a result in v2. `a`, `b` and `c` start in v3, v4 and v5, and in s20, s21 and s22.
struct Case {
  std::string body;
  Words abc;
  uint32_t expected;
  int lane = 0;
  std::string directives = ".amdhsa_float_denorm_mode_32 3";
};

void check(const std::string& target, const std::vector<Case>& cases) {
  std::vector<Snippet> snippets;
  for (const Case& test : cases) {
    std::string body = "s_mov_b32 s16, 0;";
    for (size_t index = 0; index < test.abc.size(); ++index) {
      body += fmt::format("v_mov_b32 v{0}, {2}; s_mov_b32 s{1}, {2};", 3 + index, 20 + index, test.abc[index]);
    }
    body += "s_nop 4;" + test.body + "; s_nop 15; drain; global_store_dword v1, v2, s[6:7]";
    snippets.push_back({.body = body, .directives = test.directives});
  }
  const Module module(target, snippets);
  for (size_t index = 0; index < cases.size(); ++index) {
    const Module::Outcome outcome = module.run(index);
    EXPECT_EQ(outcome.report, "") << cases[index].body;
    EXPECT_EQ(outcome.out[cases[index].lane], cases[index].expected) << cases[index].body;
  }
}

constexpr uint32_t kOne = 0x3f800000, kTwo = 0x40000000, kThree = 0x40400000, kNan = 0x7fc00000, kInfinity = 0x7f800000;
const std::string kFromS23 = ";v_mov_b32 v2, s23";
const std::string kFromScc = ";s_cselect_b32 s23, 1, 0" + kFromS23;
const std::string kIdsToLds = "ds_write_b32 v1, v0; ds_write_b32 v1, v1 offset:256;";

TEST(Instructions, ScalarUnit) {
  check("gfx942",
        {
            {"s_add_i32 s23, s20, s21" + kFromScc, {0x7fffffff, 1}, 1},
            {"s_add_u32 s23, s20, s21" + kFromScc, {0x7fffffff, 1}, 0},
            {"s_sub_u32 s23, s20, s21; s_subb_u32 s23, s22, 0" + kFromS23, {1, 2, 7}, 6},
            {"s_lshl_b32 s23, s20, 1" + kFromScc, {0x80000000}, 0},
            {"s_min_i32 s23, s20, s21" + kFromScc, {0xffffffff, 1}, 1},
            {"s_lshl2_add_u32 s23, s20, s21" + kFromScc, {0x80000000, 0}, 1},
            {"s_movk_i32 s23, 0x8000" + kFromS23, {}, 0xffff8000},
            {"s_cmpk_lt_u32 s20, 0x8000" + kFromScc, {0x10000}, 0},
            {"s_cmpk_gt_i32 s20, 0x8000" + kFromScc, {0}, 1},
            {"s_bfe_i32 s23, s20, 0x40004" + kFromS23, {0xa0}, 0xfffffffa},
            {"s_mov_b64 s[22:23], -2" + kFromS23, {}, 0xffffffff},
            {"s_mov_b64 s[22:23], 0x80000000" + kFromS23, {}, 0},
            {"v_mov_b32 v2, 1; s_and_saveexec_b64 s[24:25], 2; v_mov_b32 v2, 5; s_mov_b64 exec, s[24:25]", {}, 5, 1},
            {"s_getpc_b64 s[24:25]; s_add_u32 s24, s24, 20; s_addc_u32 s25, s25, 0; v_mov_b32 v2, 1; s_setpc_b64 "
             "s[24:25];"
             "v_mov_b32 v2, 2",
             {},
             1},
        });
}

TEST(Instructions, VectorUnit) {
  check(
      "gfx942",
      {
          {"v_perm_b32 v2, v3, v4, v5", {0x80223344, 0x55667788, 0x0d0c0b04}, 0xff00ff44},
          {"v_alignbyte_b32 v2, v3, v4, 1", {0x11223344, 0x55667788}, 0x44556677},
          {"v_bfe_i32 v2, v3, 4, 0", {0xffffffff}, 0},
          {"v_mbcnt_lo_u32_b32 v2, -1, 0; v_mbcnt_hi_u32_b32 v2, -1, v2", {}, 45, 45},
          {"v_cvt_u32_f32 v2, -v3", {kTwo}, 0},
          {"v_cvt_i32_f32 v2, v3", {kInfinity}, 0x7fffffff},
          {"v_cvt_i32_f32 v2, v3", {kNan}, 0},
          {"v_max_f32 v2, v3, v4", {kNan, kOne}, kOne},
          {"v_med3_f32 v2, v3, v4, v5", {kThree, kOne, kTwo}, kTwo},
          {"v_add_f32 v2, v3, v4 clamp", {kOne, kTwo}, kOne},
          {"v_add_f32 v2, v3, v4 div:2", {kOne, kThree}, kTwo},
          {"v_exp_f32 v2, v3", {kOne}, kTwo},
          {"v_mul_f32 v2, 1.0, v3", {5}, 5},
          {"v_mul_f32 v2, 1.0, v3", {5}, 0, 0, ".amdhsa_float_denorm_mode_32 0"},
          {"v_cmp_class_f32 vcc, v3, v4; s_nop 1; v_cndmask_b32 v2, 0, v4, vcc", {kInfinity, 0x200}, 0x200},
          {"v_cmp_nlt_f32 vcc, v3, v4; s_nop 1; v_cndmask_b32 v2, 0, v4, vcc", {kNan, kOne}, kOne},
          {"v_pk_mul_f32 v[2:3], v[4:5], v[4:5] op_sel:[0,1] neg_lo:[1,0]", {0, kTwo, kThree}, 0xc0c00000},
          {"v_pk_add_f16 v2, v3, v4 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]", {0x40004400, 0x3c003c00}, 0x42004200},
          {"v_pack_b32_f16 v2, v3, -v4 op_sel:[1,0]", {0x40001111, 0x3c00}, 0xbc004000},
          {"v_mov_b32 v2, -1; v_cvt_f16_f32 v2, v3", {kOne}, 0x3c00},
          {"v_mov_b32 v2, -1; v_cvt_f16_f32_sdwa v2, v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", {kOne}, 0x3c00ffff},
          {"v_mov_b32_sdwa v2, sext(v3) src0_sel:BYTE_1", {0x8000}, 0xffffff80},
          {"v_mov_b32 v2, 0; v_cvt_pk_fp8_f32 v2, v3, v4 op_sel:[0,0,1]", {kOne, kThree}, 0x4c400000},
          {"v_cvt_f32_bf8_sdwa v2, v3 src0_sel:BYTE_2", {0x440000}, kTwo},
          {"v_mov_b32 v2, 7; s_nop 1; v_mov_b32_dpp v2, v0 row_shr:2", {}, 7, 17},
          {"v_mov_b32 v2, 7; s_nop 1; v_mov_b32_dpp v2, v0 row_shr:2 bound_ctrl:1", {}, 0, 17},
          {"v_mov_b32_dpp v2, v0 quad_perm:[1,3,0,2]", {}, 23, 21},
          {"v_mov_b32 v2, 0; v_writelane_b32 v2, s20, 33; s_nop 0; v_readlane_b32 s23, v2, 33; s_nop 1" + kFromS23,
           {9},
           9},
      });
}

TEST(Instructions, Memory) {
  // The input buffer holds 0, 1, 2... and is 1024 bytes long.
  check(
      "gfx942",
      {
          {"buffer_load_dword v2, v3, s[8:11], s21 offen offset:4", {8, 16}, 7},
          {"buffer_load_dword v2, v3, s[8:11], 0 offen", {1024}, 0},
          {"buffer_load_dwordx2 v[2:3], v4, s[8:11], 0 offen", {0, 1020}, 255},
          {"buffer_load_dwordx2 v[6:7], v4, s[8:11], 0 offen; drain; v_mov_b32 v2, v7", {0, 1020}, 0},
          {"s_mov_b32 s10, 1022; buffer_load_dword v2, v3, s[8:11], 0 offen", {1020}, 0},
          {"s_mov_b32 s10, 1022; buffer_load_ushort v2, v3, s[8:11], 0 offen", {1020}, 255},
          {"buffer_load_dword v2, v3, s[8:11], 0 offen offset:13", {0xffffffff}, 3},
          {"buffer_load_dword v2, v3, s[8:11], 0 offen", {6}, 0x20000},
          {"global_load_sbyte v2, v3, s[4:5]", {4 * 200}, 0xffffffc8},
          {"global_atomic_add v3, v0, s[4:5]; drain; global_load_dword v2, v3, s[4:5]", {4}, 1 + 63 * 32},
          {kIdsToLds + "ds_read2st64_b32 v[6:7], v1 offset1:1; drain; v_add_u32 v2, v6, v7", {}, 15, 3},
          {"ds_write2_b32 v3, v4, v5 offset0:3 offset1:1; ds_read_b32 v2, v3 offset:4", {0, 8, 9}, 9},
          {"ds_write_b16_d16_hi v3, v4; ds_read_i16 v2, v3", {0, 0x80011234}, 0xffff8001},
          {"v_xor_b32 v6, 132, v1; ds_bpermute_b32 v2, v6, v0", {}, 35, 2},
          {"ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,4)", {}, 37, 33},
          {"s_mov_b32 m0, 64; s_nop 0; buffer_load_dword v1, s[8:11], 0 offen offset:8 lds; drain; ds_read_b32 v2, v3",
           {76},
           3},
          {"ds_write_b32 v1, v0; drain; s_mov_b32 m0, 0; s_mov_b32 s10, 16; buffer_load_dword v1, s[8:11], 0 offen "
           "lds; drain; "
           "ds_read_b32 v2, v1",
           {},
           0,
           4},
          {"s_mov_b32 s10, 20; buffer_store_dwordx2 v[4:5], v3, s[8:11], 0 offen; drain; "
           "global_load_dwordx2 v[6:7], v3, s[4:5]; drain; v_add_u32 v2, v6, v7",
           {16, 100, 200},
           100 + 5},
      });
}

TEST(Instructions, SramEccClearsTheOtherHalfOfA16BitLoad) {
  check("gfx942:sramecc+", {{"v_mov_b32 v2, -1; global_load_short_d16_hi v2, v3, s[4:5]", {20}, 0x50000}});
}

/// v[6:7] times v[4:5], where v6 is `a` and v7 is zero. Each of the four groups of lanes adds one such product.
std::string product(const std::string& mfma) {
  return "v_mov_b32 v6, v3; v_mov_b32 v7, 0; s_nop 1;" + mfma +
         " v[8:11], v[6:7], v[4:5], 0; s_nop 15; v_mov_b32 v2, v8";
}

TEST(Instructions, Xf32DropsMantissaBits) {
  check("gfx942", {{product("v_mfma_f32_16x16x8_xf32"), {0x3f803fff, kOne, 0}, 0x40802000}});
}

TEST(Instructions, Gfx90aFlushesDenormalsInHalfPrecisionProducts) {
  const std::vector<Case> kept = {
      {product("v_mfma_f32_16x16x16f16"), {1, 0x3c00, 0}, 0x34800000},
      {product("v_mfma_f32_16x16x16bf16_1k"), {1, 0x7180, 0}, 0x30000000},
      {product("v_mfma_f32_16x16x16bf16_1k"), {0x80, 0x3d80, 0}, 0x200000},  // Only the result is denormal.
  };
  std::vector<Case> flushed = kept;
  for (Case& test : flushed) test.expected = 0;
  check("gfx942", kept);
  check("gfx90a", flushed);
}

TEST(Instructions, Gfx950) {
  // LDS holds the 16-bit or 8-bit numbers 0, 1, 2... and each lane reads the next eight bytes.
  const std::string shorts =
      "v_lshlrev_b32 v6, 1, v0; ds_write_b16 v6, v0; v_add_u32 v7, 64, v0; ds_write_b16 v6, v7 offset:128;";
  const std::string bytes = "ds_write_b8 v0, v0; v_add_u32 v7, 64, v0; ds_write_b8 v0, v7 offset:64;";
  const std::string address = "v_lshlrev_b32 v6, 3, v0; v_and_b32 v6, v3, v6;";
  check("gfx950",
        {
            {shorts + address + "ds_read_b64_tr_b16 v[2:3], v6", {255}, 69 | 85 << 16, 21},
            {shorts + address + "ds_read_b64_tr_b16 v[8:9], v6; drain; v_mov_b32 v2, v9", {255}, 37 | 53 << 16, 5},
            {bytes + address + "ds_read_b64_tr_b8 v[2:3], v6", {127}, 0x39291909, 9},
            {"s_mov_b32 m0, 0; v_lshlrev_b32 v6, 4, v0; buffer_load_dwordx4 v6, s[8:11], 0 offen lds; drain; "
             "ds_read_b32 v2, v1",
             {},
             13,
             13},
            {"v_cvt_pk_bf16_f32 v2, v3, v4", {0x3f808000, 0x3f818000}, 0x3f823f80},
            {"v_cvt_pk_f16_f32 v2, v3, v4", {kOne, kTwo}, 0x40003c00},
            {"v_mov_b32 v2, 0; v_cvt_pk_fp8_f32 v2, v3, v4", {kOne, kThree}, 0x4438},
            {"v_mov_b32 v2, v0; v_mov_b32 v6, v1; s_nop 1; v_permlane32_swap_b32 v2, v6", {}, 4, 33},
        });
}

TEST(Instructions, Rdna) {
  const std::vector<Case> common = {
      {"v_mov_b32 v2, -1; .long 0x7e041503", {kOne}, 0xffff3c00},  // v_cvt_f16_f32 v2.l, v3
      {"v_mov_b32 v2, -1; .long 0x7f041503", {kOne}, 0x3c00ffff},  // v_cvt_f16_f32 v2.h, v3
      {"v_mov_b32 v2, v4; v_dual_mov_b32 v3, v5 :: v_dual_fmac_f32 v2, v3, v4", {kTwo, kOne, 0}, kThree},
      {"v_dot4_i32_iu8 v2, v3, v4, 1 neg_lo:[1,0,0]", {0xff, 0xff}, 0xffffff02},
      {"v_permlanex16_b32 v2, v0, s20, s21", {0x70, 0}, 23, 1},
      {"v_mov_b32 v2, 1; v_cmpx_lt_u32 3, v0; v_mov_b32 v2, 2; s_mov_b32 exec_lo, -1", {}, 1, 3},
      {"v_mov_b32 v2, -1; buffer_load_d16_hi_b16 v2, v3, s[8:11], s16 offen", {20}, 0x5ffff},
  };
  check("gfx1100", common);
  check("gfx1201", common);
}

TEST(Numbers, HalfPrecisionMatchesTheCompilers) {
  EXPECT_EQ(from_f16(0xfc00), -INFINITY);
  EXPECT_TRUE(std::isnan(from_f16(0x7c01)));
  EXPECT_EQ(to_f16(from_f16(0x7e01)), 0x7e01U);
  for (uint32_t code = 0; code < 0x7c00; ++code) {
    const auto value = static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(code)));
    ASSERT_EQ(from_f16(code), value);
    const uint32_t midpoint = as_bits(value / 2 + (code == 0x7bff ? 65536 : from_f16(code + 1)) / 2);
    for (const uint32_t bits : {as_bits(value), midpoint - 1, midpoint, midpoint + 1}) {
      ASSERT_EQ(to_f16(-as_float(bits)), std::bit_cast<uint16_t>(static_cast<_Float16>(-as_float(bits)))) << bits;
    }
  }
}

TEST(Numbers, Fp8HasTheRightLimitsAndRoundsToEven) {
  struct Format {
    Element element;
    uint32_t largest_code;
    float largest, smallest;
    uint32_t overflow;
  };
  for (const Format format :
       {Format{Element::e4m3, 0x7e, 448, 0x1p-9F, 0x7f}, Format{Element::e5m2, 0x7b, 57344, 0x1p-16F, 0x7c},
        Format{Element::e4m3_fnuz, 0x7f, 240, 0x1p-10F, 0x80},
        Format{Element::e5m2_fnuz, 0x7f, 57344, 0x1p-17F, 0x80}}) {
    const std::array<float, 256>& values = fp8_values(format.element);
    EXPECT_EQ(values[format.largest_code], format.largest);
    EXPECT_EQ(values[0x81], -format.smallest);
    EXPECT_EQ(to_fp8(format.element, 2 * format.largest), format.overflow);
    EXPECT_FALSE(std::isfinite(values[format.overflow]));
    for (uint32_t code = 0; code < format.largest_code; ++code) {
      EXPECT_EQ(to_fp8(format.element, values[code]), code);
      EXPECT_EQ(to_fp8(format.element, (values[code] + values[code + 1]) / 2), code + code % 2);
    }
  }
}

}  // namespace
}  // namespace gemmsmith::emu::testing
