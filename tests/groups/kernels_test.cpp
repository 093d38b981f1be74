// Grouped kernels against the reference, on each emulated family and on a Hopper GPU.

#include <algorithm>
#include <limits>
#include <map>
#include <random>
#include <thread>

#include "generator/library_builder.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/predicates.hpp"
#include "tests/amdgpu/bench.hpp"
#include "tests/groups/problems.hpp"
#include "tests/support/driver_stream.hpp"

namespace gemmsmith::test {
namespace {

/// Of a type's shipped kernels, a plain one and an extended one. Which ones differs from family to family.
void add_sample(std::vector<Kernel> shipped, std::mt19937_64& random, std::vector<Kernel>& sample) {
  constexpr int kLargestArea = 128 * 128;
  std::ranges::shuffle(shipped, random);
  for (const bool extended : {false, true}) {
    const auto found = std::ranges::find_if(shipped, [&](const Kernel& kernel) {
      return is_extended(kernel.declares.features) == extended && kernel.tile.m * kernel.tile.n <= kLargestArea;
    });
    if (found != shipped.end()) sample.push_back(*found);
  }
}

/// A GPU takes all that a search can propose.
std::vector<Kernel> grouped_kernels(const Backend& backend) {
  const bool is_amd = backend.hardware().vendor() == Vendor::amd;
  std::mt19937_64 random(static_cast<std::uint64_t>(backend.hardware().family));
  std::vector<Kernel> kernels;
  for (const ProblemType& type : grouped_types(backend)) {
    kernels.push_back(backend.fallback(type));
    std::vector<Kernel> proposed = backend.propose(type, is_amd ? Breadth::library : Breadth::search);
    std::erase_if(proposed, [](const Kernel& kernel) { return (kernel.declares.features & kGroupFeatures).empty(); });
    if (is_amd && !long_run()) {
      add_sample(proposed, random, kernels);
    } else {
      kernels.insert(kernels.end(), proposed.begin(), proposed.end());
    }
  }
  return kernels;
}

class Groups : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    static const std::vector<DeviceInfo> devices = list_devices();
    if (std::ranges::count(devices, device_id(), &DeviceInfo::id) == 0) GTEST_SKIP() << "there is no Hopper GPU";
    // Never destroyed, since the driver may be gone by then.
    static auto& built = *new std::map<std::string, std::unique_ptr<Library>>;
    std::unique_ptr<Library>& library = built[GetParam()];
    if (!library) {
      const std::unique_ptr<Backend> backend = make_backend(hardware_for(GetParam()));
      const BuildOptions options{.jobs = static_cast<int>(std::thread::hardware_concurrency()),
                                 .with_utilities = false};
      BuiltLibrary result = build_library(*backend, grouped_kernels(*backend), options);
      ASSERT_TRUE(result.rejected.empty()) << result.rejected[0].name << ": " << result.rejected[0].reason;
      library = std::make_unique<Library>(open_device(device_id()), std::move(result.table));
    }
    library_ = library.get();
  }

  static bool is_on_gpu() { return GetParam() == "sm_90a"; }
  static std::string device_id() { return is_on_gpu() ? "cuda:0" : "emu:" + GetParam(); }
  const std::vector<Kernel>& kernels() const { return library_->table().kernels; }

  /// Those that take the case which `make` gives them: all on a GPU, and on the emulator the first in a random order.
  void for_takers(const std::function<TestCase(const Kernel&)>& make,
                  const std::function<void(const Kernel&, const TestCase&)>& check) {
    std::vector<Kernel> shuffled = kernels();
    std::ranges::shuffle(shuffled, random_);
    int takers = 0;
    for (const Kernel& kernel : shuffled) {
      const TestCase test = make(kernel);
      if (!conflict_in_settings(test.problem).empty() || !accepts(kernel, test.problem)) continue;
      check(kernel, test);
      ++takers;
      if (HasFailure() || !(is_on_gpu() || long_run())) break;
    }
    EXPECT_GT(takers, 0);
  }

  void verify_takers(const std::function<TestCase(const Kernel&)>& make) {
    for_takers(make, [&](const Kernel& kernel, const TestCase& test) {
      EXPECT_EQ(failure_of(*library_, {&kernel}, test), "");
    });
  }

  /// Five groups that have a few tiles between them.
  static Problem small_problem(const Kernel& kernel, Batching form, const Epilogue& epilogue = {}) {
    const auto [m, n, k] = kernel.tile;
    const Tile sizes = form == Batching::depth_groups ? Tile{m - 16, n + 16, 3 * k} : Tile{m - 16, 2 * n + 16, k + 16};
    return grouped_problem(kernel.type, form, {std::max(sizes.m, 16), sizes.n, sizes.k}, 5, epilogue);
  }

  /// Nothing if the kernel does not take the form.
  std::optional<TestCase> draw_case(const Kernel& kernel, Batching form) {
    if (!accepts(kernel, small_problem(kernel, form))) return std::nullopt;
    CaseLimits limits = limits_for(kernel);
    if (random_() % 2 == 0) limits.alignment_a = limits.alignment_b = limits.alignment_d = 16;
    if (!is_on_gpu()) {
      limits.max_m = std::min<std::int64_t>(limits.max_m, kernel.tile.m + 20);
      limits.max_k = 3 * kernel.tile.k;
      limits.max_groups = 5;
    } else if (random_() % 3 == 0) {  // so that blocks take several tiles each
      limits.max_m = 1500;
      limits.max_n = form == Batching::column_groups ? 4000 : 600;
      limits.max_k = form == Batching::depth_groups ? 3000 : 600;
    }
    for (;;) {
      const TestCase test = random_test_case(random_(), kernel.type, limits);
      if (test.problem.batching == form && accepts(kernel, test.problem)) return test;
    }
  }

  const Library* library_ = nullptr;
  std::mt19937_64 random_{static_cast<std::uint64_t>(hardware_for(GetParam()).family)};
};

TEST_P(Groups, RandomProblemsVerifyInEachForm) {
  const int rounds = is_on_gpu() ? 6 : 1;
  for (const Kernel& kernel : kernels()) {
    for (int round = 0; round < rounds * std::ssize(kGroupForms); ++round) {
      const std::optional<TestCase> test = draw_case(kernel, kGroupForms.at(round % kGroupForms.size()));
      const Solution solution{&kernel, {.tile_group = static_cast<int>(random_() % 4)}};
      if (!test) continue;
      ASSERT_EQ(failure_of(*library_, solution, *test), "");
    }
  }
}

// A warp looks at 32 groups at a time, and a wave at 128 or 256.
TEST_P(Groups, FromOneTo512UnevenGroupsVerify) {
  for (const Batching form : kGroupForms) {
    for (const int groups : {1, 33, 129, 257, 512}) {
      // On the emulator, each group along k is a whole workgroup's work.
      const bool is_dear = !is_on_gpu() && form != Batching::column_groups && groups > 33;
      if (is_dear && !long_run() && groups != 512) continue;
      verify_takers([&](const Kernel& kernel) {
        const Tile sizes{16, form == Batching::column_groups ? 160 : 16, form == Batching::depth_groups ? 800 : 16};
        Problem problem = grouped_problem(kernel.type, form, sizes, groups, {.bias = BiasMode::f32});
        const bool is_too_large = is_dear && kernel.tile.m * kernel.tile.n > 64 * 32;
        if (is_too_large) problem.type = {};
        return TestCase{.problem = problem, .seed = random_(), .spread = GroupSpread::uneven};
      });
    }
  }
}

TEST_P(Groups, TheEpiloguesOfExpertsVerify) {
  const Epilogue epilogues[] = {
      {.activation = Activation::swiglu},
      {.bias = BiasMode::output_type, .activation = Activation::clamped_swiglu},
      {.activation = Activation::swiglu, .aux = true},
      {.bias = BiasMode::f32, .activation = Activation::gelu, .aux = true},
      {.activation = Activation::dgelu},
      {.bias = BiasMode::f32, .scale_a = ScaleMode::vector, .scale_b = ScaleMode::vector},
      {.activation = Activation::swiglu, .scale_a = ScaleMode::tensor, .scale_b = ScaleMode::tensor}};
  for (const Epilogue& epilogue : epilogues) {
    for (const Batching form : {Batching::column_groups, Batching::counted_groups}) {
      verify_takers([&](const Kernel& kernel) {
        Problem problem = small_problem(kernel, form, epilogue);
        if (is_fp8(kernel.type.types.d) && epilogue.bias != BiasMode::none) problem.epilogue.bias = BiasMode::f32;
        if (is_on_gpu()) problem.m += 30 * kernel.tile.m;
        return TestCase{.problem = with_packed_layouts(problem), .seed = random_(), .spread = GroupSpread::uneven};
      });
    }
  }
}

// The emulator faults on any access outside a tensor, and the trial finds a store to what lies in no group.
TEST_P(Groups, AReplayedGraphFollowsNewSizesAndBadOnesStayInsideTheTensors) {
  using Limits = std::numeric_limits<std::int32_t>;
  const DriverStream stream(device_id());
  for (const Batching form : kGroupForms) {
    const auto make = [&](const Kernel& kernel) {
      return TestCase{.problem = small_problem(kernel, form, {.bias = BiasMode::f32}), .seed = random_()};
    };
    for_takers(make, [&](const Kernel& kernel, const TestCase& test) {
      Trial trial(library_->device(), test);
      library_->load(kernel);
      const auto replay =
          stream.capture([&] { library_->run({&kernel}, test.problem, trial.operands(), stream.get()); });
      const auto end = static_cast<std::int32_t>(grouped_extent(test.problem));
      const std::vector<std::int32_t> contents[] = {{0, 0, 1, end - 1, end},
                                                    {0, 0, 0, 0, 0},
                                                    {end / 2, 3, end / 2 + 1, -1, end - 2},
                                                    {Limits::min(), 2, end + 1, 5, Limits::max()}};
      for (const std::vector<std::int32_t>& groups : contents) {
        trial.regroup(groups);
        const auto launch = [&](const Operands&) {
          replay();
          library_->device().synchronize(stream.get());
        };
        EXPECT_EQ(trial.run(0, launch, is_on_gpu() ? 2 : 1).failure, "")
            << kernel.name << " on " << to_string(test) << " with " << testing::PrintToString(groups);
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Groups, testing::ValuesIn(grouped_architectures()), arch_name());

}  // namespace
}  // namespace gemmsmith::test
