// The gemmsmith command as users run it, on the emulator.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "tests/support/files.hpp"
#include "tests/tuner/altered_backend.hpp"
#include "tests/tuner/command.hpp"
#include "tuner/library/comparison.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/measure/stopwatch.hpp"
#include "tuner/measure/worker.hpp"
#include "tuner/search/tuning.hpp"

namespace gemmsmith {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST_F(Command, EverySubcommandHasAnExample) {
  for (const std::string name : {"generate", "tune", "run", "select", "import", "export", "merge", "compare", "inspect",
                                 "report", "devices", "selftest"}) {
    EXPECT_THAT(succeed(name + " --help"), HasSubstr("Example:\n  gemmsmith " + name));
  }
}

TEST_F(Command, GeneratesSelectsRunsAndVerifies) {
  const std::string library = " --library=-it's~$(a)~\"library\"";
  EXPECT_THAT(succeed("generate config.yaml --arch GFX942:xnack- --dry-run"), HasSubstr("Would generate 4 kernels"));
  succeed("generate config.yaml --arch gfx942 --save-assembly assembly --output=-it's~$(a)~\"library\"");
  EXPECT_FALSE(std::filesystem::is_empty(scratch / "assembly"));
  const std::string problem = " --types f16 --trans TN -m 70 -n 33 -k 129 --batch 2 --lda 131 --stride-b 0" + library;
  EXPECT_THAT(succeed("select --explain" + problem), AllOf(HasSubstr("32x32x64"), HasSubstr("64x64x64")));
  EXPECT_THAT(succeed("run --verify --alpha -1.5 --beta 2 --data integers --json" + problem),
              AllOf(HasSubstr("\"verified\": true"), HasSubstr("\"exact\": true"), HasSubstr("\"seconds\": null")));
  EXPECT_THAT(succeed("run --verify --types f16 --trans TN -m 0 -n 5 -k 0" + library), HasSubstr("verified"));
}

TEST_F(Command, RunAndSelectTakeEveryKeyOfASize) {
  const std::string problem = " --types f16 --trans TN -m 70 -n 33 -k 129";
  EXPECT_THAT(
      succeed("run --verify --bias output_type --activation gelu --scale-a vector --scale-b tensor --scale-d "
              "--batch 2 --batching pointer_array --alignment-a 2 --alignment-c 4 --beta 0.5" +
              problem),
      AllOf(HasSubstr("(alignment_a: 2, alignment_c: 4, batching: pointer_array, reads_c: true, bias: output_type, "
                      "activation: gelu, scale_a: vector, scale_b: tensor, scale_d: true)"),
            HasSubstr("verified")));
  const std::string deep = "select --types f16 --trans TN -m 64 -n 64 -k 100000 --json";
  EXPECT_THAT(succeed(deep), Not(HasSubstr("\"workspace_bytes\": 0")));
  EXPECT_THAT(succeed(deep + " --workspace 0"), HasSubstr("\"workspace_bytes\": 0"));
  expect_failure("select --activation gleu" + problem, 2, "did you mean 'gelu'");
  expect_failure("select --alignment-b 3" + problem, 2, "power of two");
  expect_failure("select --workspace=-1" + problem, 2, "--workspace is -1");
}

TEST_F(Command, BadInputGetsOneMessageAndLeavesTheLibrary) {
  succeed("generate config.yaml --arch gfx942 -o library");
  const std::string table = file("library/gfx942.table");
  scratch.write("malformed.yaml", "problems:\n  - types: [f16\n");
  scratch.write("misspelt.yaml", "problems:\n  - types: f16\n    trnas: TN\n");
  scratch.write("impossible.yaml",
                "problems:\n  - types: f16\n    trans: TN\n    search: {tile: 1024x1024x64}\n"
                "    sizes: [{m: 8, n: 8, k: 8}]\n");
  scratch.write("-dash.yaml", kConfig);
  scratch.write("sizeless.yaml", "problems:\n  - {types: f16, trans: TN}\n");
  scratch.write("truncated/gfx942.table", table.substr(0, table.size() / 2));
  const std::string generate = "generate --arch gfx942 -o library ";
  const std::string run = "run --types f16 --trans TN -m 8 -n 8 --library ";
  const std::pair<std::string, std::string> cases[] = {
      {generate + "malformed.yaml", "malformed.yaml:"},
      {generate + "misspelt.yaml", "misspelt.yaml:3"},
      {generate + "impossible.yaml", "impossible.yaml:2: no kernel of this search"},
      {generate + "-dash.yaml", "write ./-dash.yaml"},
      {generate + "absent.yaml", "absent.yaml"},
      {"PATH=. ROCM_PATH=. " + generate + "config.yaml", "cannot find llvm-mc"},
      {"PATH=. ROCM_PATH=. tune config.yaml -o library", "cannot find llvm-mc"},
      {"generate config.yaml --arch gfx9 -o library", "unknown architecture"},
      {"generate config.yaml --arch gfx942", "--output is required"},
      {"tune impossible.yaml -o library", "1024x1024x64"},
      {"tune sizeless.yaml -o library", "no sizes"},
      {"tune config.yaml -o library --device hip:99", "hip:99"},
      {"tune config.yaml -o library --budget soon", "length of time"},
      {"tune config.yaml -o config.yaml", "config.yaml"},
      {"merge library truncated -o library", "truncated/gfx942.table"},
      {"merge library absent -o library", "absent is not a library"},
      {run + "absent -k 8", "no library folder"},
      {run + "truncated -k 8", "truncated/gfx942.table"},
      {run + "library -k -8", "k is -8"},
      {run + "library -k 1e3", "whole number"},
      {run + "library -k 8 --lda 7", "lda is 7"},
      {run + "library -k 8 --alpha 1+2i", "real number"},
      {run + "library -k 8 --alpha nan", "--alpha"},
      {run + "library -k 8 --batch 2 --stride-d 0", "overlap"},
      {run + "library -k 2000000000 --batch 9999", "the emulator has only"},
      {"tune config.yaml -o library -j 100000", "--jobs is 100000"},
      {run + "library", "-k is required"},
      {"frobnicate", "frobnicate"},
  };
  for (const auto& [line, message] : cases) expect_failure(line, 2, message);
  EXPECT_EQ(file("library/gfx942.table"), table);
  succeed(run + "library -k 8 --verify");
}

TEST_F(Command, TuningSurvivesKillsShardsAndExport) {
  const auto began = std::chrono::steady_clock::now();
  succeed("tune config.yaml -o single");
  const auto duration = std::chrono::steady_clock::now() - began;
  const std::string table = file("single/gfx942.table");
  const std::vector<TunedEntry> entries = decode_table(table).tuned;
  EXPECT_THAT(entries, AllOf(testing::SizeIs(5), testing::Each(testing::Field(&TunedEntry::origin, Origin::modelled))));

  std::mt19937 random(3);
  for (int kills = 0; kills < 6; ++kills) {
    const pid_t child = start("tune config.yaml -o killed");
    std::this_thread::sleep_for(duration * (5 + random() % 40) / 100);
    kill(child, kills % 2 == 0 ? SIGKILL : SIGINT);
    finish(child);
  }
  succeed("tune config.yaml -o killed");
  EXPECT_EQ(file("killed/gfx942.table"), table);

  succeed("tune config.yaml -o 1 --shard 1/4");
  succeed("tune config.yaml -o 2 --shard 2/4");
  succeed("SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_COUNT=4 tune config.yaml -o 3");
  succeed("SLURM_ARRAY_TASK_ID=4 SLURM_ARRAY_TASK_COUNT=4 tune config.yaml -o 4");
  EXPECT_LT(file("3/gfx942.table").size(), table.size());
  succeed("merge 1 2 3 4 -o merged");
  EXPECT_EQ(file("merged/gfx942.table"), table);

  succeed("export merged -o winners.yaml");
  const std::string problem = " --types f16 --trans TN -m 40 -n 24 -k 30000 --library ";
  scratch.write("both.yaml", std::string(kConfig) + file("winners.yaml").substr(file("winners.yaml").find("  - ")));
  succeed("generate both.yaml --arch gfx942 -o again");
  EXPECT_THAT(succeed("select" + problem + "again"),
              AllOf(HasSubstr("tuned entry"), succeed("select" + problem + "single")));
}

// The fixture is never made again: `generate` wrote it from the config beside it, in the first release.
TEST_F(Command, ALibraryOfFormatVersion1StillRunsAndMerges) {
  std::filesystem::copy(test::source_dir() / "tests/tuner/fixtures/version1", scratch / "old");
  const Table table = read_table(scratch / "old", "sm_90a");
  const Selector selector(table, hardware_for("sm_90a"));
  const Choice choice = selector.select(table.tuned.at(0).problem);
  EXPECT_THAT(solution_name(choice.solution), testing::MatchesRegex("gemm_bf16_TN_128x128x64_.*/split_k=2"));
  EXPECT_EQ(std::get<hopper::Traits>(choice.solution.kernel->traits).cluster_m, 2);

  std::filesystem::remove(scratch / "old/sm_90a.table");
  succeed("generate config.yaml --arch gfx942 -o new");
  succeed("merge new old -o merged");
  for (const std::string library : {"old", "merged"}) {
    EXPECT_THAT(
        succeed("run --types bf16 --trans TN -m 70 -n 40 -k 900 --batch 2 --alpha 1.5 --beta -2 --verify --library " +
                library),
        AllOf(HasSubstr("32x32x64"), HasSubstr("/split_k=3/tile_group=2 (12.50 us, tuned entry, measured on A board)"),
              HasSubstr("verified")));
  }
}

TEST_F(Command, MergingIntoALibraryKeepsItsMeasuredEntries) {
  const auto winner = [](std::string_view origin, std::string_view tile) {
    return fmt::format(
        "problems: [{{types: f16, trans: TN, origin: {}, device: A, search: {{tile: {}}}, "
        "sizes: [{{m: 99, n: 99, k: 99, tile: {}, us: 5}}]}}]",
        origin, tile, tile);
  };
  scratch.write("measured.yaml", winner("measured", "32x32x64"));
  scratch.write("modelled.yaml", winner("modelled", "64x32x64"));
  succeed("generate measured.yaml --arch gfx942 -o library");
  succeed("generate modelled.yaml --arch gfx942 -o other");
  succeed("merge other -o library");
  EXPECT_THAT(succeed("select --types f16 --trans TN -m 99 -n 99 -k 99 --library library"),
              AllOf(HasSubstr("32x32x64"), HasSubstr("measured on A")));
}

TEST_F(Command, SaysWhichCandidatesItLeavesOutOrReplaces) {
  const std::string problem = "problems: [{types: f16, trans: TN, search: {tile: [32x32x64, 33x32x64]}";
  scratch.write("exact.yaml", problem + "}]");
  scratch.write("nearest.yaml", problem + ", nearest: true}]");
  EXPECT_THAT(finish(start("generate exact.yaml --arch gfx942 --dry-run")).errors,
              HasSubstr("Left out:\n  f16 TN tile 33x32x64: "));
  EXPECT_THAT(finish(start("generate nearest.yaml --arch gfx942 --dry-run")).errors,
              HasSubstr("stands in for:\n  f16 TN tile 33x32x64: "));
}

/// Puts an instruction at the start of each kernel of one tile.
class Saboteur final : public test::AlteredBackend {
 public:
  Saboteur(const Tile& tile, std::string instruction) : tile_(tile), instruction_(std::move(instruction)) {}

  Planned<Source> emit(const Kernel& kernel) const override {
    Planned<Source> source = AlteredBackend::emit(kernel);
    const std::string label = '\n' + kernel.name + ":\n";
    if (kernel.tile == tile_) source->text.insert(source->text.find(label) + label.size(), instruction_ + '\n');
    return source;
  }

 private:
  Tile tile_;
  std::string instruction_;
};

TEST_F(Command, APlantedKernelNeitherWinsNorEndsTheRun) {
  Config config = read_config(scratch / "config.yaml", hardware_for("gfx942"));
  config.groups[0].problems.resize(2);
  const std::unique_ptr<Bench> bench = open_bench("emu:gfx942", program());
  const TuningResult honest = tune(test::AlteredBackend(), *bench, config, {.folder = scratch / "honest"});
  const Table table = read_table(scratch / "honest", "gfx942");
  const Kernel victim = *std::ranges::find(table.kernels, honest.problems[0].entry->kernel, &Kernel::name);

  using enum Outcome::Status;
  const std::pair<Outcome::Status, std::string> plants[] = {
      {wrong, "s_endpgm"},
      {fault, "s_mov_b64 s[0:1], 0"},
      {hang, "s_branch -1"},
  };
  for (const auto& [status, instruction] : plants) {
    const std::filesystem::path folder = scratch / name(status);
    const TuningOptions options{.folder = folder, .hang_seconds = status == hang ? std::optional(4.0) : std::nullopt};
    const TuningResult result =
        tune(Saboteur(victim.tile, instruction), *open_bench("emu:gfx942", program()), config, options);
    ASSERT_FALSE(result.incidents.empty()) << instruction;
    EXPECT_EQ(name(result.incidents[0].outcome.status), name(status)) << to_string(result.incidents[0]);
    const Table tuned = read_table(folder, "gfx942");
    EXPECT_EQ(tuned.tuned.size(), 2);
    EXPECT_FALSE(kernel_names(tuned).contains(victim.name));
  }
}

TEST_F(Command, RunAndSelftestReportAWrongKernel) {
  const Saboteur backend({32, 32, 64}, "s_endpgm");
  const ProblemType type{{DataType::f16, DataType::f16, DataType::f16}, true, false};
  const Kernel kernels[] = {*backend.plan({type, Tile{32, 32, 64}}), *backend.plan({type, Tile{64, 32, 64}})};
  write_library(scratch / "library", build_library(backend, kernels, {}).table);
  expect_failure("run --verify --types f16 --trans TN -m 9 -n 9 -k 9 --library library --solution " + kernels[0].name,
                 1, "wrong result: D(0, 0) is");
  expect_failure("selftest --library library -o report.json --cases 3 --no-tuning", 1, "1 kernel failed");
  EXPECT_THAT(file("report.json"),
              AllOf(HasSubstr(kernels[0].name), Not(HasSubstr(kernels[1].name)), HasSubstr("\"cases\": 4")));
}

/// The emulator with little memory, noting each launch's arguments.
class SmallGpu : public Device {
 public:
  const DeviceInfo& info() const override { return real_->info(); }
  std::size_t free_bytes() const override { return 4 << 20; }
  DeviceAddress allocate(std::size_t bytes) override {
    allocated += bytes;
    return real_->allocate(bytes);
  }
  void release(DeviceAddress address) noexcept override { real_->release(address); }
  void upload(DeviceAddress to, const void* from, std::size_t bytes, Stream) override {
    real_->upload(to, from, bytes);
  }
  void download(void* to, DeviceAddress from, std::size_t bytes, Stream) override { real_->download(to, from, bytes); }
  std::unique_ptr<Module> load(std::string_view code_object) override { return real_->load(code_object); }
  void launch(Function function, const Launch& launch, Stream stream) override {
    arguments.emplace(launch.arguments.begin(), launch.arguments.end());
    real_->launch(function, launch, stream);
  }
  void record(Event, Stream) override {}
  void synchronize(Stream) override {}
  double time(const std::function<void(Stream)>& enqueue) override {
    enqueue(nullptr);
    return 1;
  }

  std::size_t allocated = 0;
  std::set<std::vector<std::byte>> arguments;

 private:
  std::shared_ptr<Device> real_ = open_device("emu:gfx942");
};

TEST(Stopwatch, RotatesOperandsWithinTheDevicesMemory) {
  const test::AlteredBackend backend;
  const Kernel kernel = *backend.plan({{}, Tile{32, 32}});
  const auto gpu = std::make_shared<SmallGpu>();
  const Library library(gpu, build_library(backend, {&kernel, 1}, {}).table);
  Stopwatch stopwatch(*gpu);
  EXPECT_EQ(stopwatch.time(library, {&kernel}, packed_problem({}, 32, 32, 1100), 8), 1.0 / 8);
  EXPECT_EQ(gpu->arguments.size(), 8);
  EXPECT_LE(gpu->allocated, gpu->free_bytes());
  // The emulator would fault on a layout or a vector that the rings do not hold.
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Problem problem = random_test_case(seed, kernel.type, limits_for(kernel)).problem;
    if (accepts(kernel, problem)) stopwatch.time(library, {&kernel}, problem, 2, {1}, Scalar{1});
  }
}

/// Passes for a real GPU, on which a launch takes a second for each workgroup, and whose clock slows as it goes.
class DriftingGpu final : public SmallGpu {
 public:
  DriftingGpu() { info_.emulated = false; }

  const DeviceInfo& info() const override { return info_; }
  void launch(Function, const Launch& launch, Stream) override { workgroups.push_back(launch.workgroups); }
  double time(const std::function<void(Stream)>& enqueue) override {
    enqueue(nullptr);
    return workgroups.back() * (1 + 0.01 * workgroups.size());
  }

  std::vector<std::int64_t> workgroups;

 private:
  DeviceInfo info_ = SmallGpu::info();
};

TEST_F(Command, CompareTimesTheLibrariesInTurnsOnAGpu) {
  for (const std::string tile : {"32x32x64", "64x64x64"}) {
    scratch.write("one.yaml", fmt::format("problems: [{{types: f16, trans: TN, search: {{tile: {0}}}, "
                                          "sizes: [{{m: 64, n: 64, k: 64, tile: {0}}}]}}]",
                                          tile));
    succeed("generate one.yaml --arch gfx942 -o " + tile);
  }
  const auto gpu = std::make_shared<DriftingGpu>();
  Comparison comparison({scratch / "32x32x64", scratch / "64x64x64"}, {}, gpu->info().hardware, gpu);
  const ComparedProblem row = comparison.compare(comparison.tuned_problems().at(0));
  EXPECT_NEAR(row.speed_up().value_or(0), 4, 0.05);
  EXPECT_THAT(std::vector(gpu->workgroups.end() - 6, gpu->workgroups.end()), testing::ElementsAre(4, 1, 1, 4, 4, 1));
}

}  // namespace
}  // namespace gemmsmith
