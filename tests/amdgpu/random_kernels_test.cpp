#include <random>

#include "logic/amdgpu/work_split.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/predicates.hpp"
#include "tests/amdgpu/launcher.hpp"

namespace gemmsmith::test {
namespace {

const int kCasesPerKernel = long_run() ? 16 : 4;
constexpr int kKernelsPerBuild = 32;

int case_count() { return long_run() ? 20'000 : 256; }

class RandomKernels : public testing::TestWithParam<std::string> {
 protected:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  /// Types that take no such scales ignore them.
  Features next_features() {
    using enum Feature;
    const auto scales = pick<Features>(
        {{}, {}, {}, {block_scales}, {block_scales, line_scales_a}, {mx_scales}, {mx_scales, strided_scales}});
    return random_() % 6 == 0 ? scales | kExtendedTerms : scales;
  }

  Kernel next_streaming_kernel() {
    while (true) {
      const std::vector<int> sides{16, 16, 32, 32, 48, 64, 80, 96};
      KernelRequest request{{pick(types_), true, false},
                            Tile{pick(sides), pick(sides), pick<int>({0, 0, 64, 128, 512})}};
      request.stages = 0;
      request.k_waves = pick<int>({1, 2, 4, 4, 8, 16});
      if (random_() % 2 == 0) request.prefetch = pick<int>({2, 3, 4, 6});
      request.nontemporal = {.a = random_() % 2 == 0};
      request.persistent = random_() % 2 == 0;
      request.features = next_features();
      if (const auto kernel = backend_->plan(request)) return *kernel;
    }
  }

  Kernel next_kernel() {
    if (random_() % 5 == 0 && can_stream_) return next_streaming_kernel();
    ProblemType type{pick(types_), pick<bool>({false, true}), pick<bool>({false, true})};
    if (random_() % 8 == 0) return backend_->fallback_for(type, next_features());
    // Only the fallback takes these in other orders.
    if (type.types.is_quantised()) type.trans_a = true;
    if (type.types.b == DataType::e2m1) type.trans_b = false;
    while (true) {
      const Grid waves = pick<Grid>({{1, 1}, {2, 1}, {1, 2}, {2, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}, {4, 4}});
      const std::vector<int> sides{4, 8, 16, 16, 24, 32, 32, 48, 64, 64, 80, 96, 112, 128};
      const Tile tile{waves.m * pick(sides), waves.n * pick(sides), pick<int>({4, 8, 16, 32, 64, 128, 256})};
      KernelRequest request{type, tile, waves, pick<int>({1, 2, 3, 4}), {}, pick<bool>({false, true})};
      request.prefetch = pick<int>({2, 2, 3, 4});
      request.nontemporal = {random_() % 4 == 0, random_() % 4 == 0, random_() % 4 == 0};
      request.persistent = random_() % 2 == 0;
      request.features = next_features();
      const auto kernel = backend_->plan(request);
      if (kernel && tile.m * tile.n <= 256 * 256) return *kernel;
    }
  }

  TestCase next_case(const Kernel& kernel) {
    while (true) {
      TestCase test = random_test_case(random_(), kernel.type, limits_for(kernel));
      if (accepts(kernel, test.problem)) return test;
    }
  }

  Solution next_solution(const Kernel& kernel, const Problem& problem, const std::vector<int>& splits) {
    const Solution solution{&kernel, {pick(splits), pick<int>({0, 1, 2, 3})}};
    const bool may_split = launch_planner(backend_->hardware()).allows(solution, problem);
    return may_split ? solution : Solution{&kernel, {.tile_group = solution.options.tile_group}};
  }

  std::unique_ptr<Backend> backend_ = make_backend(hardware_for(GetParam()));
  std::vector<GemmTypes> types_ = [&] {
    // The narrow types make most of the combinations, and would crowd out the rest.
    std::vector<GemmTypes> weighted;
    for (const GemmTypes& types : backend_->supported_types())
      weighted.insert(weighted.end(),
                      is_fp8(types.a)                                                  ? 2
                      : types.is_quantised() || types.accumulator() != types.compute() ? 3
                                                                                       : 8,
                      types);
    return weighted;
  }();
  /// That takes a matrix instruction.
  bool can_stream_ = static_cast<bool>(backend_->plan({problem_type(GetParam(), "f16", "TN"), {}, {}, 0}));
  std::mt19937_64 random_{20'000};
};

TEST_P(RandomKernels, MatchTheReferenceOnRandomProblems) {
  int failures = 0;
  for (int done = 0; done < case_count() && failures < 8;) {
    std::vector<Kernel> kernels(kKernelsPerBuild);
    for (Kernel& kernel : kernels) kernel = next_kernel();
    const std::unique_ptr<Library> library = emulate(*backend_, kernels);
    for (const Kernel& kernel : library->table().kernels) {
      for (int index = 0; index < kCasesPerKernel; ++index, ++done) {
        const TestCase test = next_case(kernel);
        const std::string failure =
            failure_of(*library, next_solution(kernel, test.problem, {1, 1, 1, 2, 3, 5, 11}), test);
        if (failure.empty()) continue;
        ADD_FAILURE() << failure;
        ++failures;
        break;
      }
    }
  }
}

// With few units, small problems have whole rounds, persistent workgroups and a split last round.
TEST_P(RandomKernels, MatchTheReferenceOnTwoStreamsOfSmallChips) {
  int handed_over = 0, persistent = 0;
  random_.seed(12);
  for (int done = 0; done < case_count() / 2 && !HasFailure();) {
    std::vector<Kernel> kernels(kKernelsPerBuild / 2);
    for (Kernel& kernel : kernels) kernel = next_kernel();
    const std::unique_ptr<Library> library = emulate(*backend_, kernels);
    Launcher smaller(*library, 2), larger(*library, 7, 3);
    for (Kernel kernel : library->table().kernels) {
      kernel.workgroups_per_unit = 1;
      std::string description;
      const auto next_job = [&](Launcher& launcher) {
        const TestCase test = next_case(kernel);
        const Solution solution = next_solution(kernel, test.problem, {1, 2, 2, 3});
        const amdgpu::WorkSplit split(solution, test.problem, test.problem.k, launcher.chip());
        handed_over += split.hands_over();
        persistent +=
            !test.problem.is_grouped() && split.persistent_workgroups > 0 && split.tiles > split.persistent_workgroups;
        description += solution_name(solution) + " on " + to_string(test) + "\n";
        return launcher.job(solution, test);
      };
      for (int index = 0; index < kCasesPerKernel; index += 2, done += 2, description.clear())
        EXPECT_EQ(failure_on_two_streams(library->device(), {next_job(smaller), next_job(larger)}), "") << description;
    }
  }
  EXPECT_GE(handed_over, 4);
  EXPECT_GE(persistent, 4);
}

INSTANTIATE_TEST_SUITE_P(Family, RandomKernels, testing::ValuesIn(kFamilies), arch_name());

}  // namespace
}  // namespace gemmsmith::test
