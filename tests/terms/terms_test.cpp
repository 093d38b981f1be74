// The extended terms and the bias gradients, against the reference.

#include <random>
#include <set>

#include "generator/backend.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/gemm/settings.hpp"
#include "tests/terms/kernels.hpp"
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

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  static constexpr int kMostFailures = 12;
  int failures_ = 0;
  std::mt19937_64 random_{16};
};

// The emulator deals the pairs of a kernel and a term out among the families, and takes a single tile.
TEST_P(Terms, EachVerifiesAloneAndAsLayersCombineThem) {
  for (const Epilogue& epilogue : kEpilogues) {
    int cases = 0;
    for (const Kernel& kernel : kernels()) {
      if (is_emulated() && cases > 0 && random_() % 6 != 0) continue;
      const auto [m, n, k] = kernel.tile;
      // On a GPU, blocks take several tiles each, and edge tiles are moved back over their neighbours.
      const std::vector<Tile> shapes =
          is_emulated() ? std::vector<Tile>{{m - 2, n - 3, k + 16}}
                        : std::vector<Tile>{{m - 2, n - 3, k + 16}, {9 * m + 48, 16 * n + 24, 5 * k}};
      for (const Tile& sizes : shapes) {
        const std::optional<TestCase> test = case_for(kernel, epilogue, sizes);
        if (test) check({&kernel}, *test);
        cases += test ? 1 : 0;
      }
    }
    EXPECT_GT(cases, 0);
  }
}

TEST_P(Terms, RandomCombinationsVerify) {
  for (const Kernel& kernel : kernels()) {
    for (int cases = 0; cases < (is_emulated() ? 3 : 24);) {
      CaseLimits limits = limits_for(kernel);
      limits.features = limits.features - kGroupFeatures;
      if (random_() % 2 == 0) limits.alignment_a = limits.alignment_b = limits.alignment_d = 16;
      if (is_emulated()) {
        limits.max_m = std::min<std::int64_t>(limits.max_m, kernel.tile.m + 40);
        limits.max_n = std::min<std::int64_t>(limits.max_n, kernel.tile.n + 40);
        limits.max_k = 3 * kernel.tile.k;
      }
      const TestCase test = random_test_case(random_(), kernel.type, limits);
      if (!is_extended(features_needed(test.problem)) || !accepts(kernel, test.problem)) continue;
      check({&kernel, {.split_k = pick({1, 1, 1, 2, 3, 11})}}, test);
      ++cases;
    }
  }
}

TEST_P(Terms, BiasGradientsOfLongSidesVerify) {
  const int longest = is_emulated() ? 4200 : 70'000;
  std::set<ProblemType> seen;
  for (const Kernel& kernel : kernels()) {
    if (kernel.tile.m > 64 || !seen.insert(kernel.type).second) continue;
    for (const BiasGradient gradient : {BiasGradient::d, BiasGradient::a, BiasGradient::b}) {
      const int length = longest + pick({0, 3});
      const int width = pick({8, 21});
      const Tile sizes = pick<Tile>({{length, width, 8}, {width, length, 8}, {width, width, length}});
      if (const auto test = case_for(kernel, {.bias_gradient = gradient}, sizes)) check({&kernel}, *test);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Terms, testing::ValuesIn(device_ids()), name_of_device);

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
        if (conflict_in_settings(problem).empty()) EXPECT_NO_THROW(selector.select(problem, 0)) << to_string(problem);
      }
    }
  }
}

}  // namespace
}  // namespace gemmsmith::test
