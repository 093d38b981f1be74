// The extended terms and the bias gradients, against the reference.

#include <algorithm>
#include <set>

#include "generator/library_builder.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/fallback.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/gemm/settings.hpp"
#include "tests/terms/kernels.hpp"
#include "tuner/search/term_kernels.hpp"
#include "tuner/search/workload.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::test {
namespace {

/// Each term alone, and then as layers combine them.
const Epilogue kEpilogues[] = {
    {.activation = Activation::swiglu},
    {.activation = Activation::clamped_swiglu},
    {.activation = Activation::clamp},
    {.activation = Activation::dgelu},
    {.aux = true},
    {.amax = true},
    {.bias = BiasMode::f32, .bias_along_n = true},
    {.c_type = CType::f32},
    {.c_type = CType::f16},
    {.c_type = CType::bf16},
    {.bias_gradient = BiasGradient::d},
    {.bias_gradient = BiasGradient::a},
    {.bias_gradient = BiasGradient::b},
    {.bias = BiasMode::f32, .activation = Activation::gelu, .aux = true},
    {.bias = BiasMode::f32, .activation = Activation::swiglu, .aux = true},
    {.activation = Activation::dgelu,
     .bias_gradient = BiasGradient::d,
     .bias_gradient_type = GradientType::output_type},
    {.activation = Activation::gelu, .scale_d = true, .c_type = CType::bf16, .aux = true, .amax = true},
    {.scale_a = ScaleMode::tensor, .scale_b = ScaleMode::tensor, .scale_d = true, .amax = true}};

/// With packed matrices. Nothing if the kernel does not take it.
std::optional<TestCase> case_for(const Kernel& kernel, const Epilogue& epilogue, const Tile& sizes) {
  Problem problem = packed_problem(kernel.type, sizes.m, sizes.n, sizes.k);
  problem.epilogue = epilogue;
  problem.reads_c = epilogue.c_type != CType::output_type && !epilogue.aux;
  problem = with_packed_layouts(problem);
  if (!conflict_in_settings(problem).empty() || !accepts(kernel, problem)) return std::nullopt;
  return TestCase{.problem = problem, .beta = {problem.reads_c ? -1.5 : 0}};
}

class Terms : public OnEachDevice {
 protected:
  void check(Solution solution, const TestCase& test) {
    if (!library_->selector().fits(solution, test.problem)) solution.options = {};
    const auto launch = [&](const Operands& operands) { library_->run(solution, test.problem, operands); };
    std::string failure;
    try {
      const int runs = is_emulated() ? 1 : 2;
      failure = verify(library_->device(), test, workspace_bytes(solution, test.problem), launch, runs).failure;
    } catch (const Error& error) {
      failure = error.what();
    }
    if (failure.empty() || ++failures_ > kMostFailures) return;
    ADD_FAILURE() << solution_name(solution) << " on " << to_string(test) << ": " << failure;
  }

  /// A random case that the kernel accepts and that has an extended term.
  TestCase draw_case(const Kernel& kernel) {
    CaseLimits limits = limits_for(kernel);
    limits.features = limits.features - kGroupFeatures;
    if (random_() % 2 == 0) limits.alignment_a = limits.alignment_b = limits.alignment_d = 16;
    if (is_emulated()) {
      limits.max_m = std::min<std::int64_t>(limits.max_m, kernel.tile.m + 40);
      limits.max_n = std::min<std::int64_t>(limits.max_n, kernel.tile.n + 40);
      limits.max_k = 3 * kernel.tile.k;
    }
    while (true) {
      const TestCase test = random_test_case(random_(), kernel.type, limits);
      if (is_extended(features_needed(test.problem)) && accepts(kernel, test.problem)) return test;
    }
  }

  Solution with_some_split(const Kernel& kernel) { return {&kernel, {.split_k = pick(std::array{1, 1, 1, 2, 3, 11})}}; }

  static constexpr int kMostFailures = 12;
  int failures_ = 0;
};

TEST_P(Terms, EachVerifiesAloneAndAsLayersCombineThem) {
  for (const Epilogue& epilogue : kEpilogues) {
    int cases = 0;
    for (int tries = 0; tries < 200 && cases < count(2, 6); ++tries) {
      const Kernel& kernel = draw_kernel();
      const auto [m, n, k] = kernel.tile;
      // In the last, a GPU's blocks take several tiles each, and edge tiles are moved back over their neighbours.
      const Tile shapes[] = {{m - 2, n - 3, k + 16}, {m + 16, n + 5, 2 * k}, {9 * m + 48, 16 * n + 24, 7 * k}};
      const std::optional<TestCase> test = case_for(kernel, epilogue, shapes[cases % std::size(shapes)]);
      if (test) check({&kernel}, *test);
      cases += test ? 1 : 0;
    }
    EXPECT_GT(cases, 0);
  }
}

TEST_P(Terms, RandomCombinationsVerify) {
  for (int round = 0; round < count(60, 200); ++round) {
    const Kernel& kernel = draw_kernel();
    check(with_some_split(kernel), draw_case(kernel));
  }
}

TEST_P(Terms, SelectionServesThemWithAndWithoutAWorkspace) {
  const int most = count(100, 700);
  for (int round = 0; round < count(12, 30); ++round) {
    const ProblemType& type = draw_kernel().type;
    const Features features = declared_terms(type, kExtendedTerms);
    const TestCase test =
        random_test_case(random_(), type, {.max_m = most, .max_n = most, .max_k = most, .features = features});
    check(library_->selector().select(test.problem, round % 2 == 0 ? 0 : kAnyWorkspace).solution, test);
  }
}

TEST_P(Terms, BiasGradientsOfLongSidesVerify) {
  for (const BiasGradient gradient : {BiasGradient::d, BiasGradient::a, BiasGradient::b}) {
    for (int cases = 0; cases < count(2, 6);) {
      const Kernel& kernel = draw_kernel();
      const int length = count(4200, 70'000) + pick(std::array{0, 3});
      const int width = pick(std::array{8, 21});
      const Tile sizes = pick(std::array<Tile, 3>{{{length, width, 8}, {width, length, 8}, {width, width, length}}});
      const std::optional<TestCase> test = case_for(kernel, {.bias_gradient = gradient}, sizes);
      if (!test || (is_emulated() && kernel.tile.m > 64)) continue;
      check({&kernel}, *test);
      ++cases;
    }
  }
}

// A search's kernels have only the terms of one problem, and so other code than the shipped ones.
TEST_P(Terms, ASearchProposesKernelsWithThemThatVerify) {
  const std::unique_ptr<Backend> backend = make_backend(library_->selector().hardware());
  std::vector<Kernel> kernels;
  for (int round = 0; round < 12 && kernels.size() < 4; ++round) {
    const ProblemType type = draw_kernel().type;
    const Features terms = features_needed(draw_case(backend->fallback(type)).problem) & kExtendedTerms;
    std::vector<Kernel> plain = backend->propose(type, Breadth::library), some;
    std::erase_if(plain,
                  [](const Kernel& each) { return is_extended(each.declares.features) || takes_only_groups(each); });
    std::ranges::sample(plain, std::back_inserter(some), 6, random_);
    const std::vector<Kernel> proposed = with_terms(*backend, some, {terms});
    if (!proposed.empty()) kernels.push_back(pick(proposed));
  }
  ASSERT_GE(kernels.size(), 3);
  const Library library(open_device(GetParam()), build_library(*backend, kernels, {.with_utilities = false}).table);
  library_ = &library;
  for (const Kernel& kernel : library.table().kernels) {
    for (int round = 0; round < count(3, 10); ++round) check(with_some_split(kernel), draw_case(kernel));
  }
}

INSTANTIATE_TEST_SUITE_P(, Terms, testing::ValuesIn(device_ids()), name_of_device);

TEST(Search, HasManyTilesWithAProblemsTermsAndNoneWithTermsThatItLacks) {
  const ProblemType type{{DataType::bf16, DataType::bf16, DataType::bf16}, true, false};
  for (const std::string_view arch : {"gfx942", "sm_90a"}) {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for(arch));
    const Problem plain = packed_problem(type, 6000, 700, 2048);
    Problem gated = plain;
    gated.epilogue.activation = Activation::swiglu;
    const Config config{.groups = {{.type = type, .problems = {{plain}, {with_packed_layouts(gated)}}}}};
    const Workload workload(*backend, {.hardware = backend->hardware()}, config, {}, {}, {});
    for (const Assignment& assignment : workload.assignments()) {
      std::set<Tile> tiles;
      for (const auto& [solution, seconds] : workload.candidates(assignment, [](const Kernel&) { return false; })) {
        tiles.insert(solution.kernel->tile);
        EXPECT_TRUE(is_fallback(*solution.kernel) ||
                    is_extended(solution.kernel->declares.features) == (assignment.problem != plain));
      }
      EXPECT_GT(tiles.size(), 50) << arch;
    }
  }
}

TEST(Fallbacks, TakeEveryTermAtAnyAlignmentWithoutAWorkspace) {
  for (const Hardware& hardware : known_hardware()) {
    const std::unique_ptr<Backend> backend = make_backend(hardware);
    for (const GemmTypes& types : backend->supported_types()) {
      if (types.compute() != DataType::f32) continue;
      const Table table{std::string(hardware.arch), {backend->fallback({types, false, false})}};
      const Selector selector(table, hardware);
      for (const Epilogue& epilogue : kEpilogues) {
        Problem problem = packed_problem(table.kernels[0].type, 6, 3, 5);
        problem.epilogue = epilogue;
        problem = with_packed_layouts(problem);
        problem.a.alignment = size_of(types.a);
        problem.d.alignment = size_of(types.d);
        if (!conflict_in_settings(problem).empty()) continue;
        EXPECT_NO_THROW(selector.select(problem, 0)) << to_string(problem);
      }
    }
  }
}

}  // namespace
}  // namespace gemmsmith::test
