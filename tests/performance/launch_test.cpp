// Whole launches in the timing model, of kernels whose limits can be worked out on paper.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include "emulator/timing/interface.hpp"
#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::timing {
namespace {

using ::testing::HasSubstr;

constexpr uint32_t kUnits = 256;
constexpr size_t kOperandBytes = size_t{1} << 30;

/// Launches of four waves on gfx950, each workgroup with a unit to itself.
class WholeLaunch : public ::testing::Test {
 protected:
  ~WholeLaunch() override { munmap(memory_, 2 * kOperandBytes); }

  static std::string loop(int count, const std::string& body) {
    return fmt::format("s_mov_b32 s20, {}; 9: {}; s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 9b;",
                       count, body);
  }

  /// 256 cycles of them.
  static std::string products() {
    std::string text;
    for (int i = 0; i < 16; ++i)
      text += fmt::format("v_mfma_f32_16x16x32_bf16 a[{0}:{1}], v[20:23], v[24:27], a[{0}:{1}];", 4 * i, 4 * i + 3);
    return text;
  }

  /// Each workgroup moves 4 KiB at a time, from `start` bytes into the buffer.
  static std::string stream(const std::string& start, int count,
                            const std::string& access = "buffer_load_dwordx4 v[8:11], v1, s[8:11], s21 offen") {
    return "v_lshlrev_b32 v1, 4, v0; s_mul_i32 s21, " + start + ";" +
           loop(count, access + "; s_add_u32 s21, s21, 4096") + "drain";
  }

  LaunchReport model(const std::string& body, uint32_t workgroups, const std::string& name = "k0") {
    const testing::Snippet snippet{.body = body, .range = kOperandBytes, .lds_bytes = 100'000};
    const std::string code_object =
        testing::link("gfx950", testing::replaced(testing::assembly_for("gfx950", {snippet}), "k0", name));
    const std::array<std::span<std::byte>, 2> allocations{
        {{memory_, in_bytes_}, {memory_ + kOperandBytes, kOperandBytes}}};
    const std::array pointers{allocations[0].data(), allocations[1].data()};
    const LaunchRequest request{.code_object = code_object,
                                .kernel = name,
                                .grid = {workgroups, 1, 1},
                                .block = {256, 1, 1},
                                .arguments = {reinterpret_cast<const char*>(pointers.data()), sizeof pointers},
                                .allocations = allocations};
    LaunchReport report;
    if (Text error{}; !gemmsmith_emu_private_model_launch(&request, &report, &error))
      throw std::runtime_error(error.data());
    return report;
  }

  static double running_seconds(const LaunchReport& report) { return report.seconds - report.launch_seconds; }

  size_t in_bytes_ = kOperandBytes;
  std::byte* const memory_ = static_cast<std::byte*>(
      mmap(nullptr, 2 * kOperandBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
};

TEST_F(WholeLaunch, TheIterationsLeftOutTakeAsLongAsThoseKept) {
  // The loop's own instructions add 16 cycles.
  EXPECT_NEAR(model(loop(10'015, products()), 1).unit.cycles - model(loop(15, products()), 1).unit.cycles, 10'000 * 272,
              10);
}

TEST_F(WholeLaunch, OneWorkgroupTooManyTakesARoundMore) {
  const std::string body = loop(1000, products());
  const LaunchReport full = model(body, 3 * kUnits);
  const LaunchReport over = model(body, 3 * kUnits + 1);
  EXPECT_EQ(full.rounds, 3);
  EXPECT_EQ(over.rounds, 4);
  EXPECT_NEAR(over.cycles - full.cycles, 272'000, 4000);
}

TEST_F(WholeLaunch, WorkgroupsThatEndAtOnceDoNotStandForTheOthers) {
  const auto with_busy = [&](uint32_t busy, uint32_t all) {
    const std::string choose = fmt::format("s_cmp_lt_u32 s2, {}; s_cselect_b32 s22, 1000, 1;", busy);
    return model(choose + testing::replaced(loop(7, products()), "s20, 7", "s20, s22"), all);
  };
  for (const uint32_t busy : {kUnits / 2, 3 * kUnits + 1}) {
    const LaunchReport exact = with_busy(busy, busy), roomy = with_busy(busy, 9 * kUnits);
    EXPECT_EQ(roomy.rounds, exact.rounds);
    EXPECT_GT(roomy.cycles, exact.cycles);
    EXPECT_LT(roomy.cycles, exact.cycles + 20'000);
  }
}

TEST_F(WholeLaunch, RoundsOfShorterWorkgroupsTakeLess) {
  const auto cycles_with_long_ones = [&](uint32_t count) {
    const std::string choose = fmt::format("s_cmp_lt_u32 s2, {}; s_cselect_b32 s22, 1000, 50;", count);
    return model(choose + testing::replaced(loop(7, products()), "s20, 7", "s20, s22"), 6 * kUnits).cycles;
  };
  EXPECT_NEAR(cycles_with_long_ones(6 * kUnits) - cycles_with_long_ones(4 * kUnits), 2 * 950 * 272, 10'000);
  EXPECT_NEAR(cycles_with_long_ones(kUnits) - cycles_with_long_ones(0), 950 * 272, 10'000);
}

TEST_F(WholeLaunch, AFullChipLosesClock) {
  const std::string body = loop(1000, products());
  EXPECT_NEAR(model(body, 1).clock_hz, 2.4e9, 1e7);
  EXPECT_LT(model(body, kUnits).clock_hz, 0.95 * model(body, kUnits / 2).clock_hz);
}

TEST_F(WholeLaunch, AllUnitsTogetherAreBoundByMemoryAndOneByItsLoadsInFlight) {
  const std::string body = stream("s2, 0x400000", 1024);
  const LaunchReport all = model(body, kUnits);
  EXPECT_NEAR(all.memory_bytes / kOperandBytes, 1, 0.01);
  EXPECT_THAT(all.memory_bytes / running_seconds(all) / all.memory_bytes_per_second,
              ::testing::AllOf(::testing::Gt(0.95), ::testing::Le(1.001)));
  EXPECT_LT(all.memory_bytes_per_second, 8e12);
  const LaunchReport one = model(body, 1);
  EXPECT_LT(one.memory_bytes / running_seconds(one) / one.clock_hz, 40)
      << "of the 64 bytes a cycle that its cache can take";
}

TEST_F(WholeLaunch, OnlyWorkgroupsOfOneDieShareItsL2Cache) {
  in_bytes_ = size_t{32} << 20;
  // Eight dies take the workgroups in turn. Every 32 read the same data, in one case on one die.
  const LaunchReport together = model("s_and_b32 s2, s2, 7;" + stream("s2, 0x400000", 1024), kUnits);
  const LaunchReport apart = model("s_lshr_b32 s2, s2, 5;" + stream("s2, 0x400000", 1024), kUnits);
  EXPECT_NEAR(together.l2_hit_rate, 31 / 32.0, 0.005);
  EXPECT_NEAR(apart.l2_hit_rate, 3 / 4.0, 0.005);
  EXPECT_NEAR(apart.memory_bytes / in_bytes_, 1, 0.02) << "the last cache serves the other dies";
}

TEST_F(WholeLaunch, StoresMustLeaveTheChipsCaches) {
  const LaunchReport report =
      model(stream("s2, 0x400000", 1024, "buffer_store_dwordx4 v[8:11], v1, s[12:15], s21 offen"), kUnits);
  EXPECT_NEAR(report.memory_bytes / kOperandBytes, 0.75, 0.01) << "a quarter stays in the last cache";
  EXPECT_GE(running_seconds(report), 0.999 * report.memory_bytes / report.memory_bytes_per_second);
}

TEST_F(WholeLaunch, TheWorkOfTheLastToArriveCounts) {
  const auto with_last = [&](int iterations) {
    return model(
        "v_readfirstlane_b32 s22, v0; s_cmp_eq_u32 s22, 0; s_cbranch_scc0 1f; s_mov_b64 exec, 1; v_mov_b32 v4, 1;"
        "global_atomic_add v5, v1, v4, s[6:7] sc0; drain; ds_write_b32 v1, v5; drain; s_mov_b64 exec, -1;"
        "1: meet; v_mov_b32 v4, 0; ds_read_b32 v5, v4; drain; v_readfirstlane_b32 s21, v5; s_cmp_eq_u32 s21, 99; "
        "s_cbranch_scc0 2f;" +
            loop(iterations, products()) + "2:",
        100);
  };
  EXPECT_NEAR(with_last(200).unit.cycles - with_last(100).unit.cycles, 100 * 272, 10);
  EXPECT_EQ(memory_[kOperandBytes], std::byte{0}) << "the counter is left as it was";
}

TEST_F(WholeLaunch, ACountThatEachLaneLoadsIsFollowed) {
  const auto cycles_with = [&](int count) {
    std::fill_n(reinterpret_cast<int*>(memory_), 256, count);
    return model("global_load_dword v4, v1, s[4:5]; drain; v_readfirstlane_b32 s22, v4;" +
                     testing::replaced(loop(7, products()), "s20, 7", "s20, s22"),
                 1)
        .unit.cycles;
  };
  EXPECT_NEAR(cycles_with(200) - cycles_with(100), 100 * 272, 10);
}

TEST_F(WholeLaunch, AWorkgroupMayWaitForALaterOneButNotForever) {
  const std::string waits = "1: s_load_dword s21, s[6:7], 0 glc; drain; s_cmp_eq_u32 s21, 0; s_cbranch_scc1 1b;";
  EXPECT_GT(
      model("s_cmp_eq_u32 s2, 0; s_cbranch_scc1 1f; s_store_dword s2, s[6:7], 0 glc; s_endpgm;" + waits, 2).cycles, 0);
  EXPECT_THAT([&] { model(waits, 2); }, ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("waits for another")));
}

TEST_F(WholeLaunch, TheKernelsNameMakesNoDifference) {
  const std::string body = stream("s2, 0x10000", 100) + ";" + loop(50, products());
  EXPECT_EQ(model(body, 300, "gemm_bf16_TN").seconds, model(body, 300, "Cijk_Alik_Bljk").seconds);
}

}  // namespace
}  // namespace gemmsmith::emu::timing
