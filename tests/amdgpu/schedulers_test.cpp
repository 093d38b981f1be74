// K ranges that are joined within one launch, and persistent workgroups: on every family, over any garbage, and on two
// streams at once.

#include <gmock/gmock.h>

#include <cstdlib>

#include "logic/amdgpu/work_split.hpp"
#include "runtime/devices/hip/api.hpp"
#include "tests/amdgpu/launcher.hpp"

namespace gemmsmith::test {
namespace {

using amdgpu::Arguments;
using amdgpu::Traits;
using amdgpu::WorkSplit;
using Handle = std::unique_ptr<void, hip::Status (*)(void*)>;

constexpr int kUnits = 12;
constexpr int kRanges = 3;

Handle new_stream(const std::string& arch) {
  const hip::Api& api = hip::emulator_api();
  void* stream = nullptr;
  api.check(api.set_device(api.emulated_device(arch.c_str())), "select the device");
  api.check(api.stream_create(&stream), "create a stream");
  return {stream, api.stream_destroy};
}

class Schedulers : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Library> build() {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for(GetParam()));
    KernelRequest request{problem_type(GetParam(), "f16:f32", "TN"), Tile{32, 32, 32}};
    request.persistent = true;
    return emulate(*backend, {*backend->plan(request)});
  }

  Schedulers() { kernel_.workgroups_per_unit = 1; }
  ~Schedulers() override { unsetenv("GEMMSMITH_EMU_OVERLAP"); }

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

  /// Runs two cases with different data on two streams, whose workgroups take turns. Returns their failures.
  std::string overlap(const Solution& solution, int tiles, bool share_workspace = false) {
    setenv("GEMMSMITH_EMU_OVERLAP", "1", 1);
    const std::array streams{new_stream(GetParam()), new_stream(GetParam())};
    const std::array tests{with_tiles(tiles, 1), with_tiles(tiles, 2)};
    const Problem& problem = tests[0].problem;
    const std::size_t bytes = launcher_.workspace_bytes(solution, problem);
    std::string failure;
    const Verdict outer = verify(library_->device(), tests[0], bytes, [&](const Operands& first) {
      failure = verify(library_->device(), tests[1], bytes, [&](Operands second) {
                  if (share_workspace) second.workspace = first.workspace;
                  launcher_.run(solution, problem, first, streams[0].get());
                  launcher_.run(solution, problem, second, streams[1].get());
                }).failure;
    });
    return outer.failure + failure;
  }

  std::unique_ptr<Library> library_ = build();
  Launcher launcher_{*library_, kUnits, 2};
  Kernel kernel_ = library_->table().kernels.front();
  const Solution whole_{&kernel_}, split_{&kernel_, {.split_k = kRanges}};
  const TestCase few_ = with_tiles(kUnits / kRanges);
};

class HandOver : public Schedulers {
  void SetUp() override {
    if (std::get<Traits>(kernel_.traits).hand_over_bytes == 0) GTEST_SKIP() << "the target has no device scope";
    ASSERT_TRUE(hands_over());
  }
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

TEST_P(HandOver, TwoStreamsShareNothingButWhatTheCallerGivesBoth) {
  EXPECT_EQ(overlap(split_, kUnits / kRanges), "");
  EXPECT_EQ(overlap(split_, kUnits + 2), "");
  EXPECT_NE(overlap(split_, kUnits / kRanges, true), "");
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
  EXPECT_NE(overlap(split_, 2 * kUnits + 5, true), "");
}

INSTANTIATE_TEST_SUITE_P(Family, Schedulers, testing::ValuesIn(kFamilies), arch_name());
INSTANTIATE_TEST_SUITE_P(Family, HandOver, testing::ValuesIn(kFamilies), arch_name());

}  // namespace
}  // namespace gemmsmith::test
