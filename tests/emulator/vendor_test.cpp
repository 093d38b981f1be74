// What other people's kernels need of the emulator.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>

#include "tests/emulator/harness.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::emu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// It copies `in` to `out` through a descriptor with a stride, and without waiting for the load.
const Snippet kCareless{
    "s_bitset1_b32 s9, 18; buffer_load_dword v2, v1, s[8:11], 0 offen; s_nop 0; global_store_dword v1, v2, s[6:7]"};

struct Launched {
  std::string report;
  std::string warnings;
  Words out;
};

Launched launch_as(const std::string& name, const std::string& assembly, const std::string& target = "gfx942") {
  const Module module(target, link(target, replaced(assembly, "k0", name)));
  const DeviceArray<uint32_t> in(counting(64));
  const DeviceArray<uint32_t> out(Words(64));
  ::testing::internal::CaptureStderr();
  std::string report = module.launch(name, 1, wave_size(target), {in.address(), out.address()});
  return {std::move(report), ::testing::internal::GetCapturedStderr(), out.read()};
}

TEST(Vendor, KernelsRunOnPastABrokenRuleAndOthersStop) {
  const std::string assembly = assembly_for("gfx942", {kCareless});
  for (const char* name : {"Cijk_Alik_Bljk_HHS", "_ZN5aiter4gemmE"}) {
    const auto [report, warnings, out] = launch_as(name, replaced(assembly, "[1, 2]", "[1, 0]"));
    EXPECT_EQ(report, "");
    EXPECT_EQ(out, counting(64));
    EXPECT_THAT(warnings, AllOf(HasSubstr(name), HasSubstr("set a stride"), HasSubstr("missing wait: v2 is read")));
  }
  EXPECT_THAT(launch_as("gemm_f16_TN", assembly).report, HasSubstr("set a stride"));
}

TEST(Vendor, KernelsMayRelyOnTheDevicesSramEcc) {
  const std::string assembly = assembly_for(
      "gfx942", {{"v_mov_b32 v2, -1; global_load_short_d16 v2, v1, s[4:5]; drain; global_store_dword v1, v2, s[6:7]"}});
  EXPECT_EQ(launch_as("Cijk_", assembly).out, counting(64));
  EXPECT_THAT(launch_as("gemm_f16_TN", assembly).report, HasSubstr("only with SRAM ECC on"));
}

TEST(Vendor, TheEnvironmentChoosesForEveryKernel) {
  const std::string assembly = assembly_for("gfx942", {kCareless});
  setenv("GEMMSMITH_EMU_RULES", "stop", 1);
  EXPECT_THAT(launch_as("Cijk_", assembly).report, HasSubstr("set a stride"));
  setenv("GEMMSMITH_EMU_RULES", "warn", 1);
  EXPECT_EQ(launch_as("mine", assembly).out, counting(64));
  setenv("GEMMSMITH_EMU_RULES", "off", 1);
  EXPECT_THAT([&] { launch_as("mine", assembly); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("must be 'stop' or 'warn'")));
  unsetenv("GEMMSMITH_EMU_RULES");
}

TEST(Vendor, ACompiledKernelMayReadALittlePastAnAllocation) {
  const std::string assembly = assembly_for(
      "gfx1100", {{"global_load_dword v2, v1, s[4:5] offset:192; drain; global_store_dword v1, v2, s[6:7]"}});
  const auto [report, warnings, out] =
      launch_as("kernel", replaced(assembly, ".vgpr_count", ".language: OpenCL C\n    .vgpr_count"), "gfx1100");
  EXPECT_THAT(warnings, HasSubstr("lane 16 reads past the end"));
  EXPECT_EQ(Words(out.begin() + 15, out.begin() + 17), (Words{63, 0}));
  EXPECT_THAT(launch_as("kernel", assembly, "gfx1100").report, HasSubstr("outside every allocation"));
}

TEST(Vendor, AStoreOutsideAnAllocationStopsEveryKernel) {
  EXPECT_THAT(launch_as("Cijk_", assembly_for("gfx942", {{"global_store_dword v1, v0, s[6:7] offset:4"}})).report,
              HasSubstr("outside every allocation"));
}

TEST(Vendor, VgprIndexingIsForKernelsThatMayEscapeTheChecks) {
  const std::string assembly = assembly_for(
      "gfx942", {{"v_mov_b32 v8, 7; v_mov_b32 v11, v0; s_mov_b32 s20, 3; s_set_gpr_idx_on s20, gpr_idx(SRC0);"
                  "v_mov_b32 v2, v8; s_set_gpr_idx_off; global_store_dword v1, v2, s[6:7]"}});
  EXPECT_EQ(launch_as("_ZN5aiter4gemmE", assembly).out, counting(64));
  EXPECT_THAT(launch_as("mine", assembly).report, HasSubstr("do not follow"));
}

TEST(Vendor, ScalarStoresAndAtomicsFollowTheGuide) {
  const Module module(
      "gfx950", std::vector<Snippet>{{"s_mov_b32 s20, 7; s_store_dword s20, s[6:7], 0 glc; drain; s_mov_b32 s21, 9;"
                                      "s_atomic_dec s21, s[6:7], 0 glc; drain; s_atomic_dec s20, s[6:7], 4; drain;"
                                      "s_store_dword s21, s[6:7], 8; drain;"
                                      "s_buffer_load_dword s22, s[8:11], 20; drain; s_store_dword s22, s[6:7], 12"}});
  const auto [report, out] = module.run(0);
  EXPECT_EQ(report, "");
  EXPECT_EQ(Words(out.begin(), out.begin() + 4), (Words{6, 7, 7, 5}));
}

TEST(Vendor, PackedAtomicsAddEachHalf) {
  // 64 lanes each add 1 and 2.
  const Module module(
      "gfx950",
      std::vector<Snippet>{{"v_mov_b32 v2, 0x40003f80; v_mov_b32 v3, 0; global_atomic_pk_add_bf16 v3, v2, s[6:7]"}});
  EXPECT_EQ(module.run(0).out[0], 0x43004280U);
}

TEST(Vendor, EachWorkItemHasItsOwnScratchMemory) {
  const std::string kept =
      "v_lshlrev_b32 v3, 1, v0; {0}; v_mov_b32 v2, {1}; {2}; drain; global_store_dword v1, v2, s[6:7]";
  const auto run = [&](int offset) {
    const Snippet snippet{
        .body = fmt::format(fmt::runtime(kept),
                            "scratch_store_dword off, v0, off offset:8; scratch_store_dword off, v3, off offset:4",
                            offset, "scratch_load_dword v2, v2, off"),
        .directives = ".amdhsa_private_segment_fixed_size 12\n.amdhsa_enable_private_segment 1"};
    return Module("gfx942", std::vector{snippet}).run(0, counting(128), 2);
  };
  EXPECT_EQ(run(8).out, counting(128));
  EXPECT_THAT(run(12).report, HasSubstr("outside its 12 bytes"));
}

TEST(Vendor, ProductsOfSeveralBlocksLieAsTheGuideSays) {
  struct Case {
    const char* instruction;
    int size, slot, lane, block, row, column;
  };
  for (const auto [instruction, size, slot, lane, block, row, column] :
       {Case{"32x32x1f32 v[16:47]", 32, 21, 37, 1, 13, 5}, Case{"16x16x1f32 v[16:31]", 16, 10, 51, 2, 14, 3},
        Case{"4x4x1f32 v[16:19]", 4, 3, 41, 10, 3, 1}}) {
    // A is the lane's number, and B a hundred more.
    const Module module(
        "gfx90a", std::vector<Snippet>{
                      {fmt::format("v_cvt_f32_u32 v2, v0; v_add_f32 v3, 100.0, v2; s_nop 1; v_mfma_f32_{}, v2, v3, 0;"
                                   "s_nop 15; s_nop 3; global_store_dword v1, v{}, s[6:7]",
                                   instruction, 16 + slot)}});
    const auto [report, out] = module.run(0);
    EXPECT_EQ(report, "");
    EXPECT_EQ(std::bit_cast<float>(out.at(lane)), (block * size + row) * (100 + block * size + column)) << instruction;
  }
}

TEST(Vendor, ADryRunRecordsALaunchWithoutRunningIt) {
  const test::ScratchDir folder;
  const Module module("gfx942", std::vector<Snippet>{{"global_store_dword v1, v0, s[6:7]"}});
  const DeviceArray<uint32_t> small(counting(64));
  const DeviceArray<uint32_t> large(Words(1 << 20, 7));
  setenv("GEMMSMITH_EMU_RECORD", folder.path().c_str(), 1);
  setenv("GEMMSMITH_EMU_DRY_RUN", "1", 1);
  EXPECT_EQ(module.launch("k0", 1, 64, {small.address(), large.address()}), "");
  unsetenv("GEMMSMITH_EMU_DRY_RUN");
  unsetenv("GEMMSMITH_EMU_RECORD");
  EXPECT_EQ(large.read().at(1), 7U);
  EXPECT_EQ(test::read_text(folder / "000000/buffer0.before.bin").at(4), 1);
  EXPECT_TRUE(test::read_text(folder / "000000/buffer1.before.bin") == std::string(4 << 20, '\0'));
}

}  // namespace
}  // namespace gemmsmith::emu::testing
