// The wgmma family's plans and launches on any machine, its assembly where ptxas is, and its results on a Hopper GPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "bench/hopper_costs/timings.hpp"
#include "generator/files.hpp"
#include "generator/library_builder.hpp"
#include "generator/library_kernels.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/process.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"
#include "runtime/library/library.hpp"
#include "tests/support/files.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::hopper {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using enum DataType;

constexpr ProblemType kBf16Tn{{bf16, bf16, bf16}, true, false};
constexpr DeviceAddress kWorkspace = DeviceAddress{5} << 40;

const Hardware& sm_90a() { return hardware_for("sm_90a"); }

/// All that a search can propose, for one type of each kind in each transpose.
const std::vector<Kernel>& search_kernels() {
  static const std::vector<Kernel> kernels = [] {
    std::vector<Kernel> all;
    for (const GemmTypes types :
         {GemmTypes{bf16, bf16, bf16}, {f16, f16, f32}, {e4m3, e5m2, f16}, {i8, i8, i32}, {xf32, xf32, f32}}) {
      for (const int trans : {0, 1, 2, 3}) {
        const ProblemType type{types, trans / 2 == 1, trans % 2 == 1};
        std::ranges::move(ptx::wgmma_generator().propose(type, Breadth::search), std::back_inserter(all));
      }
    }
    return all;
  }();
  return kernels;
}

Kernel wgmma_kernel(const Tile& tile, const Grid& cluster = {}, const ProblemType& type = kBf16Tn) {
  return *ptx::wgmma_generator().plan({.type = type, .tile = tile, .cluster = cluster});
}

/// The launches of one execution, on operands that have just the alignment that the problem promises.
struct Execution final : LaunchSink {
  struct Product {
    WgmmaArguments arguments;
    std::uint32_t blocks, cluster;
  };

  Execution(const Solution& solution, const Problem& problem, Operands operands = {})
      : workspace_bytes(launch_planner(sm_90a()).workspace_bytes(solution, problem, sm_90a())) {
    operands.a = (DeviceAddress{1} << 40) + problem.a.alignment;
    operands.b = (DeviceAddress{2} << 40) + problem.b.alignment;
    operands.c = (DeviceAddress{4} << 40) + problem.c.alignment;
    operands.d = (DeviceAddress{3} << 40) + problem.d.alignment;
    operands.workspace = kWorkspace;
    launch_planner(sm_90a()).launch(solution, problem, operands, sm_90a(), *this);
  }

  void launch(const Launch& launch) override {
    maps.insert(maps.end(), launch.tensor_maps, launch.tensor_maps + launch.tensor_map_count);
    const auto keep = [&](auto& arguments) { std::memcpy(&arguments, launch.arguments.data(), sizeof arguments); };
    const bool is_product = launch.entry_point.starts_with("gemm_");
    steps.emplace_back(is_product ? "product" : launch.entry_point);
    if (is_product) keep(products.emplace_back(Product{{}, launch.workgroups, launch.cluster}).arguments);
    if (launch.entry_point.starts_with(kRepackHelper)) keep(repacks.emplace_back());
  }

  std::size_t workspace_bytes;
  std::vector<std::string> steps;
  std::vector<Product> products;
  std::vector<RepackArguments> repacks;
  std::vector<TensorMap> maps;
};

/// A kernel with options that it allows, and a case of a few of its tiles.
std::pair<Solution, TestCase> draw_execution(const Kernel& kernel, std::mt19937_64& random) {
  CaseLimits limits = limits_for(kernel);
  if (random() % 2 == 0) limits.alignment_a = limits.alignment_b = limits.alignment_d = kTmaAlignment;
  if (random() % 4 == 0) limits.max_k *= 6;
  if (random() % 4 == 0) {  // so that blocks take several tiles each
    limits.max_m = 3000;
    limits.max_n = 1500;
    limits.max_batch = 1;
  }
  const TestCase test = random_test_case(random(), kernel.type, limits);
  const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
  Solution solution{&kernel, {.split_k = 1 + up_to(1) * up_to(9), .tile_group = up_to(3)}};
  if (!launch_planner(sm_90a()).allows(solution, test.problem)) solution.options.split_k = 1;
  return {solution, test};
}

void for_random_executions(const std::function<void(const Geometry&, const Problem&, const Execution&)>& check) {
  std::mt19937_64 random;
  for (const Kernel& kernel : search_kernels()) {
    const auto [solution, test] = draw_execution(kernel, random);
    SCOPED_TRACE(solution_name(solution) + " on " + to_string(test));
    check(Geometry(kernel), test.problem, Execution(solution, test.problem, {.alpha = test.alpha, .beta = test.beta}));
    if (testing::Test::HasFailure()) return;
  }
}

TEST(WgmmaDivisor, DividesEveryNumberOf31Bits) {
  std::mt19937 random;
  for (int round = 0; round < 20'000; ++round) {
    const Divisor divisor(std::max<std::int64_t>(random() >> (1 + round % 31), 1));
    const std::uint32_t multiple = kMaxExtent / divisor.value * divisor.value;
    for (const std::uint32_t number : {0U, multiple - 1, multiple, std::uint32_t{kMaxExtent}}) {
      const auto high = static_cast<std::uint32_t>(std::uint64_t{number} * divisor.multiplier >> 32);
      ASSERT_EQ((high + number) >> divisor.shift, number / divisor.value) << number << " / " << divisor.value;
    }
  }
}

TEST(WgmmaPlan, AKernelsOwnParametersGiveItBack) {
  for (const Kernel& kernel : search_kernels()) {
    const auto& traits = std::get<Traits>(kernel.traits);
    const auto again = ptx::wgmma_generator().plan({.type = kernel.type,
                                                    .tile = kernel.tile,
                                                    .waves = kernel.waves,
                                                    .stages = traits.stages,
                                                    .cluster = Grid{traits.cluster_m, traits.cluster_n},
                                                    .aligned = !traits.realigns,
                                                    .swapped = traits.swapped});
    ASSERT_TRUE(again) << kernel.name;
    EXPECT_EQ(*again, kernel);
  }
}

TEST(WgmmaPlan, ClustersAndOutputTypesShareTheirCode) {
  const Kernel plain = wgmma_kernel({128, 256});
  for (const Kernel& other :
       {wgmma_kernel({128, 256}, {4, 2}), wgmma_kernel({128, 256}, {}, {{bf16, bf16, f32}, true})}) {
    EXPECT_NE(other.name, plain.name);
    EXPECT_EQ(ptx::wgmma_generator().emit(other)->text, ptx::wgmma_generator().emit(plain)->text);
  }
}

TEST(WgmmaPlan, ASwappedKernelSharesTheCodeOfTheSwappedProblemAndHasNoEpilogue) {
  const ProblemType nn{kBf16Tn.types};
  const Kernel kernel = *ptx::wgmma_generator().plan({.type = nn, .tile = Tile{176, 128}, .swapped = true});
  EXPECT_EQ(kernel.entry_point(), wgmma_kernel({128, 176}, {}, {nn.types, true, true}).entry_point());
  Problem problem = packed_problem(nn, 1000, 300, 64);
  problem.reads_c = false;
  EXPECT_TRUE(accepts(kernel, problem));
  const GemmArguments gemm = Execution({&kernel}, problem).products[0].arguments.gemm;
  EXPECT_EQ(std::tuple(gemm.m, gemm.n, gemm.a.address >> 40), std::tuple(300, 1000, 2));
  problem.reads_c = true;
  EXPECT_FALSE(accepts(kernel, problem));
}

TEST(WgmmaPlan, RejectsWithAReason) {
  const auto reason = [](KernelRequest request, bool trans_b = false) {
    request.type = {kBf16Tn.types, true, trans_b};
    const auto kernel = ptx::wgmma_generator().plan(request);
    return kernel ? "" : kernel.error();
  };
  EXPECT_THAT(reason({.tile = Tile{96, 128}}), HasSubstr("tile's m"));
  EXPECT_THAT(reason({.tile = Tile{128, 100}}), HasSubstr("multiple of 8"));
  EXPECT_THAT(reason({.tile = Tile{128, 104}}, true), HasSubstr("multiple of 16"));
  EXPECT_THAT(reason({.tile = Tile{128, 128, 96}}), HasSubstr("tile's k"));
  EXPECT_THAT(reason({.tile = Tile{256, 256}}), HasSubstr("registers"));
  EXPECT_THAT(reason({.stages = 9}), HasSubstr("shared memory"));
  EXPECT_THAT(reason({.stages = 1}), HasSubstr("stages"));
  EXPECT_THAT(reason({.cluster = Grid{3, 1}}), HasSubstr("cluster"));
  EXPECT_THAT(reason({.cluster = Grid{4, 4}}), HasSubstr("cluster"));
  EXPECT_THAT(reason({.tile = Tile{128, 96}, .swapped = true}), HasSubstr("with m and n swapped"));
  EXPECT_THAT(reason({.aligned = false}), HasSubstr("aligned"));
  EXPECT_THAT(reason({.tile = Tile{128, 128}, .cluster = Grid{2, 1}, .aligned = false}), HasSubstr("cluster"));
  EXPECT_THAT(reason({.tile = Tile{128, 96}, .aligned = false}, true), HasSubstr("64 with B transposed"));
  EXPECT_THAT(reason({.tile = Tile{128, 128}, .stages = 2, .aligned = false}), HasSubstr("3 stages"));
}

TEST(WgmmaPlan, ATableCannotAskForAnImpossibleCluster) {
  Table table{"sm_90a", {wgmma_kernel({128, 256}, {4, 2})}};
  EXPECT_NO_THROW(check(table));
  for (const Grid cluster : {Grid{4, 4}, Grid{3, 1}}) {
    auto& traits = std::get<Traits>(table.kernels[0].traits);
    traits.cluster_m = cluster.m;
    traits.cluster_n = cluster.n;
    EXPECT_ANY_THROW(check(table));
  }
}

TEST(WgmmaLaunch, SplitsKWithinClustersWhereTheyAllFitAtOnce) {
  const Kernel kernel = wgmma_kernel({64, 16, 256});
  const Problem problem = packed_problem(kBf16Tn, 4096, 16, 4096);
  const Execution within({&kernel, {.split_k = 2}}, problem);
  EXPECT_THAT(within.steps, ElementsAre("product"));
  EXPECT_EQ(within.products[0].cluster, 2U);
  EXPECT_EQ(within.workspace_bytes, 0U);

  const Execution through({&kernel, {.split_k = 4}}, problem);
  EXPECT_THAT(through.steps, ElementsAre("product", testing::StartsWith("reduce_fragments_f32_")));
  EXPECT_EQ(through.workspace_bytes, sizeof(float) * 4 * 4096 * 16);
}

TEST(WgmmaLaunch, RepacksOnlyWhatTmaCannotLoad) {
  const Kernel kernel = wgmma_kernel({128, 128}, {}, {kBf16Tn.types, false, true});
  const Execution odd_b({&kernel}, packed_problem(kernel.type, 1000, 999, 1001));
  EXPECT_THAT(odd_b.steps, ElementsAre(testing::StartsWith("repack_operands_"), "product"));
  EXPECT_EQ(odd_b.workspace_bytes, 2U * 1024 * 1001);

  const Kernel tn = wgmma_kernel({128, 128});
  EXPECT_THAT(Execution({&tn}, packed_problem(kBf16Tn, 50257, 2048, 768)).steps, ElementsAre("product"));
  EXPECT_THAT(Execution({&tn}, packed_problem(kBf16Tn, 9, 9, 9), {.alpha = {0}}).steps, ElementsAre("product"));
  EXPECT_THAT(Execution({&tn}, packed_problem(kBf16Tn, 9, 0, 9)).steps, ElementsAre());
}

TEST(WgmmaLaunch, RepacksLargeOperandsInPartsThatCoverD) {
  const Kernel kernel = wgmma_kernel({128, 256});
  const Problem problem = packed_problem(kBf16Tn, 9001, 7001, 8001, 2);
  const Execution execution({&kernel}, problem);
  EXPECT_LE(execution.workspace_bytes, 32U << 20);
  std::set<DeviceAddress> corners;
  std::int64_t elements = 0;
  for (const auto& [arguments, blocks, cluster] : execution.products) {
    EXPECT_TRUE(corners.insert(arguments.gemm.d.address).second);
    elements += std::int64_t{arguments.gemm.m} * arguments.gemm.n * arguments.gemm.batch;
  }
  EXPECT_EQ(elements, problem.m * problem.n * problem.batch);
}

TEST(WgmmaLaunch, WhereCIsReadTilesOverlapOnlyByBoxesThatOneOfThemStores) {
  const Kernel kernel = wgmma_kernel({128, 128});
  const auto last_column = [&](std::int64_t m, const Scalar& beta) {
    const Execution execution({&kernel}, packed_problem(kBf16Tn, m, 200, 64), {.beta = beta});
    return execution.products[0].arguments.order.last_column;
  };
  EXPECT_EQ(last_column(256, {0}), 72U);
  EXPECT_EQ(last_column(256, {1}), 96U);
  // Plain stores know nothing of their neighbours.
  EXPECT_GE(last_column(255, {1}), 128U);
  EXPECT_GE(last_column(256, {.address = 256}), 128U);
}

/// The consumers wait for the stages of C if they see a beta and products, so the loader must agree with them.
TEST(WgmmaLaunch, StagesCOnlyWhereTheKernelIsSureToReadIt) {
  const Kernel kernel = wgmma_kernel({128, 256});
  const auto c_steps = [&](const Operands& operands, int split_k = 1) {
    const Execution execution({&kernel, {.split_k = split_k}}, packed_problem(kBf16Tn, 256, 256, 256), operands);
    const WgmmaArguments& arguments = execution.products[0].arguments;
    EXPECT_TRUE(arguments.c_steps == 0 || (arguments.whole_tile_epilogue != 0 && arguments.knows_operands != 0));
    return arguments.c_steps;
  };
  EXPECT_EQ(c_steps({.beta = {1}}), 2U);
  EXPECT_EQ(c_steps({.beta = {1}}, 2), 0U);
  for (const Scalar& zero_or_unknown : {Scalar{0}, Scalar{-0.0}, Scalar{1e-60}, Scalar{.real = 1, .address = 256}}) {
    EXPECT_EQ(c_steps({.beta = zero_or_unknown}), 0U);
    EXPECT_EQ(c_steps({.alpha = zero_or_unknown, .beta = {1}}), 0U);
  }
}

TEST(WgmmaLaunch, AKernelOfVersion1GetsNothingThatItDoesNotKnow) {
  Kernel released = wgmma_kernel({128, 128});
  released.declares.argument_version = 1;
  const Execution execution({&released}, packed_problem(kBf16Tn, 256, 200, 64), {.beta = {1}});
  EXPECT_EQ(execution.maps.size(), 3U);
  EXPECT_GE(execution.products[0].arguments.order.last_column, 128U);
}

TEST(WgmmaLaunch, TensorMapsKeepTheRulesOfTma) {
  for_random_executions([](const Geometry&, const Problem&, const Execution& execution) {
    for (const TensorMap& map : execution.maps) {
      EXPECT_EQ((map.address | map.ld_bytes | map.stride_bytes) % kTmaAlignment, 0U);
      EXPECT_GT(map.rows * map.columns * map.matrices, 0U);
      EXPECT_THAT(map.box_rows * map.element_bytes, testing::AnyOf(32, 64, 128));
      EXPECT_TRUE(map.box_columns >= 1 && map.box_columns <= 256);
    }
  });
}

TEST(WgmmaLaunch, TilesAndRangesCoverTheProblem) {
  for_random_executions([](const Geometry& geometry, const Problem&, const Execution& execution) {
    for (const auto& [arguments, blocks, cluster] : execution.products) {
      const WorkOrder& order = arguments.order;
      const GemmArguments& gemm = arguments.gemm;
      const auto end_of = [](std::uint32_t tiles, int side, std::uint32_t last) {
        return std::min((tiles - 1) * side, last) + side;
      };
      const std::uint32_t tiles_n = order.tiles.value / order.tiles_m;
      EXPECT_GE(end_of(order.tiles_m * geometry.cluster.m, geometry.tile.m, order.last_row), gemm.m);
      EXPECT_GE(end_of(tiles_n * geometry.cluster.n, geometry.tile.n, order.last_column), gemm.n);
      EXPECT_EQ(order.range_steps * order.cluster_splits * order.workspace_splits.value + order.long_ranges,
                ceil_div(gemm.k, geometry.tile.k));
      EXPECT_EQ(order.items, order.tiles.value * order.workspace_splits.value * gemm.batch);
      EXPECT_TRUE(cluster <= kLargestCluster && blocks % cluster == 0 && blocks / cluster <= order.items);
      EXPECT_TRUE(arguments.cluster_blocks.value == cluster && arguments.clusters * cluster == blocks);
      // A consumer that waited for a longer lead would hold a stage that the leader needs.
      EXPECT_LT(arguments.lead_steps, geometry.stages);
      // Sums are exchanged through the ring, which a next tile's loads would overwrite.
      EXPECT_TRUE(order.cluster_splits == 1 || blocks / cluster == order.items);
    }
  });
}

TEST(WgmmaLaunch, TheSharesOfAClusterFillAStage) {
  for_random_executions([](const Geometry& geometry, const Problem&, const Execution& execution) {
    if (geometry.realigns) return;
    for (const auto& [arguments, blocks, cluster] : execution.products) {
      std::uint32_t arriving = 0;
      for (const auto& [operand, use, length] : {std::tuple{geometry.a, arguments.use_a, arguments.gemm.m},
                                                 std::tuple{geometry.b, arguments.use_b, arguments.gemm.n}}) {
        EXPECT_EQ(std::popcount(use.receivers), operand.sharers);
        int end = 0;
        for (int sharer = 0; sharer < operand.sharers; ++sharer) {
          const int first = static_cast<int>(std::min(sharer * use.share_rows, use.last_share_row));
          EXPECT_TRUE(first <= end && first % 8 == 0);
          end = first + static_cast<int>(use.share_rows);
          arriving += use.share_rows * operand.row_bytes() * operand.boxes();
        }
        EXPECT_TRUE(end >= operand.loaded_rows(length) && end <= operand.box_rows());
      }
      EXPECT_EQ(arguments.arriving_bytes, arriving);
    }
  });
}

TEST(WgmmaLaunch, CopiesAndPartialSumsLieApartWithinTheWorkspace) {
  for_random_executions([](const Geometry&, const Problem&, const Execution& execution) {
    // Each part uses the same places again, so these are the spans that A, B and the partial sums ever take.
    std::map<int, std::pair<DeviceAddress, DeviceAddress>> spans;
    const auto take = [&](int user, DeviceAddress address, std::uint64_t bytes) {
      auto& [first, end] = spans.try_emplace(user, address, address).first->second;
      first = std::min(first, address);
      end = std::max(end, address + bytes);
    };
    for (const RepackArguments& repack : execution.repacks) {
      for (int user = 0; const RepackJob& job : {repack.a, repack.b}) {
        const std::uint64_t each = job.column_bytes == 0 ? sizeof(EncodedTensorMap) : job.target_stride;
        if (job.threads != 0) take(user, job.target, each * repack.gemm.batch);
        ++user;
      }
    }
    for (const auto& [arguments, blocks, cluster] : execution.products) {
      const auto [address, fragments_m, fragments_n] = arguments.partial_sums;
      const std::uint64_t ranges = arguments.order.workspace_splits.value * arguments.gemm.batch;
      if (address != 0) take(2, address, ranges * fragments_m * fragments_n * kFragmentBytes);
    }
    DeviceAddress end = kWorkspace;
    for (const auto& [user, span] : spans) EXPECT_GE(span.first, std::exchange(end, span.second));
    EXPECT_LE(end, kWorkspace + execution.workspace_bytes);
  });
}

TEST(WgmmaCost, EveryProblemHasAPriceAndOptionsThatFit) {
  const LaunchPlanner& planner = launch_planner(sm_90a());
  std::mt19937_64 random;
  for (const Kernel& kernel : search_kernels()) {
    const Problem problem = draw_execution(kernel, random).second.problem;
    const auto [options, seconds] = planner.best_options(kernel, problem, sm_90a(), kAnyWorkspace);
    ASSERT_TRUE(planner.allows({&kernel, options}, problem));
    ASSERT_LT(seconds, 1) << kernel.name << " on " << to_string(problem);
    ASSERT_EQ(seconds > 0, problem.m * problem.n * problem.batch > 0);
    ASSERT_LE(seconds, planner.predict_seconds({&kernel}, problem, sm_90a()));
  }
}

Table library_table(const ProblemType& type) { return {"sm_90a", library_kernels(*make_backend(sm_90a()), type)}; }

TEST(WgmmaSelection, UnalignedOperandsRunOnWgmmaWithAnyWorkspace) {
  for (const int trans : {0, 1, 2, 3}) {
    const ProblemType type{kBf16Tn.types, trans / 2 == 1, trans % 2 == 1};
    const Table table = library_table(type);
    const Selector selector(table, sm_90a());
    for (const Problem& problem : {packed_problem(type, 4097, 4097, 4097), packed_problem(type, 1001, 999, 1001),
                                   packed_problem(type, 768, 8192, 50257)}) {
      for (const std::size_t workspace : {0U, 1U << 20, 32U << 20}) {
        const Choice choice = selector.select(problem, workspace);
        EXPECT_EQ(std::get<Traits>(choice.solution.kernel->traits).family, KernelFamily::wgmma) << to_string(problem);
        EXPECT_LE(choice.workspace_bytes, workspace);
      }
    }
  }
}

TEST(WgmmaSelection, RepackingLeavesRoomForWhatAPlanKeepsOf32MiB) {
  const ProblemType type{{xf32, xf32, f32}, false, true};
  const Table table = library_table(type);
  const Choice choice = Selector(table, sm_90a()).select(packed_problem(type, 4096, 4096, 4096), (32U << 20) - 4096);
  EXPECT_EQ(std::get<Traits>(choice.solution.kernel->traits).family, KernelFamily::wgmma);
}

TEST(WgmmaSelection, NoKernelRealignsAMatrixWhoseFirstBytesPrecedeIt) {
  const Table table = library_table(kBf16Tn);
  const Selector selector(table, sm_90a());
  const auto realigns = [](const Choice& choice) { return std::get<Traits>(choice.solution.kernel->traits).realigns; };
  Problem problem = packed_problem(kBf16Tn, 1001, 999, 1001);
  EXPECT_TRUE(realigns(selector.select(problem, 0)));
  problem.b.alignment = 8;
  for (const std::size_t workspace : {0U, 32U << 20}) {
    EXPECT_FALSE(realigns(selector.select(problem, workspace)));
    EXPECT_FALSE(realigns(selector.select_unsplit(problem, workspace)));
  }
}

TEST(WgmmaSelection, AnUnalignedColumnGetsAKernelOfItsOwnUnlessKMayNotBeSplit) {
  const auto family = [](const Choice& choice) { return std::get<Traits>(choice.solution.kernel->traits).family; };
  for (const bool trans_a : {false, true}) {
    const ProblemType type{kBf16Tn.types, trans_a, false};
    const Table table = library_table(type);
    const Selector selector(table, sm_90a());
    EXPECT_EQ(family(selector.select(packed_problem(type, 4097, 1, 4097), 0)), KernelFamily::gemv);
    EXPECT_EQ(family(selector.select(packed_problem(type, 4097, 16, 4097), 0)), KernelFamily::wgmma);
    EXPECT_NE(family(selector.select_unsplit(packed_problem(type, 4097, 1, 4097), 0)), KernelFamily::gemv);
  }
}

TEST(WgmmaSelection, TheShortlistLosesLittleAgainstAskingAboutEveryKernel) {
  constexpr int kProblems = 300;
  const Table table = library_table(kBf16Tn);
  const Selector selector(table, sm_90a());
  std::mt19937_64 random;
  const auto side = [&] { return 8 * std::llround(std::exp2(std::uniform_real_distribution(0.0, 11.0)(random))); };
  double loss = 0;
  for (int count = 0; count < kProblems; ++count) {
    const std::array sides{side(), side(), side()};
    const Problem problem = packed_problem(kBf16Tn, sides[0], sides[1], sides[2]);
    const std::vector<Choice> ranked = selector.explain(problem).ranked;
    ASSERT_EQ(solution_name(ranked.front().solution), solution_name(selector.select(problem).solution));
    loss += ranked.front().seconds / std::ranges::min(ranked, {}, &Choice::seconds).seconds - 1;
  }
  EXPECT_LT(loss / kProblems, 0.01);
}

TEST(WgmmaCost, ChoosesWellAmongRecordedTimingsAndPredictsThem) {
  const std::vector<bench::Survey> surveys = bench::read_surveys(test::source_dir() / "tests/nvidia/h100-timings.txt");
  ASSERT_EQ(surveys.size(), 40U);
  EXPECT_LT(bench::selection_loss(surveys, {}, fitted_correction()), 0.05);
  for (const bench::Survey& survey : surveys) {
    EXPECT_NEAR(std::ranges::min(survey.predict({}, fitted_correction())) / survey.best_seconds(), 1, 0.25)
        << to_string(survey.problem);
  }
}

/// ptxas only remarks on these, though either costs much of a kernel's speed.
TEST(WgmmaAssembly, TheFullestKernelsNeitherSpillNorWaitForEachProduct) {
  const auto ptxas = find_program({"ptxas", "/usr/local/cuda/bin/ptxas"});
  if (!ptxas) GTEST_SKIP() << "there is no ptxas";
  std::map<std::tuple<DataType, int, bool>, Kernel> widest;
  for (const Kernel& kernel : search_kernels()) {
    // A tf32 A that is not transposed takes registers.
    if (kernel.type.types.a == f16 || kernel.type.trans_b || kernel.type.trans_a == (kernel.type.types.a == xf32))
      continue;
    const Geometry geometry(kernel);
    if (is_swapped(kernel) || kernel.tile.m == 64 || (geometry.realigns && kernel.tile.m == 256)) continue;
    Kernel& held = widest[{kernel.type.types.a, kernel.tile.m, geometry.realigns}];
    if (kernel.tile.n > held.tile.n) held = kernel;
  }
  // Two of these would fit an SM, but for the registers of one instruction.
  widest[{}] = *ptx::wgmma_generator().plan({.type = kBf16Tn, .tile = Tile{64, 256}, .stages = 2});
  const TemporaryDirectory directory;
  for (const auto& [shape, kernel] : widest) {
    write_file(directory / "kernel.ptx", make_backend(sm_90a())->emit(kernel)->text);
    const std::string report = run_program(*ptxas, {"--gpu-name=sm_90a", "--verbose", "kernel.ptx"}, directory.path());
    EXPECT_THAT(report, HasSubstr(" 0 bytes spill stores"));
    EXPECT_THAT(report, Not(HasSubstr("Performance Loss")));
  }
}

TEST(WgmmaOnGpu, EveryEntryPointPassesRandomCases) {
  const std::vector<DeviceInfo> devices = list_devices();
  if (std::ranges::find(devices, "cuda:0", &DeviceInfo::id) == devices.end()) GTEST_SKIP() << "there is no Hopper GPU";
  const std::shared_ptr<Device> device = open_device("cuda:0");
  const Hardware& hardware = device->info().hardware;
  const Library library(device, build_library(*make_backend(hardware), search_kernels(), {.jobs = 16}).table);

  std::map<std::string, std::vector<const Kernel*>> by_entry_point;
  for (const Kernel& kernel : search_kernels()) by_entry_point[kernel.entry_point()].push_back(&kernel);
  std::mt19937_64 random;
  for (const auto& [entry_point, kernels] : by_entry_point) {
    for (int round = 0; round < 2; ++round) {
      const auto [solution, test] = draw_execution(*kernels[random() % kernels.size()], random);
      const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
      const std::size_t workspace = launch_planner(hardware).workspace_bytes(solution, test.problem, hardware);
      ASSERT_EQ(verify(*device, test, workspace, launch, 2).failure, "")
          << solution_name(solution) << " on " << to_string(test);
    }
  }
}

}  // namespace
}  // namespace gemmsmith::hopper
