// Each rule that the emulator enforces: a kernel that obeys it runs, and the same kernel with one thing changed is
// reported.

#include <gmock/gmock.h>

#include <iterator>
#include <sstream>

#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::testing {
namespace {

using ::testing::HasSubstr;

struct Rule {
  std::string targets;  ///< Part of a name, or several with spaces between.
  std::string body;     ///< With `{right|wrong}` where the two kernels differ.
  std::string report;
  int waves = 1;

  bool applies_to(const std::string& target) const {
    std::istringstream words(targets);
    return std::any_of(std::istream_iterator<std::string>(words), {},
                       [&](const std::string& word) { return target.starts_with(word); });
  }

  Snippet version(bool is_right) const {
    const size_t open = body.find('{'), bar = body.find('|'), close = body.find('}');
    const std::string middle = is_right ? body.substr(open + 1, bar - open - 1) : body.substr(bar + 1, close - bar - 1);
    return {"s_mov_b32 s16, 0;" + body.substr(0, open) + middle + body.substr(close + 1)};
  }
};

const std::string kOneFile = "gfx90a gfx94 gfx95";  // Their AccVGPRs follow their VGPRs.
const std::string kLoad2 = "global_load_dword v2, v1, s[4:5];";
const std::string kLoad3 = "global_load_dword v3, v1, s[4:5];";
const std::string kStore2 = ";global_store_dword v1, v2, s[6:7];";
const std::string kUse2 = ";v_mov_b32 v9, v2";
const std::string kFillLds = "ds_write_b32 v1, v0; drain; meet;";
const std::string kReadNeighbour = ";v_xor_b32 v4, 256, v1; ds_read_b32 v2, v4;";  // Another wave's word.
const std::string kMfma = "v_mfma_f32_16x16x4f32 v[8:11], v2, v3, 0; s_nop 15;";
const std::string kZeros =
    "v_mov_b32 v8, 0; v_mov_b32 v9, 0; v_mov_b32 v10, 0; v_mov_b32 v11, 0;"
    "v_mov_b32 v12, 0; v_mov_b32 v13, 0; v_mov_b32 v14, 0; v_mov_b32 v15, 0;";
const std::string kWmma = ";v_wmma_f32_16x16x16_f16 v[16:23], v[8:15], v[8:15], 0";

// clang-format off
const std::vector<Rule> kRules = {
  // Wait counters.
  {"gfx", kLoad2 + "{drain|}" + kUse2, "missing wait: v2 is read"},
  {"gfx", kLoad2 + "{drain|}; v_mov_b32 v2, 0", "missing wait: v2 is overwritten"},
  {"gfx", "s_load_dword s20, s[4:5], 0; {drain|}; s_mov_b32 s21, s20", "missing wait: s20 is read"},
  {"gfx9 gfx10 gfx11", kLoad2 + kLoad3 + "s_waitcnt vmcnt({1|2})" + kUse2, "missing wait"},
  {"gfx12", kLoad2 + kLoad3 + "s_wait_loadcnt {1|2}" + kUse2, "missing wait"},
  {"gfx9", kLoad2 + "global_store_dword v1, v0, s[6:7]; s_waitcnt vmcnt({1|2})" + kUse2, "missing wait"},
  {"gfx10 gfx11", kLoad2 + "global_store_dword v1, v0, s[6:7]; s_waitcnt vmcnt({0|1})" + kUse2, "missing wait"},
  {"gfx12", kLoad2 + "global_store_dword v1, v0, s[6:7]; s_wait_loadcnt {0|1}" + kUse2, "missing wait"},
  {"gfx12", kLoad2 + "{drain|};" + kLoad2, "missing wait: v2 is overwritten"},
  {"gfx9 gfx10 gfx11", kFillLds + "ds_read_b32 v2, v1; ds_read_b32 v3, v1; s_waitcnt lgkmcnt({1|2})" + kUse2, "missing wait"},
  {"gfx12", kFillLds + "ds_read_b32 v2, v1; ds_read_b32 v3, v1; s_wait_dscnt {1|2}" + kUse2, "missing wait"},
  {"gfx9 gfx10 gfx11", kFillLds + "ds_read_b32 v2, v1; s_load_dword s20, s[4:5], 0; ds_read_b32 v3, v1; s_waitcnt lgkmcnt({0|1})" + kUse2,
   "missing wait"},
  {"gfx12", "s_load_dword s20, s[4:5], 0; s_load_dword s21, s[4:5], 0; s_wait_kmcnt {0|1}; s_mov_b32 s22, s20", "missing wait"},
  {"gfx9", "v_mov_b32 v4, s4; v_mov_b32 v5, s5; flat_load_dword v2, v[4:5]; s_nop 0;" + kLoad3 + "s_waitcnt vmcnt({0|1})" + kUse2, "missing wait"},
  {"gfx9", kFillLds + "v_mov_b32 v4, s4; v_mov_b32 v5, s5; ds_read_b32 v2, v1; flat_load_dword v3, v[4:5]; s_waitcnt lgkmcnt({0|1})" + kUse2,
   "missing wait"},
  {kOneFile, "ds_read_b32 a3, v1; {drain|}; v_accvgpr_read_b32 v2, a3", "missing wait: a3 is read"},
  {"gfx12", "s_wait_loadcnt {63|200}", "too large"},

  // LDS.
  {"gfx", "ds_write_b32 v1, v0; drain; {meet|}" + kReadNeighbour, "LDS race", 4},
  {"gfx", "ds_write_b32 v1, v0; {drain|}; meet" + kReadNeighbour, "LDS race", 4},
  {"gfx", kFillLds + kReadNeighbour + "drain; {meet|}; ds_write_b32 v1, v0", "LDS race", 4},
  {"gfx", kFillLds + kReadNeighbour + "{drain|}; meet; ds_write_b32 v1, v0", "LDS race", 4},
  {"gfx", "v_and_b32 v4, {255|31}, v0; ds_write_b8 v4, v0", "LDS race", 4},
  {"gfx12", "{ds_write_b32 v1, v0; drain; s_barrier_signal -1|s_barrier_signal -1; ds_write_b32 v1, v0; drain}; s_barrier_wait -1" + kReadNeighbour,
   "LDS race", 4},
  {"gfx12", "{s_barrier_signal -1|}; s_barrier_wait -1", "has not signalled", 4},
  {"gfx9", "s_mov_b32 m0, 0; s_nop 0; buffer_load_dword v1, s[8:11], 0 offen lds; {s_waitcnt vmcnt(0)|s_waitcnt lgkmcnt(0)}; ds_read_b32 v2, v1",
   "while the load into it"},
  {"gfx9", "v_readfirstlane_b32 s20, v1; s_mov_b32 m0, s20; s_nop 0; buffer_load_dword v1, s[8:11], 0 offen lds; {drain|}; meet" + kReadNeighbour,
   "LDS race", 4},
  {"gfx", "v_lshlrev_b32 v4, 4, v0; ds_read_b128 v[8:11], v4 offset:{16|8}", "misaligned LDS access"},
  {"gfx", "ds_write_b32 v1, v0 offset:{3840|4000}", "outside the workgroup's 4096 bytes"},

  // Undefined values, which are a fault only where they matter.
  {"gfx", "v_mov_b32 v2, {v0|v20}" + kStore2, "undefined value stored"},
  {"gfx", "v_and_b32 v2, {0|1}, v20" + kStore2, "undefined value stored"},
  {"gfx", "v_mul_f32 v2, 0, {v0|v20}" + kStore2, "undefined value stored"},
  {"gfx", "v_lshl_or_b32 v2, v20, {16|15}, v0; global_store_short v1, v2, s[6:7]", "undefined value stored"},
  {"gfx", "s_mov_b32 s20, exec_lo; s_mov_b32 exec_lo, {-1|-2}; v_mov_b32 v2, 0; s_mov_b32 exec_lo, s20" + kStore2, "stored by lane 0"},
  {"gfx", "s_mov_b32 s14, {0|4}; buffer_store_dword v20, v1, s[12:15], s16 offen", "undefined value stored"},
  {"gfx", "global_load_dword v2, {v1|v20}, s[4:5]", "v20 decides an address"},
  {"gfx", "ds_read_b32 v2, {v1|v20}", "v20 decides an address"},
  {"gfx", "s_cmp_eq_u32 {s10|s30}, 0; s_cbranch_scc1 0", "scc decides a branch"},
  {"gfx", "s_mov_b32 exec_lo, {s10|s30}", "active lanes"},
  {"gfx", "ds_write_b32 v1, {v0|v20}; ds_read_b32 v2, v1; drain" + kStore2, "read LDS that held no defined value"},
  {"gfx", "ds_write_b{32|16} v1, v0; ds_read_b32 v2, v1; drain" + kStore2, "undefined value stored"},
  {"gfx", "v_mov_b32 v4, {0xf00000|4096}; ds_read_b32 v2, v4; drain" + kStore2, "undefined value stored"},
  {"gfx", "s_load_dword s20, s[0:1], {12|16}; drain; v_mov_b32 v2, s20" + kStore2, "the metadata does not list"},
  {kOneFile, "v_mov_b32 v2, 0; s_mov_b64 exec, 1; v_mov_b32 v2, v20; s_mov_b64 exec, -1; v_mov_b32 v3, 1.0; s_nop 4;" + kMfma +
   "global_store_dword v1, {v9|v8}, s[6:7]", "undefined value stored"},
  {"gfx10 gfx11 gfx12", "{v_mov_b32 v2, 0|}; global_load_short_d16 v2, v1, s[4:5]; drain" + kStore2, "undefined value stored"},
  {"gfx9", "v_mov_b32 v2, {0|-1}; global_load_short_d16 v2, v1, s[4:5]; drain" + kStore2, "only with SRAM ECC on"},

  // Memory.
  {"gfx", "global_load_dword v2, v1, s[4:5] offset:{768|1022}", "outside every allocation"},
  {"gfx", "global_store_byte v1, v0, s[6:7] offset:{0|-1}", "outside every allocation"},
  {"gfx", "global_store_dword v1, v0, {s[6:7]|s[0:1]}", "outside every allocation"},
  {"gfx", "s_mov_b32 s10, {1024|1028}; buffer_load_dword v2, v1, s[8:11], s16 offen offset:1000", "offset 1024 from one of 1024 bytes"},
  {"gfx", "s_mov_b32 s10, 64; s_mov_b32 s16, {0|32}; buffer_load_dword v2, v1, s[8:11], s16 offen; drain" + kStore2, "leaves soffset out"},
  {"gfx", "s_mov_b32 s14, 64; s_mov_b32 s16, {0|32}; buffer_store_dword v0, v1, s[12:15], s16 offen", "leaves soffset out"},
  {"gfx", "s_mov_b32 s16, {0|-4}; buffer_load_dword v2, v1, s[8:11], s16 offen offset:4", "outside every allocation"},
  {"gfx950", "s_mov_b32 s14, {1024|-16}; v_mov_b32 v2, -4; buffer_atomic_add v0, v2, s[12:15], 0 offen", "so large a range"},
  {"gfx", "{|s_bitset1_b32 s11, 23}; buffer_load_dword v2, v1, s[8:11], s16 offen", "not a raw buffer"},
  {"gfx", "{|s_bitset1_b32 s9, 16}; buffer_load_dword v2, v1, s[8:11], s16 offen", "set a stride"},
  {"gfx", "{|s_and_b32 s11, s11, 0xfff00000}; buffer_load_dword v2, v1, s[8:11], s16 offen", "unbound"},
  {"gfx10 gfx11 gfx12", "{|s_bitset0_b32 s11, 28}; buffer_load_dword v2, v1, s[8:11], s16 offen", "bits 29:28"},
  {"gfx", "s_load_dword s20, s[4:5], {4|2}", "misaligned scalar load"},
  {"gfx9", kLoad2 + "{s_nop 0|}; global_load_dword v1, v0, s[4:5]", "xnack replay"},
  {"gfx9 gfx101", "s_load_dword s20, s[4:5], 0; {s_nop 0|}; s_load_dword s4, s[6:7], 0", "xnack replay"},

  // Registers and encodings.
  {"gfx", "v_mov_b32 {v63|v64}, 0", "register allocation"},
  {"gfx908 " + kOneFile, "v_accvgpr_write_b32 {a63|a64}, 0", "register allocation"},
  {"gfx9", "s_mov_b32 {s39|s48}, 0", "register allocation"},
  {"gfx9", "s_mov_b32 {s41|s44}, 0", "hold VCC"},
  {kOneFile, "v_mov_b32 v1, 0; .long 0xd8ec0000, {0x02000001|0x03000001}", "tuple is misaligned"},
  // v_mfma_f32_32x32x2_f32 v[16:31], v0, v0, and then v[16:31] or v[18:33], which the assembler refuses.
  {kOneFile, "s_nop 1; .long 0xd3c40010, {0x04420100|0x044a0100}", "coincide or be apart"},
  {kOneFile, "v_mfma_f32_32x32x2f32 v[16:31], {v0|v16}, v0, 0", "apart from A and B"},
  {"gfx950", "s_mov_b32 exec_hi, {-1|0}; v_lshlrev_b32 v4, 3, v0; ds_read_b64_tr_b16 v[2:3], v4", "every lane active"},
  {"gfx", "s_nop {15|20}", "at most 15"},
  {"gfx", "{|v_sad_u8 v2, v0, v0, v0}", "unknown instruction"},
  {"gfx", "s_branch {0|1}", "left the kernel's code"},
  {"gfx11", kZeros + "v_mov_b32 v8, {0|v0}" + kWmma, "both halves of the wave"},
  {"gfx11", kZeros + "s_mov_b32 exec_lo, {-1|0xffff}" + kWmma, "every lane active"},
  {"gfx11", kZeros + "v_wmma_f32_16x16x16_f16 {v[16:23]|v[4:11]}, v[8:15], v[8:15], 0", "apart from A and B"},
  {"gfx12", kZeros + "s_mov_b32 exec_lo, {-1|0xffff}; v_wmma_f32_16x16x16_f16 v[16:23], v[8:11], v[8:11], 0", "every lane active"},
  {"gfx12", kZeros + "v_wmma_f32_16x16x16_f16 {v[16:23]|v[4:11]}, v[8:11], v[8:11], 0", "apart from A and B"},

  // Errata.
  {"gfx90a", "v_lshlrev_b64 v[2:3], {v55|v63}, -1", "erratum"},
  {"gfx942", "v_cvt_f32_fp8{_sdwa v2, v0 src0_sel:BYTE_0| v2, v0}", "erratum"},
  {"gfx942", "v_cvt_f32_bf8{_sdwa v2, v0 src0_sel:BYTE_0| v2, v0}", "erratum"},
  {"gfx101", "s_branch {64|63}; .fill 64, 4, 0xbf800000", "erratum"},
  {"gfx101", "v_mov_b32 v4, s4; v_mov_b32 v5, s5; .long {0xdc300000|0xdc300004}, 0x027d0004", "erratum"},  // flat_load_dword
  {"gfx101", "{|s_inst_prefetch 1}", "erratum"},
  {"gfx110", "v_mad_u64_u32 v[2:3], null, v0, {v1|v3}, v[2:3]", "erratum"},

  // Wait states are compared with LLVM's elsewhere. These follow control flow.
  {kOneFile, "s_mov_b32 s20, 0; 1: v_mov_b32 v9, v8;" + replaced(kMfma, "s_nop 15", "{s_nop 15|s_nop 3}") + "s_cmp_eq_u32 s20, 1; s_cbranch_scc1 1b",
   "missing wait states"},
  {"gfx101", "1: {s_waitcnt_vscnt null, 0|};" + kLoad2 + "ds_write_b32 v1, v0; drain; s_cmp_eq_u32 s16, 1; s_cbranch_scc1 1b", "s_waitcnt_vscnt"},
  {"gfx101", kLoad2 + "s_mov_b32 s20, -1; {v_nop|}; s_and_saveexec_b32 s21, s20", "vm_vsrc"},
  {"gfx12", "s_mov_b32 s20, 0; 1: v_mov_b32 v9, s20; s_cmp_lt_u32 s20, 3; s_mov_b32 s20, 3; {s_wait_alu 0xfffe|}; s_cbranch_scc1 1b", "sa_sdst"},
  {"gfx101 gfx11 gfx12", "v_mov_b32 v2, 0; v_cmpx_lt_u32 3, v0; {v_mov_b32 v3, 0|v_nop}; v_permlane16_b32 v2, v0, s16, s16", "lane permutation"},
};
// clang-format on

class Rules : public ::testing::TestWithParam<std::string> {};

TEST_P(Rules, AreEnforcedAndNoMore) {
  std::vector<const Rule*> rules;
  std::vector<Snippet> snippets;
  for (const Rule& rule : kRules) {
    if (!rule.applies_to(GetParam())) continue;
    rules.push_back(&rule);
    snippets.insert(snippets.end(), {rule.version(true), rule.version(false)});
  }
  RecordProperty("pairs", static_cast<int>(rules.size()));
  const Module module(GetParam(), snippets);
  for (size_t index = 0; index < rules.size(); ++index) {
    const Rule& rule = *rules[index];
    EXPECT_THAT(module.run(2 * index + 1, counting(256), rule.waves).report, HasSubstr(rule.report)) << rule.body;
    EXPECT_EQ(module.run(2 * index, counting(256), rule.waves).report, "") << rule.body;
  }
}

INSTANTIATE_TEST_SUITE_P(Families, Rules, ::testing::ValuesIn(kFamilies), [](const auto& info) { return info.param; });

TEST(Report, NamesTheKernelAddressInstructionAndCause) {
  const Module module("gfx942", std::vector<Snippet>{{kLoad2 + kUse2}});
  EXPECT_THAT(
      module.run(0).report,
      ::testing::MatchesRegex(
          R"(hipErrorLaunchFailure: k0\+0x[0-9a-f]+ \(0x[0-9a-f]+\) `v_mov_b32_e32 v9, v2`, workgroup 0, wave 0: )"
          R"(missing wait: v2 is read while `global_load_dword v2, v1, s\[4:5\]` at 0x[0-9a-f]+ is in flight.*)"));
}

}  // namespace
}  // namespace gemmsmith::emu::testing
