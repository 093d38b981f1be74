// Seeded random problems on a Hopper GPU, through the default library's selection and through its other candidates.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "runtime/library/installation.hpp"
#include "runtime/library/library.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

constexpr int kParts = 120;
constexpr int kProblemsPerPart = 20;

/// Each input type equally often, though 8-bit floats make most of the library's combinations.
GemmTypes draw_types(const Table& table, std::mt19937_64& random) {
  const auto any_of = [&](const auto& set) { return *std::next(set.begin(), random() % set.size()); };
  std::set<DataType> inputs;
  for (const Kernel& kernel : table.kernels) inputs.insert(kernel.type.types.a);
  const DataType input = any_of(inputs);
  std::set<GemmTypes> types;
  for (const Kernel& kernel : table.kernels) {
    if (kernel.type.types.a == input) types.insert(kernel.type.types);
  }
  return any_of(types);
}

TestCase draw_case(const Table& table, std::mt19937_64& random) {
  const GemmTypes types = draw_types(table, random);
  static const CaseLimits kShapes[] = {{300, 300, 300, 3},   {300, 300, 300, 3},  {40, 40, 40, 20},
                                       {2500, 1500, 200, 1}, {3000, 20, 1000, 2}, {20, 3000, 1000, 2},
                                       {150, 150, 6000, 1}};
  CaseLimits limits = kShapes[random() % std::size(kShapes)];
  // Chance alone would seldom align all three.
  if (random() % 2 == 0) limits.alignment_a = limits.alignment_b = limits.alignment_d = 16;
  return random_test_case(random(), std::span(&types, 1), limits);
}

/// Any kernel that accepts the problem, with other options where it allows them.
Solution draw_solution(const Selector& selector, const Problem& problem, std::mt19937_64& random) {
  const std::vector<Choice> ranked = selector.explain(problem).ranked;
  const Solution ranked_solution = ranked[random() % ranked.size()].solution;
  const Solution varied{ranked_solution.kernel,
                        {.split_k = static_cast<int>(1 + random() % 4), .tile_group = static_cast<int>(random() % 4)}};
  return selector.fits(varied, problem) ? varied : ranked_solution;
}

class GpuSweep : public testing::TestWithParam<int> {};

TEST_P(GpuSweep, VerifiesAndRepeatsBitForBit) {
  static const std::vector<DeviceInfo> devices = list_devices();
  if (std::ranges::find(devices, "cuda:0", &DeviceInfo::id) == devices.end()) GTEST_SKIP() << "there is no Hopper GPU";
  // Never destroyed, since the driver may be gone by then.
  static const Library& library = *new Library(open_device("cuda:0"), default_library_folder());
  const Selector& selector = library.selector();

  std::mt19937_64 random(GetParam());
  for (int index = 0; index < kProblemsPerPart; ++index) {
    const TestCase test = draw_case(library.table(), random);
    const Problem& problem = test.problem;
    Trial trial(library.device(), test);
    for (const Solution& solution : {selector.select(problem).solution, selector.select(problem, 0).solution,
                                     draw_solution(selector, problem, random)}) {
      const auto launch = [&](const Operands& operands) { library.run(solution, problem, operands); };
      const Verdict verdict =
          trial.run(selector.planner().workspace_bytes(solution, problem, selector.hardware()), launch, 2);
      ASSERT_EQ(verdict.failure, "") << solution_name(solution) << " on " << to_string(test);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuSweep, testing::Range(0, kParts));

}  // namespace
}  // namespace gemmsmith
