// Small kernels whose conflicts and stalls can be worked out on paper.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "emulator/timing/interface.hpp"
#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::timing {
namespace {

using testing::assembly_for;
using ::testing::HasSubstr;
using testing::Snippet;
using ::testing::StartsWith;

constexpr int kBufferBytes = 1 << 20;

/// `line` so many times, with {0} counting from 0.
std::string repeat(int count, std::string_view line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(line), i) + ";";
  return text;
}

/// Products into different accumulators, each followed by the filler.
std::string products(int count, const std::string& filler = "", const std::string& opcode = "16x16x16_f16") {
  const std::string inputs = opcode.ends_with("f16") ? "v[2:3], v[4:5]" : "v2, v4";
  return repeat(count,
                "v_mfma_f32_" + opcode + " a[{0}%8*4:{0}%8*4+3], " + inputs + ", a[{0}%8*4:{0}%8*4+3];" + filler);
}

struct Loop {
  std::string body;
  std::string setup;
  int waves = 1;
  int resident = 1;
};

Report model_loop(const std::string& target, const Loop& loop) {
  const Snippet snippet{.body = loop.setup + ";s_mov_b32 s20, 40;s_mov_b32 s21, 0;again:;" + loop.body +
                                ";s_sub_u32 s20, s20, 1;s_cmp_lg_u32 s20, 0;s_cbranch_scc1 again;drain",
                        .range = kBufferBytes,
                        .lds_bytes = 16384};
  const std::string code_object = testing::link(target, assembly_for(target, {snippet}));
  alignas(256) static std::array<std::byte, kBufferBytes> buffer;
  const std::array<void*, 2> pointers{buffer.data(), buffer.data()};
  const std::array<std::span<std::byte>, 1> allocations{buffer};
  const Request request{.code_object = code_object,
                        .kernel = "k0",
                        .threads = static_cast<uint32_t>(loop.waves * testing::wave_size(target)),
                        .arguments = {reinterpret_cast<const char*>(pointers.data()), sizeof pointers},
                        .allocations = allocations,
                        .resident = loop.resident};
  Report report;
  Text error{};
  EXPECT_TRUE(gemmsmith_emu_private_model(&request, &report, &error)) << error.data();
  double all = 0;
  for (const double share : report.loop.shares) all += share;
  EXPECT_NEAR(all, 1, 1e-9) << "every cycle has one cause";
  return report;
}

/// The cycles of an iteration that a lone wave's SIMD spends so.
double cycles_in(const Report& report, Activity activity) {
  return 4 * report.loop.share(activity) * report.loop.cycles_per_iteration;
}

/// On CDNA the loop's three scalar instructions and its jump take 28 cycles, 12 of them under the last product.
constexpr double kLoopOverhead = 16;

TEST(TimingModel, IndependentProductsKeepTheMatrixUnitBusy) {
  const Report report = model_loop("gfx942", {.body = products(16), .waves = 4});
  EXPECT_TRUE(report.uses_matrix_unit);
  EXPECT_EQ(report.loop.instructions, 19);
  EXPECT_DOUBLE_EQ(report.loop.cycles_per_iteration, 16 * 16 + kLoopOverhead);
  EXPECT_DOUBLE_EQ(report.loop.share(Activity::multiplying), 256 / (256 + kLoopOverhead));
  EXPECT_EQ(report.multiplying_cycles, 40 * 256);
  EXPECT_THAT(report.loop.worst_stalls[0].text.data(), StartsWith("s_cbranch_scc1"));
}

TEST(TimingModel, ThreeInstructionsHideUnderAProductAndAFourthDoesNot) {
  const auto iteration = [](int fillers) {
    return model_loop("gfx942", {products(8, repeat(fillers, "v_mov_b32 v10, 0")) + products(1)})
        .loop.cycles_per_iteration;
  };
  EXPECT_DOUBLE_EQ(iteration(3), iteration(0));
  EXPECT_DOUBLE_EQ(iteration(4), iteration(0) + 8 * 4);
}

TEST(TimingModel, SinglePrecisionProductsBlockTheVectorUnitFromGfx942On) {
  const auto iteration = [](const std::string& target, const std::string& opcode) {
    return model_loop(target, {products(8, "v_mov_b32 v10, 0", opcode) + products(1, "", opcode)})
        .loop.cycles_per_iteration;
  };
  EXPECT_DOUBLE_EQ(iteration("gfx90a", "16x16x4f32"), 9 * 32);
  EXPECT_DOUBLE_EQ(iteration("gfx942", "16x16x4_f32"), 9 * 32 + 8 * 4);
}

TEST(TimingModel, NopsCountAsHazards) {
  const Report report = model_loop("gfx942", {products(1, "s_nop 9") + products(1)});
  EXPECT_NEAR(cycles_in(report, Activity::hazard), 40 - 12, 1e-9);
  EXPECT_EQ(report.loop.share(Activity::no_wave), 0.75);
}

TEST(TimingModel, AReadThatIsAwaitedAtOnceStallsAndOneIssuedAheadDoesNot) {
  const std::string read = "ds_read_b128 v[8:11], v1;";
  const std::string wait = "s_waitcnt lgkmcnt(0);";
  const std::string setup = "v_lshlrev_b32 v1, 4, v0";
  const Report eager = model_loop("gfx942", {read + wait + products(8), setup});
  EXPECT_NEAR(cycles_in(eager, Activity::lds_wait), 64 - 8, 1e-9);
  EXPECT_THAT(eager.loop.worst_stalls[0].text.data(), StartsWith("s_waitcnt"));
  EXPECT_EQ(model_loop("gfx942", {read + products(8) + wait, setup}).loop.share(Activity::lds_wait), 0);
}

TEST(TimingModel, TheLdsServes128BytesACycle) {
  const Loop loop{products(8, "ds_read_b128 v[8+{0}*4:11+{0}*4], v1") + "s_waitcnt lgkmcnt(7)",
                  "v_lshlrev_b32 v1, 4, v0", 4};
  const Report report = model_loop("gfx942", loop);
  EXPECT_NEAR(report.loop.cycles_per_iteration, 4 * 8 * 1024 / 128.0, 8);
  EXPECT_NEAR(report.loop.share(Activity::multiplying), 0.5, 0.02);
  EXPECT_GT(report.loop.share(Activity::lds_queue) + report.loop.share(Activity::lds_wait), 0.3);
}

TEST(TimingModel, OtherWorkgroupsHideMemoryLatency) {
  Loop loop{"buffer_load_dword v8, v1, s[8:11], s21 offen;s_add_u32 s21, s21, 1024;drain;" + products(16), "", 4};
  const Report alone = model_loop("gfx942", loop);
  EXPECT_NEAR(alone.loop.share(Activity::memory_wait) * alone.loop.cycles_per_iteration, 700, 20);
  loop.resident = 0;
  const Report together = model_loop("gfx942", loop);
  EXPECT_EQ(together.resident, 4);
  EXPECT_GT(together.loop.share(Activity::multiplying), 2 * alone.loop.share(Activity::multiplying));
}

TEST(TimingModel, StreamingLoadsAreBoundByTheL2CacheAndRepeatedOnesByTheAddressUnit) {
  const auto iteration = [](int advance) {
    const std::string load =
        fmt::format("buffer_load_dwordx4 v[8:11], v1, s[8:11], s21 offen;s_add_u32 s21, s21, {};", advance);
    return model_loop("gfx90a", {repeat(4, load) + products(1, "", "16x16x16f16"), "v_lshlrev_b32 v1, 4, v0", 4}).loop;
  };
  EXPECT_NEAR(iteration(4096).cycles_per_iteration, 16 * 1024 / 37.0, 15);
  EXPECT_GT(iteration(4096).share(Activity::memory_queue), 0.5);
  EXPECT_NEAR(iteration(0).cycles_per_iteration, 16 * 1024 / 64.0, 15);
}

TEST(TimingModel, ABarrierMakesAllWaitForTheSlowestWave) {
  const std::string first_wave_dawdles =
      "s_cmp_lg_u32 s22, 0;s_cbranch_scc1 met;" + repeat(100, "v_mov_b32 v10, 0") + "met:;";
  for (const char* target : {"gfx942", "gfx1201"}) {
    const Report report = model_loop(target, {first_wave_dawdles + "meet;v_fma_f32 v11, v2, v3, v4",
                                              "s_nop 1;v_readfirstlane_b32 s22, v0;s_nop 1", 4});
    EXPECT_NEAR(report.loop.share(Activity::barrier), 0.65, 0.12) << target;
  }
}

TEST(TimingModel, RdnaWaitsFiveCyclesForAVectorResult) {
  for (const char* target : {"gfx1030", "gfx1100", "gfx1201"}) {
    const Report chained = model_loop(target, {repeat(32, "v_fma_f32 v10, v2, v3, v10")});
    const Report apart = model_loop(target, {repeat(32, "v_fma_f32 v[10+{0}], v2, v3, v[10+{0}]")});
    EXPECT_FALSE(chained.uses_matrix_unit);
    EXPECT_NEAR(cycles_in(chained, Activity::hazard), 31 * 4, 1e-9) << target;
    EXPECT_EQ(cycles_in(apart, Activity::hazard), 0) << target;
    EXPECT_NEAR(cycles_in(apart, Activity::multiplying), 32, 1e-9) << target;
  }
}

TEST(TimingModel, DualIssuePairsStallWhenTheirRegistersCrowdABank) {
  const auto iteration = [](const std::string& second_pair) {
    const std::string body = "v_dual_fmac_f32 v[8+{0}*8], v2, v4 :: v_dual_fmac_f32 v[9+{0}*8], v3, v5;" + second_pair;
    return model_loop("gfx1100", {repeat(6, body)}).loop.cycles_per_iteration;
  };
  const double spread = iteration("v_dual_fmac_f32 v[10+{0}*8], v2, v4 :: v_dual_fmac_f32 v[11+{0}*8], v3, v5");
  const double crowded = iteration("v_dual_fmac_f32 v[12+{0}*8], v2, v0 :: v_dual_fmac_f32 v[13+{0}*8], v3, v1");
  EXPECT_LT(spread, 12 + 3 + 16 + 6) << "a pair a cycle, and the loop's own instructions";
  EXPECT_GT(crowded, spread + 12);
}

TEST(TimingModel, PackedSinglePrecisionDoesNotHideUnderAProduct) {
  const auto iteration = [](const std::string& filler) {
    return model_loop("gfx950", {products(8, filler) + products(1)}).loop.cycles_per_iteration;
  };
  EXPECT_DOUBLE_EQ(iteration("v_pk_mul_f32 v[10:11], v[2:3], v[4:5]"), iteration("v_mul_f32 v10, v2, v4") + 8 * 4);
}

TEST(TimingModel, WmmaTakesItsFamilysCycles) {
  const std::string wmma = "v_wmma_f32_16x16x16_f16 v[32+{0}*8:39+{0}*8], {1}, v[32+{0}*8:39+{0}*8];";
  const auto busy_cycles = [&](const char* target, const char* inputs) {
    const std::string body = fmt::format(fmt::runtime(wmma), 0, inputs) + fmt::format(fmt::runtime(wmma), 1, inputs);
    return cycles_in(model_loop(target, {body}), Activity::multiplying);
  };
  EXPECT_NEAR(busy_cycles("gfx1100", "v[8:15], v[16:23]"), 2 * 32, 1e-9);
  EXPECT_NEAR(busy_cycles("gfx1201", "v[8:11], v[16:19]"), 2 * 16, 1e-9);
}

struct BankCase {
  const char* target;
  const char* access;
  std::string address;  ///< Sets v1 from the lane in v0.
  int cycles;
  int conflicts;
};

std::string stride(int bytes) { return fmt::format("v_mul_u32_u24 v1, {}, v0", bytes); }

/// 16 bytes to a lane in order, but lanes 16 to 31 of each 32 trade places with those four away.
const std::string kTraded = "v_lshrrev_b32 v1, 2, v0;v_and_b32 v1, 4, v1;v_xor_b32 v1, v1, v0;v_lshlrev_b32 v1, 4, v1";

TEST(TimingModel, BankConflicts) {
  const BankCase cases[] = {
      {"gfx90a", "ds_read_b32 v8, v1", stride(4), 2, 0},
      {"gfx90a", "ds_read_b32 v8, v1", stride(0), 2, 0},  // a broadcast
      {"gfx90a", "ds_read_u16 v8, v1", stride(2), 2, 0},
      {"gfx90a", "ds_read_b32 v8, v1", stride(128), 64, 62},
      {"gfx90a", "ds_read_b32 v8, v1", stride(132), 2, 0},
      {"gfx942", "ds_read2_b32 v[8:9], v1 offset1:1", stride(8), 8, 4},
      {"gfx942", "ds_read_b64 v[8:9], v1", stride(16), 8, 4},
      {"gfx942", "ds_read_b128 v[8:11], v1", stride(16), 8, 0},
      {"gfx942", "ds_read_b128 v[8:11], v1", stride(64), 32, 24},
      {"gfx942", "ds_read_b128 v[8:11], v1", kTraded, 16, 8},  // lanes 0-3 and 20-23 now share banks
      {"gfx942", "ds_write_b128 v1, v[8:11]", kTraded, 8, 0},
      {"gfx950", "ds_read_b64 v[8:9], v1", stride(8), 2, 0},
      {"gfx950", "ds_write_b64 v1, v[8:9]", stride(8), 4, 0},
      {"gfx950", "ds_read_b128 v[8:11], v1", stride(16), 4, 0},
      {"gfx950", "ds_read_b128 v[8:11], v1", kTraded, 8, 4},
      {"gfx1030", "ds_read_b32 v8, v1", stride(8), 2, 1},
      {"gfx1100", "ds_load_b128 v[8:11], v1", kTraded, 8, 4},
      {"gfx1201", "ds_load_b128 v[8:11], v1", kTraded, 4, 0},
  };
  for (const auto& [target, access, address, cycles, conflicts] : cases) {
    SCOPED_TRACE(fmt::format("{} on {} after {}", access, target, address));
    const LoopReport loop =
        model_loop(target, {std::string(access) + ";drain;v_fma_f32 v12, v2, v3, v4", address}).loop;
    EXPECT_EQ(loop.lds_cycles, cycles);
    EXPECT_EQ(loop.conflict_cycles, conflicts);
    EXPECT_THAT(loop.worst_conflict.text.data(), StartsWith(conflicts ? access : ""));
  }
}

TEST(Occupancy, TheScarcestResourceSetsIt) {
  const auto occupancy = [](const std::string& target, int lds_bytes) {
    const std::string code_object = testing::link(target, assembly_for(target, {{.lds_bytes = lds_bytes}}));
    std::string found;
    const auto receive = [](void* text, const char*, const char*, const KernelResources* resources) {
      const auto& [workgroups, waves, limit] = resources->occupancy;
      *static_cast<std::string*>(text) = fmt::format("{} {} {}", workgroups, waves, limit);
    };
    Text error{};
    EXPECT_TRUE(gemmsmith_emu_private_describe(code_object.data(), code_object.size(), receive, &found, &error));
    return found;
  };
  // Workgroups of 256 threads, with 128 registers on CDNA and 64 on RDNA.
  EXPECT_EQ(occupancy("gfx942", 1024), "4 4 vector registers");
  EXPECT_EQ(occupancy("gfx942", 21504), "3 3 LDS");
  EXPECT_EQ(occupancy("gfx942", 21508), "2 2 LDS");
  EXPECT_EQ(occupancy("gfx950", 65536), "2 2 LDS");
  EXPECT_EQ(occupancy("gfx1100", 0), "8 16 wave slots");
  EXPECT_EQ(occupancy("gfx1201", 40960), "3 6 LDS");
}

TEST(TimingModel, AFaultComesBackAsText) {
  const std::string code_object = testing::link("gfx942", assembly_for("gfx942", {{}}));
  Report report;
  Text error{};
  const Request request{.code_object = code_object, .kernel = "absent", .threads = 64};
  EXPECT_FALSE(gemmsmith_emu_private_model(&request, &report, &error));
  EXPECT_THAT(error.data(), HasSubstr("no kernel absent"));
}

}  // namespace
}  // namespace gemmsmith::emu::timing
