#include "logic/amdgpu/cost.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include "logic/amdgpu/chooser.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "tests/performance/recorded_efficiency.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr std::size_t kAmpleWorkspace = std::size_t{1} << 28;
constexpr ProblemType kHalf{{DataType::f16, DataType::f16, DataType::f16}, true, false};
constexpr ProblemType kDouble{{DataType::f64, DataType::f64, DataType::f64}, false, true};

const Hardware& mi300() { return hardware_for("gfx942"); }

Kernel matrix_kernel(const ProblemType& type, Tile tile, int occupancy = 1) {
  const bool is_double = type.types.a == DataType::f64;
  return {.type = type,
          .tile = tile,
          .waves = {2, 2},
          .threads = 256,
          .workgroups_per_unit = occupancy,
          .traits = Traits{.instruction_m = 16,
                           .instruction_n = 16,
                           .instruction_k = is_double ? 4 : 16,
                           .instruction_cycles = is_double ? 32 : 16}};
}

double seconds(const Kernel& kernel, std::int64_t m, std::int64_t n, std::int64_t k, LaunchOptions options = {}) {
  return predict_seconds({&kernel, options}, packed_problem(kernel.type, m, n, k), mi300());
}

/// On gfx90a, whose clock does not fall with the load.
double unthrottled_seconds(const Kernel& kernel, std::int64_t m, std::int64_t n, std::int64_t k) {
  return predict_seconds({&kernel}, packed_problem(kernel.type, m, n, k), hardware_for("gfx90a"));
}

TEST(CostModel, ALargeProblemRunsJustUnderThePeak) {
  const double peak = 104 * 2048 * 1.7e9;  // with this kernel's instruction
  const double share =
      2.0 * 6656 * 8192 * 8192 / unthrottled_seconds(matrix_kernel(kHalf, {256, 256, 64}), 6656, 8192, 8192) / peak;
  EXPECT_GT(share, 0.75);
  EXPECT_LT(share, 1);
}

TEST(CostModel, OneTileMoreThanTheUnitsCostsASecondRound) {
  const Kernel kernel = matrix_kernel(kDouble, {128, 128, 16});
  EXPECT_NEAR(
      unthrottled_seconds(kernel, 7 * 128, 15 * 128, 8192) / unthrottled_seconds(kernel, 8 * 128, 13 * 128, 8192), 2,
      0.1);
}

TEST(CostModel, EdgeTilesAndKTailsCostAsMuchAsWholeOnes) {
  const Kernel kernel = matrix_kernel(kDouble, {128, 128, 16});
  EXPECT_NEAR(seconds(kernel, 129, 129, 4081) / seconds(kernel, 256, 256, 4096), 1, 0.03);
  const auto added_to_one_step = [&](int k) { return seconds(kernel, 256, 256, k) - seconds(kernel, 256, 256, 16); };
  EXPECT_NEAR(added_to_one_step(17) / added_to_one_step(32), 1, 0.03);
}

TEST(CostModel, LargeTilesWinLargeProblemsAndSmallTilesSmallOnes) {
  const Kernel large = matrix_kernel(kHalf, {256, 256, 32});
  const Kernel small = matrix_kernel(kHalf, {64, 64, 64}, 4);
  EXPECT_LT(seconds(large, 8192, 8192, 8192), seconds(small, 8192, 8192, 8192));
  EXPECT_GT(seconds(large, 512, 512, 512), seconds(small, 512, 512, 512));
  EXPECT_GT(seconds(large, 8192, 8, 8192), seconds(small, 8192, 8, 8192));
}

TEST(CostModel, ResidentWorkgroupsHideLatency) {
  EXPECT_LT(seconds(matrix_kernel(kHalf, {32, 32, 32}, 4), 2048, 2048, 512),
            0.7 * seconds(matrix_kernel(kHalf, {32, 32, 32}, 1), 2048, 2048, 512));
}

TEST(CostModel, AFarKernelLosesToItsOrdinarySibling) {
  for (const ProblemType& type : {kHalf, kDouble}) {
    const Kernel ordinary = matrix_kernel(type, {64, 64, 16});
    Kernel far = ordinary;
    std::get<Traits>(far.traits).far = true;
    EXPECT_LT(seconds(ordinary, 1024, 1024, 1024), seconds(far, 1024, 1024, 1024));
  }
}

TEST(CostModel, TheDefaultTileGroupReusesTheCacheBest) {
  const Kernel kernel = matrix_kernel(kHalf, {256, 256, 32});
  EXPECT_EQ(default_tile_group(kernel, packed_problem(kHalf, 16384, 16384, 64), mi300()), 6);  // 38 units to a die
  EXPECT_EQ(default_tile_group(kernel, packed_problem(kHalf, 16384, 300, 64), mi300()), 2);
  for (const int group : {1, 38}) {
    EXPECT_LT(seconds(kernel, 16384, 16384, 4096), seconds(kernel, 16384, 16384, 4096, {.tile_group = group}));
  }
}

TEST(CostModel, ALongSumOverATinyOutputIsSplitToFillTheChip) {
  const Kernel kernel = matrix_kernel(kDouble, {32, 32, 16}, 4);
  const Problem problem = packed_problem(kDouble, 32, 32, 1'000'000);
  for (const Hardware& hardware : known_hardware()) {
    if (hardware.vendor() != Vendor::amd) continue;
    EXPECT_GE(best_options(kernel, problem, hardware, kAmpleWorkspace).options.split_k, hardware.compute_units)
        << hardware.arch;
  }
  EXPECT_EQ(best_options(kernel, problem, mi300(), 0).options.split_k, 1);
  const Problem ragged = packed_problem(kDouble, 25, 32, 1'000'000);  // its partial sums are padded to 32 rows
  EXPECT_EQ(best_options(kernel, ragged, mi300(), 10 * 32 * 32 * 8).options.split_k, 10);
  EXPECT_EQ(best_options(kernel, problem, mi300(), 10 * 32 * 32 * 8 + 1).options.split_k, 10);
}

/// They come first in the table.
const int kAmdProcessors = static_cast<int>(std::ranges::count(known_hardware(), Vendor::amd, &Hardware::vendor));

TEST(CostModel, TheChosenSplitIsLegalAndCloseToTheBestOfAll) {
  std::mt19937 random(1);
  const auto extent = [&](double bits) {
    return std::llround(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  for (int i = 0; i < 600; ++i) {
    const Hardware& hardware = known_hardware()[i % kAmdProcessors];
    const int side = 32 << (i / kAmdProcessors % 3);
    const Kernel kernel = matrix_kernel(i % 5 ? kHalf : kDouble, {side, side, 32}, 128 / side);
    const Problem problem = packed_problem(kernel.type, extent(12), extent(12), extent(18));
    SCOPED_TRACE(fmt::format("{} on {} with {}", to_string(problem), hardware.arch, side));

    const Estimate chosen = best_options(kernel, problem, hardware, kAmpleWorkspace);
    const std::int64_t steps = ceil_div(problem.k, 32);
    const std::int64_t split = chosen.options.split_k;
    const std::int64_t most =
        kAmpleWorkspace / (round_up(problem.m, 8) * problem.n * size_of(problem.type.types.compute()));
    EXPECT_LT((split - 1) * ceil_div(steps, split), steps);
    EXPECT_LE(split, most);
    EXPECT_DOUBLE_EQ(chosen.seconds, predict_seconds({&kernel, chosen.options}, problem, hardware));
    double least = chosen.seconds;
    for (int other = 1; other <= std::min({steps, most, std::int64_t{1024}}); ++other) {
      least = std::min(least, predict_seconds({&kernel, {.split_k = other}}, problem, hardware));
    }
    EXPECT_LE(chosen.seconds, 1.1 * least);
  }
}

TEST(CostModel, GivingUpEarlyNeverLosesAWinner) {
  std::vector<Kernel> kernels;
  for (int i = 0; i < 100; ++i) {
    const int m = 16 << i % 5, n = 16 << i / 5 % 5;
    Kernel& kernel = kernels.emplace_back(matrix_kernel(kHalf, {m, n, 32 << i / 50}, std::max(256 / (m + n), 1)));
    kernel.declares.argument_version = 1 + i / 25 % 2;
    kernel.helpers = {"reduction"};
    std::get<Traits>(kernel.traits).hand_over_bytes =
        kernel.declares.argument_version > 1 && m * n <= 4096 ? 4 * m * n : 0;
  }
  std::vector<const Kernel*> all;
  all.reserve(kernels.size());
  for (const Kernel& kernel : kernels) all.push_back(&kernel);
  std::mt19937 random(2);
  const auto extent = [&] { return std::llround(std::exp2(std::uniform_real_distribution(0.0, 15.0)(random))); };
  for (int i = 0; i < 5000; ++i) {
    const Hardware& hardware = known_hardware()[i % kAmdProcessors];
    Problem problem = packed_problem(kHalf, extent(), extent(), extent());
    problem.reads_c = false;
    const Demands demands(problem);
    const Query query{problem, demands, kAmpleWorkspace};
    const Favourite best = ask_about_each(all, launch_planner(hardware), hardware, query);
    ASSERT_NE(best.kernel, nullptr);
    ASSERT_EQ(make_chooser(all, hardware)->choose(query).estimate.seconds, best.estimate.seconds)
        << to_string(problem) << " on " << hardware.arch;
  }
}

TEST(CostModel, OnlyTheLastRoundIsSplit) {
  Kernel kernel = matrix_kernel(kHalf, {256, 256, 64});
  kernel.declares.argument_version = 2;
  const Problem problem = packed_problem(kHalf, 20 * 256, 19 * 256, 16384);  // a round and a quarter
  const Solution solution{&kernel, best_options(kernel, problem, mi300(), kAmpleWorkspace).options};
  EXPECT_EQ(solution.options.split_k, 4);
  EXPECT_EQ(launch_planner(mi300()).workspace_bytes(solution, problem, mi300()), 304U * 256 * 256 * 4);
}

TEST(CostModel, ExtremeProblemsHaveFinitePrices) {
  const Kernel kernel = matrix_kernel(kHalf, {64, 64, 32});
  for (const Problem& problem : {packed_problem(kHalf, 0, 8, 8), packed_problem(kHalf, 8, 8, 0),
                                 packed_problem(kHalf, 8, 8, 8, 0), packed_problem(kHalf, kMaxExtent, 1, kMaxExtent)}) {
    const Estimate estimate = best_options(kernel, problem, mi300(), kAmpleWorkspace);
    EXPECT_TRUE(std::isfinite(estimate.seconds) && estimate.seconds >= 0) << to_string(problem);
    EXPECT_EQ(estimate.options.split_k, 1);
  }
}

TEST(Recordings, ColumnsMayComeInAnyOrderAndErrorsNameTheLine) {
  const std::string text =
      "percent_of_peak,type,trans,m,n,k,batch,tile_m,tile_n,tile_k,matrix_instruction,threads,split_k\r\n"
      "50,f16,NT,10,20,30,2,128,64,32,32x32x8x1,256,3\r\n";
  std::istringstream good(text);
  const bench::Recording recording = bench::read_recordings(good, hardware_for("gfx90a")).at(0);
  EXPECT_EQ(to_string(recording.problem), "f16 NT 10x20x30 batch 2");
  EXPECT_EQ(std::get<Traits>(recording.kernel.traits).instruction_cycles, 64);
  EXPECT_EQ(recording.split_k, 3);

  std::istringstream bad(text + "50,f16,NT,10,20,30,2,0,64,32,32x32x8x1,256,3\n");
  EXPECT_THAT([&] { bench::read_recordings(bad, hardware_for("gfx90a")); },
              testing::ThrowsMessage<Error>(testing::StartsWith("recordings:3: tile_m is '0'")));
}

TEST(Recordings, TheShippedConstantsPredictHardwareThatTheirFitNeverSaw) {
  if (!test::corpus_dir()) GTEST_SKIP() << "GEMMSMITH_CORPUS is not set";
  Hardware mi250x = hardware_for("gfx90a");
  mi250x.compute_units = 110;
  std::ifstream csv(*test::corpus_dir() / "tensile/gfx90a-efficiency.csv");
  std::vector<bench::Recording> recordings = bench::read_recordings(csv, mi250x);
  const bench::ErrorSummary errors = bench::summarize_errors(recordings, mi250x, costs_of(mi250x).constants);
  EXPECT_LE(errors.median, 6);
  EXPECT_LE(errors.percentile_90, 15);
}

}  // namespace
}  // namespace gemmsmith::amdgpu
