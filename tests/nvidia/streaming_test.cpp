// The streaming family's plans, launches and selection on any machine, its assembly where ptxas is, and its results on
// a Hopper GPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <random>

#include "bench/hopper_costs/timings.hpp"
#include "generator/files.hpp"
#include "generator/library_builder.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/process.hpp"
#include "logic/nvidia/simt.hpp"
#include "runtime/library/library.hpp"
#include "tests/support/files.hpp"
#include "tuner/library/winners.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::hopper {
namespace {

using testing::HasSubstr;
using enum DataType;

constexpr ProblemType kInt4{{i4, bf16, bf16}, true, false};

const Hardware& h100() { return hardware_for("sm_90a"); }
const Backend& backend() {
  static const std::unique_ptr<Backend> instance = make_backend(h100());
  return *instance;
}

std::vector<Kernel> streaming_kernels(Breadth breadth) {
  std::vector<Kernel> kernels;
  for (const DataType weights : {i4, e2m1, i8, e4m3}) {
    for (const DataType tokens : {f16, bf16}) {
      std::ranges::move(ptx::streaming_generator().propose({{weights, tokens, tokens}, true, false}, breadth),
                        std::back_inserter(kernels));
    }
  }
  return kernels;
}

Problem layer(const ProblemType& type, std::int64_t outputs, std::int64_t tokens, std::int64_t inputs) {
  return bench::surveyed_problem(packed_problem(type, outputs, tokens, inputs), "blocks");
}

SimtArguments arguments_of(const Solution& solution, const Problem& problem, const Operands& operands) {
  struct Sink final : LaunchSink {
    void launch(const Launch& launch) override { std::memcpy(&arguments, launch.arguments.data(), sizeof arguments); }
    SimtArguments arguments;
  } sink;
  launch_planner(h100()).launch(solution, problem, operands, h100(), sink);
  return sink.arguments;
}

TEST(StreamingPlan, AKernelsOwnParametersGiveItBack) {
  const std::vector<Kernel> kernels = streaming_kernels(Breadth::search);
  ASSERT_GT(kernels.size(), 100U);
  for (const Kernel& kernel : kernels) EXPECT_EQ(*backend().plan(*request_for(backend(), kernel)), kernel);
}

TEST(StreamingPlan, RejectsWithAReason) {
  const auto reason = [](KernelRequest request, const ProblemType& type = kInt4) {
    request.type = type;
    const Planned<Kernel> kernel = backend().plan(request);
    return kernel ? "" : kernel.error();
  };
  EXPECT_THAT(reason({.tile = Tile{40, 16, 1024}}), HasSubstr("m must be a multiple of 16"));
  EXPECT_THAT(reason({.tile = Tile{32, 40, 1024}}), HasSubstr("n must be a multiple of 8, up to 32"));
  EXPECT_THAT(reason({.tile = Tile{32, 16, 640}}), HasSubstr("k must be a multiple of 512"));
  EXPECT_THAT(reason({.tile = Tile{96, 32, 512}}), HasSubstr("registers"));
  EXPECT_THAT(reason({.tile = Tile{32, 16, 2048}, .stages = 3}), HasSubstr("shared memory"));
  EXPECT_THAT(reason({.tile = Tile{32, 16, 512}, .stages = 1}), HasSubstr("stages"));
  EXPECT_THAT(reason({.tile = Tile{32, 16, 512}, .cluster = Grid{2, 1}}), HasSubstr("clusters"));
  EXPECT_THAT(reason({.tile = Tile{32, 16, 512}}, {kInt4.types, false, false}), HasSubstr("TN"));
}

TEST(StreamingLaunch, AnyTermOrSplitTakesTheWholeEpilogue) {
  const Kernel kernel = *backend().plan({.type = kInt4, .tile = Tile{32, 8, 512}});
  const auto only_rounds = [&](const std::function<void(Problem&, Operands&)>& change, int split_k = 1) {
    Problem problem = layer(kInt4, 64, 4, 2048);
    Operands operands;
    change(problem, operands);
    return arguments_of({&kernel, {.split_k = split_k}}, problem, operands).only_rounds != 0;
  };
  EXPECT_TRUE(only_rounds([](Problem&, Operands&) {}));
  EXPECT_FALSE(only_rounds([](Problem&, Operands&) {}, 2));
  EXPECT_FALSE(only_rounds([](Problem&, Operands& operands) { operands.alpha.real = 2; }));
  EXPECT_FALSE(only_rounds([](Problem&, Operands& operands) { operands.alpha.address = 256; }));
  EXPECT_FALSE(only_rounds([](Problem&, Operands& operands) { operands.beta.address = 256; }));
  EXPECT_FALSE(only_rounds([](Problem& problem, Operands&) { problem.type.types.d = f32; }));
  EXPECT_FALSE(only_rounds([](Problem& problem, Operands&) { problem.epilogue = {.scale_a = ScaleMode::vector}; }));
  EXPECT_FALSE(only_rounds([](Problem& problem, Operands&) { problem.epilogue.activation = Activation::swiglu; }));
}

TEST(StreamingLaunch, ThePrefetchedLinesLieWithinTheWeights) {
  std::mt19937_64 random;
  int prefetching = 0;
  for (const Kernel& kernel : streaming_kernels(Breadth::library)) {
    const Problem problem = random_test_case(random(), kernel.type, limits_for(kernel)).problem;
    const Solution solution{&kernel, {.split_k = 1 + static_cast<int>(random() % 3)}};
    if (problem.has_empty_output() || !launch_planner(h100()).allows(solution, problem)) continue;
    const FirstLines first = arguments_of(solution, problem, {}).first_a;
    if (first.lines == 0) continue;
    ++prefetching;
    const std::int64_t last_piece = (first.lines - 1) / first.column_lines.value / first.columns.value;
    EXPECT_LE(first.columns.value, problem.m);
    EXPECT_LT(last_piece * first.piece_step + (first.column_lines.value - 1) * FirstLines::kLineBytes,
              byte_count(kernel.type.types.a, problem.k))
        << kernel.name << " on " << to_string(problem);
  }
  EXPECT_GT(prefetching, 30);
}

TEST(StreamingSelection, FewTokensGetItUnlessKMayNotBeSplit) {
  Table table{.arch = "sm_90a", .kernels = backend().propose(kInt4, Breadth::library)};
  table.kernels.push_back(backend().fallback(kInt4));
  const Selector selector(table, h100());
  const auto family = [](const Choice& choice) { return std::get<Traits>(choice.solution.kernel->traits).family; };
  for (const Activation activation : {Activation::none, Activation::swiglu}) {
    const auto of = [&](std::int64_t tokens) {
      Problem problem = layer(kInt4, 6144, tokens, 4096);
      problem.epilogue.activation = activation;
      return with_packed_layouts(problem);
    };
    EXPECT_EQ(family(selector.select(of(1))), KernelFamily::streaming);
    EXPECT_EQ(family(selector.select(of(16), 0)), KernelFamily::streaming);
    EXPECT_EQ(family(selector.select(of(256))), KernelFamily::wgmma);
    EXPECT_EQ(family(selector.select_unsplit(of(1), 0)), KernelFamily::wgmma);
  }
}

TEST(QuantisedCost, ChoosesWellAmongRecordedTimingsAndPredictsThem) {
  const auto surveys = bench::read_surveys(test::source_dir() / "tests/nvidia/h100-quantised-timings.txt");
  ASSERT_EQ(surveys.size(), 55U);
  const auto predict = [](const bench::Survey& survey) { return survey.predict(bench::QuantisedCosts{}, h100()); };
  EXPECT_LT(bench::selection_loss(surveys, predict), 0.03);
  for (const bench::Survey& survey : surveys)
    EXPECT_NEAR(std::ranges::min(predict(survey)) / survey.best_seconds(), 1, 0.25) << to_string(survey.problem);
}

TEST(StreamingAssembly, NoShippedKernelOfInt4Spills) {
  const auto ptxas = find_program({"ptxas", "/usr/local/cuda/bin/ptxas"});
  if (!ptxas) GTEST_SKIP() << "there is no ptxas";
  const TemporaryDirectory directory;
  for (const Kernel& kernel : ptx::streaming_generator().propose(kInt4, Breadth::library)) {
    if (kernel.tile.k != StreamingGeometry::kLeastDepth) continue;  // the others have the same code
    write_file(directory / "kernel.ptx", backend().emit(kernel)->text);
    EXPECT_THAT(run_program(*ptxas, {"--gpu-name=sm_90a", "--verbose", "kernel.ptx"}, directory.path()),
                HasSubstr(" 0 bytes spill stores"));
  }
}

TEST(StreamingOnGpu, EveryEntryPointPassesRandomCasesAndAPlainLayer) {
  const std::vector<DeviceInfo> devices = list_devices();
  if (std::ranges::find(devices, "cuda:0", &DeviceInfo::id) == devices.end()) GTEST_SKIP() << "there is no Hopper GPU";
  const std::shared_ptr<Device> device = open_device("cuda:0");
  std::vector<Kernel> kernels = streaming_kernels(Breadth::search);
  kernels.push_back(*backend().plan({.type = kInt4, .tile = Tile{32, 16, 1024}, .stages = 4}));
  const Library library(device, build_library(backend(), kernels, {.jobs = 16}).table);
  const Selector& selector = library.selector();

  std::map<std::string, std::vector<const Kernel*>> by_entry_point;
  for (const Kernel& kernel : kernels) by_entry_point[kernel.entry_point()].push_back(&kernel);
  std::mt19937_64 random;
  for (const auto& [entry_point, sharers] : by_entry_point) {
    const Kernel& kernel = *sharers[random() % sharers.size()];
    // Each warp takes more steps than one load of scales serves, and all three edges are ragged.
    const TestCase plain{layer(kernel.type, kernel.tile.m + 3, kernel.tile.n + 1, 6 * kernel.tile.k + 160)};
    const auto drawn = [&] { return random_test_case(random(), kernel.type, limits_for(kernel)); };
    for (int split_k = 0; const TestCase& test : {plain, drawn(), drawn()}) {
      const Solution split{&kernel, {.split_k = ++split_k < 3 ? 1 : 3}};
      const Solution solution = selector.fits(split, test.problem) ? split : Solution{&kernel};
      const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
      const std::size_t workspace = selector.planner().workspace_bytes(solution, test.problem, selector.hardware());
      ASSERT_EQ(verify(*device, test, workspace, launch, 2).failure, "")
          << solution_name(solution) << " on " << to_string(test);
    }
  }
}

}  // namespace
}  // namespace gemmsmith::hopper
