#include "logic/nvidia/simt.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "generator/library_builder.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/nvidia/simt/design.hpp"
#include "runtime/library/library.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

const Hardware& h100() { return hardware_for("sm_90a"); }

std::vector<ProblemType> all_problem_types() {
  std::vector<ProblemType> types;
  for (const GemmTypes& element_types : make_backend(h100())->supported_types()) {
    for (const int trans : {0, 1, 2, 3}) types.push_back({element_types, trans / 2 == 1, trans % 2 == 1});
  }
  return types;
}

std::vector<Kernel> simt_kernels(const ProblemType& type, Breadth breadth) {
  if (type.types.is_quantised()) return {};  // their fallback has no parameters, and terms_test verifies it
  std::vector<Kernel> kernels = ptx::simt_generator().propose(type, breadth);
  kernels.push_back(*ptx::simt_generator().plan({.type = type, .aligned = false}));
  return kernels;
}

ProblemType type_of(DataType type, bool trans_a = false, bool trans_b = false) {
  return {{type, type, type}, trans_a, trans_b};
}

struct SimtLaunches final : LaunchSink {
  void launch(const Launch& launch) override {
    entry_points.emplace_back(launch.entry_point);
    workgroups.push_back(launch.workgroups);
    std::memcpy(&arguments, launch.arguments.data(), sizeof arguments);
  }
  std::vector<std::string> entry_points;
  std::vector<std::uint32_t> workgroups;
  hopper::SimtArguments arguments;
};

TEST(SimtPlan, EveryFallbackAsksNothingOfAProblem) {
  std::set<std::string> names, entry_points;
  for (const ProblemType& type : all_problem_types()) {
    const Kernel kernel = make_backend(h100())->fallback(type);
    EXPECT_EQ(kernel.predicates, Predicates{}) << kernel.name;
    EXPECT_TRUE(names.insert(kernel.name).second);
    entry_points.insert(kernel.entry_point());
  }
  // f16, bf16, xf32, f32, f64, c32, c64, i8 and four pairs of 8-bit floats, whatever D's type. Then i8 with
  // an f32 epilogue, and one for all quantised types.
  EXPECT_EQ(entry_points.size(), 13U * 4 + 1);
}

TEST(SimtPlan, StagesHoldEachElementOnceAndChunksAreAligned) {
  for (const ProblemType& type : all_problem_types()) {
    if (type.types.d != type.types.compute() || type.types.a != type.types.b) continue;
    for (const Kernel& kernel : simt_kernels(type, Breadth::search)) {
      const int stages = std::get<hopper::Traits>(kernel.traits).stages;
      const auto design = ptx::simt::make_design({type, kernel.tile, kernel.waves, stages, true});
      if (!design) continue;
      std::vector<bool> taken(design->stage_bytes);
      for (const ptx::simt::OperandLayout& layout : {design->a, design->b}) {
        EXPECT_EQ((layout.offset | layout.column_stride() | design->stage_bytes) % layout.chunk_bytes, 0);
        for (int element = 0; element < layout.extent * layout.depth; ++element) {
          const int at = layout.offset + element % layout.extent * layout.extent_stride +
                         element / layout.extent * layout.depth_stride;
          ASSERT_LE(at + layout.element_bytes, design->stage_bytes) << kernel.name;
          ASSERT_TRUE(at % layout.element_bytes == 0 && !taken[at]) << kernel.name;
          taken[at] = true;
        }
      }
    }
  }
}

TEST(SimtPlan, AKernelsOwnParametersGiveItBack) {
  for (const ProblemType& type : all_problem_types()) {
    for (const Kernel& kernel : simt_kernels(type, Breadth::search)) {
      const auto again = ptx::simt_generator().plan({.type = type,
                                                     .tile = kernel.tile,
                                                     .waves = kernel.waves,
                                                     .stages = std::get<hopper::Traits>(kernel.traits).stages,
                                                     .aligned = kernel.predicates != Predicates{}});
      ASSERT_TRUE(again) << kernel.name;
      EXPECT_EQ(*again, kernel);
    }
  }
}

TEST(GemvPlan, AKernelsOwnParametersGiveItBack) {
  for (const ProblemType& type : all_problem_types()) {
    if (!ptx::gemv_generator().supports(type.types)) continue;
    for (const Kernel& kernel : ptx::gemv_generator().propose(type, Breadth::search)) {
      const auto again =
          make_backend(h100())->plan({.type = type, .tile = kernel.tile, .waves = kernel.waves, .cluster = Grid{}});
      ASSERT_TRUE(again) << kernel.name;
      EXPECT_EQ(*again, kernel);
    }
  }
}

TEST(SimtPlan, RejectsWithAReason) {
  const auto reason = [](KernelRequest request) {
    request.type = type_of(DataType::f64);
    const auto kernel = ptx::simt_generator().plan(request);
    return kernel ? "" : kernel.error();
  };
  EXPECT_NE(reason({.tile = Tile{100, 64, 16}}).find("multiple of"), std::string::npos);
  EXPECT_NE(reason({.tile = Tile{0, -8, 16}}).find("multiple of"), std::string::npos);
  EXPECT_NE(reason({.tile = Tile{256, 256, 16}}).find("shared memory"), std::string::npos);
  EXPECT_NE(reason({.tile = Tile{128, 128, 16}, .waves = Grid{2, 2}}).find("registers"), std::string::npos);
  EXPECT_NE(reason({.waves = Grid{0, 2}}).find("warps"), std::string::npos);
  EXPECT_NE(reason({.stages = 1}).find("stages"), std::string::npos);
}

TEST(SimtLaunch, ALongSumIsSplitToFillTheChipUnlessThereIsNoWorkspace) {
  const Problem problem = packed_problem(type_of(DataType::f64, false, true), 32, 32, 1'000'000);
  const Kernel kernel = make_backend(h100())->fallback(problem.type);
  const LaunchPlanner& planner = launch_planner(h100());
  EXPECT_EQ(planner.best_options(kernel, problem, h100(), 0).options.split_k, 1);

  const Solution solution{&kernel, planner.best_options(kernel, problem, h100(), 64 << 20).options};
  SimtLaunches sink;
  planner.launch(solution, problem, {}, h100(), sink);
  EXPECT_EQ(sink.entry_points, (std::vector<std::string>{kernel.name, kernel.helpers.at(0)}));
  EXPECT_GE(sink.workgroups[0], 132U);
  const auto& arguments = sink.arguments;
  EXPECT_GE(arguments.splits * arguments.range_depth, problem.k);
  EXPECT_LT((arguments.splits - 1) * arguments.range_depth, problem.k);
  EXPECT_EQ(planner.workspace_bytes(solution, problem, h100()), arguments.splits * 32 * 32 * sizeof(double));
}

TEST(SimtLaunch, SendsNothingForAnEmptyResultAndNoSplitForAZeroAlpha) {
  const Kernel kernel = make_backend(h100())->fallback(type_of(DataType::f32));
  SimtLaunches sink;
  launch_planner(h100()).launch({&kernel}, packed_problem(kernel.type, 0, 5, 5), {}, h100(), sink);
  EXPECT_TRUE(sink.entry_points.empty());
  launch_planner(h100()).launch({&kernel, {4}}, packed_problem(kernel.type, 5, 5, 999), {.alpha = {0}}, h100(), sink);
  EXPECT_EQ(sink.workgroups, std::vector<std::uint32_t>{1});
  EXPECT_EQ(sink.arguments.gemm.k, 0U);
}

TEST(SimtLaunch, ASmallGridCannotPileUpOnAFewSms) {
  struct SharedBytes final : LaunchSink {
    void launch(const Launch& launch) override { bytes = launch.dynamic_lds_bytes; }
    int bytes = 0;
  } sink;
  const Kernel kernel = make_backend(h100())->fallback(type_of(DataType::f32));
  for (int share = 1; share <= kernel.workgroups_per_unit; ++share) {
    launch_planner(h100()).launch({&kernel}, packed_problem(kernel.type, 1, 1, 1, 132 * share), {}, h100(), sink);
    const int fitting = hopper::kSharedBytesPerSm / (sink.bytes + hopper::kSharedBytesReservedPerBlock);
    EXPECT_EQ(std::min(fitting, kernel.workgroups_per_unit), share);
  }
}

TEST(SimtOnGpu, EveryKernelPassesRandomCases) {
  const std::vector<DeviceInfo> devices = list_devices();
  if (std::ranges::find(devices, "cuda:0", &DeviceInfo::id) == devices.end()) GTEST_SKIP() << "there is no Hopper GPU";
  const std::shared_ptr<Device> device = open_device("cuda:0");
  const Hardware& hardware = device->info().hardware;
  std::vector<Kernel> kernels;
  for (const ProblemType& type : all_problem_types()) {
    std::ranges::move(simt_kernels(type, Breadth::search), std::back_inserter(kernels));
    if (!ptx::gemv_generator().supports(type.types)) continue;
    std::ranges::move(ptx::gemv_generator().propose(type, Breadth::search), std::back_inserter(kernels));
  }
  const Library library(device, build_library(*make_backend(hardware), kernels, {.jobs = 16}).table);

  const LaunchPlanner& planner = launch_planner(hardware);
  std::uint64_t seed = 0;
  for (const Kernel& kernel : kernels) {
    for (int round = 0; round < 6; ++round) {
      const TestCase test = random_test_case(++seed, kernel.type, limits_for(kernel));
      Solution solution{&kernel, {.split_k = round % 2 == 0 ? 1 : round + 1, .tile_group = round % 3}};
      if (!planner.allows(solution, test.problem)) solution.options.split_k = 1;
      const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
      const Verdict verdict =
          verify(*device, test, planner.workspace_bytes(solution, test.problem, hardware), launch, 2);
      ASSERT_EQ(verdict.failure, "") << kernel.name << ", split " << solution.options.split_k << ": "
                                     << to_string(test);
    }
  }
}

}  // namespace
}  // namespace gemmsmith
