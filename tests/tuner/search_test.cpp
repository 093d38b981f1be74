// The search for real GPUs, run against an imaginary one whose true times are known.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "logic/base/error.hpp"
#include "tests/support/files.hpp"
#include "tests/tuner/altered_backend.hpp"
#include "tuner/library/merge.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/search/tuning.hpp"

namespace gemmsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const ProblemType kHalfTn{{DataType::f16, DataType::f16, DataType::f16}, true, false};

/// Plans real kernels, but their code is only their name.
class HollowBackend final : public test::AlteredBackend {
 public:
  Planned<Source> emit(const Kernel& kernel) const override { return Source{kernel.entry_point()}; }
  Source emit_helper(const std::string& entry_point) const override { return {entry_point}; }
  std::string assemble(std::span<const Source> sources) const override { return sources.front().entry_point; }
};

/// From -1 to 1, and the same for the same text.
double scatter(const std::string& text) { return std::hash<std::string>{}(text) % 2001 / 1000.0 - 1; }

struct Killed {};

/// A GPU on which the cost model is wrong: by up to 15% for a tile, 4% more for a kernel, and about what splits cost.
class ImaginaryGpu final : public Bench {
 public:
  const DeviceInfo& info() const override { return info_; }

  double true_seconds(const Solution& solution, const Problem& problem) const {
    if (all_alike) return 1e-4;
    const Tile& tile = solution.kernel->tile;
    const double error = 0.15 * scatter(fmt::format("{} {}", tile.m, tile.n)) + 0.04 * scatter(solution.kernel->name) +
                         0.05 * std::log2(solution.options.split_k);
    return launch_planner(info_.hardware).predict_seconds(solution, problem, info_.hardware) * std::exp(error);
  }

  Outcome perform(const Job& job, const Table& library, double) override {
    if (jobs == kill_at_job) throw Killed{};
    ++jobs;
    const Solution solution{&library.kernels.front(), job.options};
    const double seconds = true_seconds(solution, job.test.problem);
    clock += job.task == Task::verify ? 0.2 : 1e-3 + job.sample_seconds + 2 * seconds;
    if (const Outcome planted = plant(job, *solution.kernel); !planted.ok()) return planted;
    const std::string subject = solution_name(solution) + to_string(job.test);
    if (job.task == Task::verify) verified.insert(subject);
    return {.seconds = seconds * (1 + noise * scatter(subject + std::to_string(repeats_[subject]++)))};
  }

  double noise = 0.01;
  bool all_alike = false;
  std::function<Outcome(const Job&, const Kernel&)> plant = [](auto&&...) { return Outcome{}; };
  std::size_t kill_at_job = -1, jobs = 0;
  double clock = 0;
  std::set<std::string> verified;

 private:
  DeviceInfo info_{"hip:0", "Imaginary GPU", hardware_for("gfx942")};
  std::map<std::string, int> repeats_;
};

class Search : public testing::Test {
 protected:
  Search() {
    config.groups.push_back({kHalfTn});
    for (const int n : {16, 100, 700, 4096}) {
      for (const int m : {1000, 6144}) config.groups[0].problems.push_back({packed_problem(kHalfTn, m, n, 4096)});
    }
  }

  TuningResult tune_into(const std::string& name, ImaginaryGpu& gpu, TuningOptions options = {}) {
    options.folder = scratch / name;
    return tune(backend, gpu, config, options);
  }
  Table table_in(const std::string& name) { return read_table(scratch / name, "gfx942"); }
  /// The true time of each problem's selected solution.
  std::vector<double> true_times(const std::string& name) {
    const Table table = table_in(name);
    const Selector selector(table, backend.hardware());
    std::vector<double> times;
    for (const auto& [problem, calls] : config.groups[0].problems) {
      times.push_back(ImaginaryGpu().true_seconds(selector.select(problem).solution, problem));
    }
    return times;
  }

  HollowBackend backend;
  Config config;
  test::ScratchDir scratch;
};

TEST_F(Search, NearlyMatchesAnExhaustiveSearchWithAFifthOfTheCandidates) {
  ImaginaryGpu gpu;
  std::size_t timed = 0, candidates = 0;
  for (const ProblemResult& result : tune_into("guided", gpu).problems) {
    timed += result.timed;
    candidates += result.candidates;
    EXPECT_EQ(result.entry->origin, Origin::measured);
    EXPECT_EQ(result.entry->device, "Imaginary GPU");
    TestCase proof{result.problem, {1.3}, {-0.7}};
    proof.problem.reads_c = true;
    EXPECT_THAT(gpu.verified, testing::Contains(solution_name(*result.entry) + to_string(proof)));
  }
  EXPECT_LE(5 * timed, candidates);
  for (const ProblemResult& result : tune_into("exhaustive", gpu, {.exhaustive = true}).problems) {
    EXPECT_EQ(result.timed, result.candidates);
  }
  const std::vector<double> guided = true_times("guided"), best = true_times("exhaustive");
  double share = 0;
  for (std::size_t index = 0; index < best.size(); ++index) share += best[index] / guided[index] / best.size();
  EXPECT_GE(share, 0.98);
}

TEST_F(Search, NoiseSeldomUnseatsTheIncumbent) {
  ImaginaryGpu gpu;
  gpu.all_alike = true;
  gpu.noise = 0.05;
  config.groups[0].problems.clear();
  for (int n = 1; n <= 30; ++n) config.groups[0].problems.push_back({packed_problem(kHalfTn, 2048, 50 * n, 2048)});
  int unseated = 0;
  for (const ProblemResult& result : tune_into("library", gpu).problems) {
    unseated += result.entry->seconds != result.entry->untuned_seconds;
  }
  EXPECT_LE(unseated, 3);
}

TEST_F(Search, KeepsTheBudgetSpendsItOnTheCostliestAndCarriesOnLater) {
  config.groups[0].problems.front().calls = 1e6;  // the smallest problem
  ImaginaryGpu gpu;
  const auto clock = [&] { return gpu.clock; };
  const TuningResult first = tune_into("library", gpu, {.budget = Budget(1.5, clock)});
  EXPECT_NEAR(gpu.clock, 1.5, 0.2);
  EXPECT_EQ(first.problems.front().problem, config.groups[0].problems.front().problem);
  EXPECT_TRUE(first.problems.front().entry);
  EXPECT_EQ(first.problems.back().standing, Standing::not_reached);
  for (const ProblemResult& result : tune_into("library", gpu, {.budget = Budget(100, clock)}).problems) {
    EXPECT_EQ(result.standing, Standing::tuned);
  }
}

TEST_F(Search, SpendsWhatIsLeftOfABudgetOnUpToAFifthOfTheCandidates) {
  ImaginaryGpu gpu;
  const auto timed = [](const TuningResult& result) {
    std::size_t count = 0;
    for (const ProblemResult& each : result.problems) {
      EXPECT_EQ(each.standing, Standing::tuned);
      EXPECT_LE(5 * each.timed, each.candidates);
      count += each.timed;
    }
    return count;
  };
  const std::size_t unhurried = timed(tune_into("unlimited", gpu));
  const double start = gpu.clock, seconds = 1.2 * gpu.clock;
  EXPECT_GT(timed(tune_into("limited", gpu, {.budget = Budget(seconds, [&] { return gpu.clock; })})), unhurried);
  EXPECT_NEAR(gpu.clock - start, seconds, 0.25);
}

TEST_F(Search, AHugeWorkloadIsPricedRoughlyAndStillStartsWithItsCostliest) {
  std::vector<WeightedProblem>& problems = config.groups[0].problems;
  for (int m = 1; m <= 20'000; ++m) problems.push_back({packed_problem(kHalfTn, m, 512, 512)});
  const WeightedProblem tiny_but_frequent{packed_problem(kHalfTn, 1, 1, 8), 1e5};
  problems.push_back(tiny_but_frequent);
  ImaginaryGpu gpu;
  const TuningResult result = tune_into("huge", gpu, {.budget = Budget(2, [&] { return gpu.clock; })});
  ASSERT_EQ(result.problems.size(), problems.size());
  EXPECT_EQ(result.problems.front().problem, tiny_but_frequent.problem);
  EXPECT_TRUE(result.problems.front().entry);
  EXPECT_EQ(result.problems.back().standing, Standing::not_reached);
  EXPECT_LE(gpu.clock, 2.3);
}

TEST_F(Search, AProblemThatReadsCIsTimedAndKeptApart) {
  std::vector<WeightedProblem>& problems = config.groups[0].problems;
  problems = {problems[0], problems[0]};
  problems[1].problem.reads_c = true;
  ImaginaryGpu gpu;
  std::set<bool> timed_with;
  gpu.plant = [&](const Job& job, const Kernel&) {
    if (job.task == Task::time) timed_with.emplace(job.test.problem.reads_c);
    return Outcome{};
  };
  tune_into("both", gpu);
  EXPECT_THAT(timed_with, ElementsAre(false, true));
  const Table table = table_in("both");
  ASSERT_EQ(table.tuned.size(), 2);
  EXPECT_NE(table.tuned[0].problem.reads_c, table.tuned[1].problem.reads_c);
}

TEST_F(Search, ResumesFromAnyPointToTheSameTableAndRepeatsNothing) {
  ImaginaryGpu steady, interrupted;
  tune_into("steady", steady);
  std::mt19937 random(7);
  int kills = 0;
  for (bool done = false; !done;) {
    interrupted.kill_at_job = interrupted.jobs + 1 + random() % (steady.jobs / 4);
    try {
      tune_into("interrupted", interrupted);
      done = true;
    } catch (const Killed&) {
      ++kills;
    }
  }
  EXPECT_GE(kills, 4);
  EXPECT_EQ(interrupted.jobs, steady.jobs);
  EXPECT_TRUE(encode_table(table_in("interrupted")) == encode_table(table_in("steady")));
}

TEST_F(Search, FourShardsMergedEqualOneRun) {
  for (int n = 1; n <= 12; ++n) config.groups[0].problems.push_back({packed_problem(kHalfTn, 3000, 333 * n, 1024)});
  ImaginaryGpu single, many;
  tune_into("single", single);
  std::vector<Table> shards;
  for (const std::size_t index : {2, 0, 3, 1}) {
    tune_into(std::to_string(index), many, {.shard = {index, 4}});
    shards.push_back(table_in(std::to_string(index)));
  }
  EXPECT_EQ(many.jobs, single.jobs);
  EXPECT_TRUE(encode_table(merge_libraries(shards).table) == encode_table(table_in("single")));
}

TEST_F(Search, AKernelThatFailsOnALaterProblemLosesItsEarlierWins) {
  ImaginaryGpu honest;
  const Problem large = packed_problem(kHalfTn, 4096, 4096, 4096), smaller = packed_problem(kHalfTn, 4096, 4096, 4000);
  config.groups[0].problems = {{large, 1}, {smaller, 1}};
  const std::string culprit = tune_into("honest", honest).problems.front().entry->kernel;

  ImaginaryGpu gpu;
  gpu.plant = [&](const Job& job, const Kernel& kernel) {
    return kernel.name == culprit && job.test.problem == smaller ? Outcome{Outcome::Status::fault} : Outcome{};
  };
  const TuningResult result = tune_into("library", gpu);
  EXPECT_EQ(result.incidents.size(), 1);
  const Table table = table_in("library");
  EXPECT_EQ(table.tuned.size(), 2);
  EXPECT_FALSE(kernel_names(table).contains(culprit));
}

TEST_F(Search, AProblemTooLargeForTheDeviceBarsNoKernel) {
  ImaginaryGpu gpu;
  gpu.plant = [](const Job& job, const Kernel&) {
    return job.test.problem.n == 4096 ? Outcome{Outcome::Status::no_memory} : Outcome{};
  };
  const TuningResult result = tune_into("library", gpu);
  EXPECT_EQ(result.problems.front().standing, Standing::no_memory);
  EXPECT_TRUE(result.incidents.empty());
  EXPECT_EQ(table_in("library").tuned.size(), 6);
}

TEST_F(Search, KeepsWhatTheFolderHeldForOtherProblems) {
  ImaginaryGpu gpu;
  tune_into("library", gpu);
  const std::vector<double> before = true_times("library");
  const Config first = config;
  config.groups = {{{}, {{packed_problem({}, 500, 500, 500)}}}};
  tune_into("library", gpu);
  config = first;
  EXPECT_EQ(table_in("library").tuned.size(), 9);
  EXPECT_EQ(true_times("library"), before);
}

TEST_F(Search, InheritsTheShippedEntriesWithoutCountingThemAsWork) {
  ImaginaryGpu gpu;
  config.groups[0].problems.resize(1);
  const Problem shipped = tune_into("shipped", gpu).problems.at(0).problem;
  config.groups[0].problems = {{packed_problem(kHalfTn, 300, 300, 300), 7}};
  tune_into("library", gpu, {.shipped_library = scratch / "shipped"});
  const std::vector<TunedEntry> entries = table_in("library").tuned;
  ASSERT_EQ(entries.size(), 2);
  for (const TunedEntry& entry : entries) EXPECT_EQ(entry.calls, entry.problem == shipped ? 0 : 7);
}

/// A library in which each entry's kernel is just a name.
Table library_with(const std::vector<TunedEntry>& entries) {
  Table table{.arch = "gfx942", .tuned = entries};
  for (const TunedEntry& entry : entries) table.kernels.push_back({entry.kernel});
  remove_repeats(table.kernels);
  return table;
}

TEST(Merge, NeverPrefersASlowerOrLessTrustedEntryNorComparesDevices) {
  const auto winner = [](const TunedEntry& first, const TunedEntry& second) {
    return merge_libraries({library_with({first}), library_with({second})}).table.tuned.at(0).kernel;
  };
  const TunedEntry measured{{}, "measured", {}, Origin::measured, "A", 2};
  const TunedEntry slower{{}, "slower", {}, Origin::measured, "A", 2.001};
  const TunedEntry modelled{{}, "modelled", {}, Origin::modelled, "A", 1};
  const TunedEntry imported{{}, "imported", {}, Origin::imported, "A", 1.5};
  const TunedEntry elsewhere{{}, "elsewhere", {}, Origin::measured, "B", 1};
  for (const TunedEntry& loser : {slower, modelled, imported}) {
    EXPECT_EQ(winner(measured, loser), "measured");
    EXPECT_EQ(winner(loser, measured), "measured");
  }
  EXPECT_EQ(winner(modelled, imported), "imported");
  EXPECT_EQ(winner(measured, elsewhere), "measured");
  EXPECT_EQ(merge_libraries({library_with({measured}), library_with({elsewhere})}).incomparable, 1);
}

TEST(Merge, KeepsTheFewestKernelsThatServeEveryProblem) {
  const auto entry = [](int m, const char* kernel) { return TunedEntry{{.m = m}, kernel}; };
  // Taking the most useful kernel first would take `a`, which `b` and `c` then make needless.
  Table table =
      library_with({entry(1, "b"), entry(1, "a"), entry(2, "b"), entry(2, "a"), entry(3, "c"), entry(3, "a"),
                    entry(4, "c"), entry(4, "a"), entry(5, "b"), entry(5, "d"), entry(6, "c"), entry(6, "e")});
  keep_fewest_kernels(table);
  EXPECT_THAT(kernel_names(table), ElementsAre("b", "c"));
  EXPECT_EQ(table.tuned.size(), 6);
}

TEST(Journal, OpensFormatVersion1) {
  const test::ScratchDir scratch;
  std::filesystem::copy(test::source_dir() / "tests/tuner/fixtures/version1.journal", scratch / "journal");
  const Journal journal(scratch / "journal");
  const std::string problem = to_string(TestCase{packed_problem(kHalfTn, 512, 384, 256)});
  EXPECT_EQ(journal.find({"0.1.0", "Board, 304 units", problem, "kernel/split_k=2", "screen"}),
            (Outcome{Outcome::Status::ok, 12.5e-6}));
  EXPECT_EQ(journal.find({"0.1.0", "Board, 304 units", problem, "other", "screen"}),
            (Outcome{Outcome::Status::hang, 0, "it had not ended after 15 s"}));
}

TEST(Journal, RefusesFilesThatAreInUseDamagedOrNewer) {
  const test::ScratchDir scratch;
  const auto opening = [&](const std::filesystem::path& file) { return [=] { const Journal journal(file); }; };
  const Journal held(scratch / "held");
  EXPECT_THAT(opening(scratch / "held"), ThrowsMessage<Error>(HasSubstr("another tuning")));
  std::string bytes = test::read_text(test::source_dir() / "tests/tuner/fixtures/version1.journal");
  EXPECT_THAT(opening(scratch.write("cut", bytes.substr(0, 200))), ThrowsMessage<Error>(HasSubstr("damaged")));
  EXPECT_THAT(opening(scratch.write("text", std::string(500, 'x'))), ThrowsMessage<Error>(HasSubstr("damaged")));
  constexpr std::size_t kUserVersionByte = 63;
  bytes[kUserVersionByte] = 2;
  EXPECT_THAT(opening(scratch.write("newer", bytes)), ThrowsMessage<Error>(HasSubstr("newer")));
}

TEST(Options, DurationsAndShards) {
  for (const char* text : {"90", "90s", "1.5m", "1m30s", "1 MIN 30 sec"}) EXPECT_EQ(parse_duration(text), 90) << text;
  for (const char* text : {"", "0", "-1m", "m", "1x", "1.2.3s", "1m30", "inf"}) {
    EXPECT_THROW(parse_duration(text), Error) << text;
  }
  EXPECT_EQ(parse_shard("3/4"), (Shard{3, 4}));
  EXPECT_EQ(parse_shard("4/4"), parse_shard("0/4"));
  for (const char* text : {"5/4", "1/0", "1", "-1/4", "1/4/2"}) EXPECT_THROW(parse_shard(text), Error) << text;
}

}  // namespace
}  // namespace gemmsmith
