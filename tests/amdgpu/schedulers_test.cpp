// K ranges that are joined within one launch, and persistent workgroups: on every family, over any garbage, and on two
// streams at once.

#include <gmock/gmock.h>

#include "logic/amdgpu/work_split.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "tests/amdgpu/launcher.hpp"

namespace gemmsmith::test {
namespace {

using amdgpu::Arguments;
using amdgpu::Traits;
using amdgpu::WorkSplit;

constexpr int kUnits = 12;
constexpr int kRanges = 3;

class Schedulers : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Library> build() {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for(GetParam()));
    KernelRequest request{problem_type(GetParam(), "f16:f32", "TN"), Tile{32, 32, 32}};
    request.persistent = true;
    const Kernel plain = *backend->plan(request);
    request.features = kExtendedTerms;
    return emulate(*backend, {plain, *backend->plan(request)});
  }

  /// One workgroup a unit keeps the rounds short.
  Kernel kernel_alone(bool extended) const {
    Kernel kernel = *std::ranges::find(library_->table().kernels, extended,
                                       [](const Kernel& one) { return is_extended(one.declares.features); });
    kernel.workgroups_per_unit = 1;
    return kernel;
  }

  /// In place, so that a tile which is finished twice is wrong.
  TestCase with_tiles(int tiles, std::uint64_t seed = 1) const {
    TestCase test{packed_problem(kernel_.type, 32 * tiles - 3, 30, 32 * 2 * kRanges - 5), {2}, {-3}};
    test.problem.epilogue.bias = BiasMode::f32;
    test.in_place = true;
    test.seed = seed;
    return test;
  }

  bool hands_over() const { return WorkSplit(split_, few_.problem, few_.problem.k, launcher_.chip()).hands_over(); }

  void fill_workspace(const Arguments& arguments, std::uint64_t word) {
    const std::vector<std::uint64_t> words(launcher_.workspace_bytes(split_, few_.problem) / sizeof word, word);
    library_->device().upload(arguments.workspace, words.data(), words.size() * sizeof word);
  }

  /// Of two cases with different data, on two streams.
  std::string overlap(const Solution& solution, int tiles, Workspaces workspaces = Workspaces::separate) {
    return failure_on_two_streams(
        library_->device(),
        {launcher_.job(solution, with_tiles(tiles, 1)), launcher_.job(solution, with_tiles(tiles, 2))}, workspaces);
  }

  std::unique_ptr<Library> library_ = build();
  Launcher launcher_{*library_, kUnits, 2};
  Kernel kernel_ = kernel_alone(false);
  const Solution whole_{&kernel_}, split_{&kernel_, {.split_k = kRanges}};
  const TestCase few_ = with_tiles(kUnits / kRanges);
};

class HandOver : public Schedulers {
  void SetUp() override { ASSERT_TRUE(hands_over()); }
};

// The emulator takes the workgroups in another order at each launch.
TEST_P(HandOver, OneLaunchGivesTheBitsOfTwoInAnyOrder) {
  int launches = 0;
  const auto count = [&](Launch&, Arguments&) { ++launches; };
  const Verdict by_one = launcher_.verify(split_, few_, 3, count);
  EXPECT_EQ(by_one.failure, "");
  EXPECT_EQ(launches, 3);

  std::get<Traits>(kernel_.traits).hand_over_bytes = 0;
  EXPECT_EQ(launcher_.verify(split_, few_, 1, count).digest, by_one.digest);
  EXPECT_EQ(launches, 5);
}

TEST_P(HandOver, ItMayFollowWholeRounds) {
  const TestCase test = with_tiles(2 * kUnits + 3);
  ASSERT_TRUE(WorkSplit(split_, test.problem, test.problem.k, launcher_.chip()).hands_over());
  EXPECT_EQ(launcher_.verify(split_, test, 3).failure, "");
}

TEST_P(HandOver, GarbageThatLooksLikeACountIsNotTakenForOne) {
  for (const std::uint64_t word : {0, 1, kRanges - 1, kRanges, -1}) {
    const auto fill = [&](Launch&, Arguments& arguments) { fill_workspace(arguments, word); };
    EXPECT_EQ(launcher_.verify(split_, few_, 1, fill).failure, "") << word;
  }
  constexpr std::int64_t kHighWord = std::int64_t{1} << 32;
  const auto with_garbage_at = [&](std::int64_t from_key) {
    const auto fill = [&](Launch&, Arguments& arguments) {
      fill_workspace(arguments, arguments.arrival_key + from_key);
    };
    return launcher_.verify(split_, few_, 1, fill).failure;
  };
  for (const std::int64_t from_key : std::initializer_list<std::int64_t>{-1, 0, kRanges, kHighWord + 1, 1 - kHighWord})
    EXPECT_EQ(with_garbage_at(from_key), "") << from_key;
  // These are the only values that mislead it, and only the launch itself knows them.
  for (int from_key = 1; from_key < kRanges; ++from_key) EXPECT_NE(with_garbage_at(from_key), "");
}

TEST_P(HandOver, AnAbortedLaunchDoesNotMisleadTheNext) {
  const auto launch = [&](const Operands& operands) {
    // No tile gets all its ranges.
    launcher_.run(split_, few_.problem, operands, nullptr, [](Launch& launch, Arguments&) { launch.workgroups = 3; });
    launcher_.run(split_, few_.problem, operands);
  };
  EXPECT_EQ(verify(library_->device(), few_, launcher_.workspace_bytes(split_, few_.problem), launch).failure, "");
}

// A graph replays a launch with the same arguments.
TEST_P(HandOver, AKeyServesAgainAndLeavesNoTrace) {
  constexpr std::uint64_t kKey = 0x1234'5678'ffff'0000;
  int runs = 0;
  const auto replay = [&](Launch&, Arguments& arguments) {
    arguments.arrival_key = kKey;
    std::vector<std::uint32_t> words(launcher_.workspace_bytes(split_, few_.problem) / 4);
    library_->device().download(words.data(), arguments.workspace, 4 * words.size());
    EXPECT_THAT(words, testing::Not(testing::Contains(kKey >> 32)));
    ++runs;
  };
  EXPECT_EQ(launcher_.verify(split_, few_, 3, replay).failure, "");
  EXPECT_EQ(runs, 3);
}

// A shared workspace spoils the results only if the streams really take turns.
TEST_P(HandOver, TwoStreamsShareNothingButWhatTheCallerGivesBoth) {
  EXPECT_EQ(overlap(split_, kUnits / kRanges), "");
  EXPECT_EQ(overlap(split_, kUnits + 2), "");
  EXPECT_NE(overlap(split_, kUnits / kRanges, Workspaces::shared), "");
}

TEST_P(Schedulers, OneRoundOfPersistentWorkgroupsTakesAllTiles) {
  for (const int tiles : {kUnits - 1, kUnits + 1, 3 * kUnits}) {
    const auto check = [&](Launch& launch, Arguments&) { EXPECT_EQ(launch.workgroups, std::min(tiles, kUnits)); };
    EXPECT_EQ(launcher_.verify(whole_, with_tiles(tiles), 1, check).failure, "") << tiles;
  }
}

TEST_P(Schedulers, TilesThatTakeLongHaveAWorkgroupEach) {
  const Problem deep = packed_problem(kernel_.type, 32 * 100, 32, 1 << 22);
  EXPECT_EQ(WorkSplit(whole_, deep, deep.k, launcher_.chip()).persistent_workgroups, 0);
}

TEST_P(Schedulers, PersistentWorkgroupsAndASecondLaunchRunOnTwoStreams) {
  std::get<Traits>(kernel_.traits).hand_over_bytes = 0;
  EXPECT_EQ(overlap(whole_, 2 * kUnits + 5), "");
  EXPECT_EQ(overlap(split_, 2 * kUnits + 5), "");
  EXPECT_NE(overlap(split_, 2 * kUnits + 5, Workspaces::shared), "");
}

TEST_P(Schedulers, AllTakeTheExtendedTerms) {
  Kernel kernel = kernel_alone(true);
  const auto expect_terms_pass = [&](const Solution& solution) {
    for (const Epilogue& epilogue : {Epilogue{.activation = Activation::swiglu, .aux = true},
                                     {.activation = Activation::dgelu, .bias_gradient = BiasGradient::d},
                                     {.bias = BiasMode::f32, .bias_along_n = true, .amax = true}}) {
      Problem problem = packed_problem(kernel.type, 32 * (kUnits + 2) - 2, 9, 32 * kRanges);
      problem.epilogue = epilogue;
      problem.reads_c = false;
      EXPECT_EQ(launcher_.verify(solution, {with_packed_layouts(problem)}).failure, "") << to_string(problem);
    }
  };
  expect_terms_pass({&kernel});
  expect_terms_pass({&kernel, split_.options});
  std::get<Traits>(kernel.traits).hand_over_bytes = 0;
  expect_terms_pass({&kernel, split_.options});
}

TEST_P(Schedulers, GroupsAreNeverSplitAndTakeOneRoundOfPersistentWorkgroups) {
  for (const Batching batching : {Batching::column_groups, Batching::counted_groups, Batching::depth_groups}) {
    Problem problem = packed_problem(kernel_.type, 32 * 5, 70, 70, 3);
    problem.batching = batching;
    problem = with_packed_layouts(problem);
    EXPECT_FALSE(library_->selector().fits(split_, problem));
    const auto check = [&](Launch& launch, Arguments&) { EXPECT_EQ(launch.workgroups, kUnits); };
    EXPECT_EQ(launcher_.verify(whole_, {problem, {1}, {2}}, 1, check).failure, "") << to_string(problem);
  }
}

// A graph's launches follow each other at the device's pace, so small kernels do not tie at the host's.
TEST(HipTiming, GoesThroughAGraphThatRunsOnce) {
  const std::unique_ptr<Backend> backend = make_backend(hardware_for("gfx942"));
  const std::unique_ptr<Library> library = emulate(*backend, {*backend->plan({{}, Tile{32, 32, 32}})});
  Device& device = library->device();
  const Solution solution{&library->table().kernels.front(), {.split_k = kRanges}};
  TestCase test{packed_problem({}, 40, 30, 90), {2}, {-3}};
  test.in_place = true;
  EXPECT_THROW(device.time([](Stream) { throw std::range_error("a launch failed"); }), std::range_error);
  Launcher launcher(*library, kUnits);
  const auto timed = [&](const Operands& operands) {
    device.time([&](Stream stream) {
      EXPECT_TRUE(device.may_be_capturing(stream));
      launcher.run(solution, test.problem, operands, stream);
    });
  };
  EXPECT_EQ(verify(device, test, launcher.workspace_bytes(solution, test.problem), timed).failure, "");
}

INSTANTIATE_TEST_SUITE_P(Family, Schedulers, testing::ValuesIn(kFamilies), arch_name());
INSTANTIATE_TEST_SUITE_P(Family, HandOver, testing::ValuesIn(kFamilies), arch_name());

}  // namespace
}  // namespace gemmsmith::test
