// Tables and plan blobs as files, and selection from a table.

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "logic/base/archive.hpp"
#include "logic/base/bounded_cache.hpp"
#include "logic/library/selection.hpp"
#include "logic/operation/plan_blob.hpp"
#include "tests/logic/expect_error.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

namespace fs = std::filesystem;

constexpr ProblemType kHalf{{DataType::f16, DataType::f16, DataType::f16}, true, false};

/// What the first release's kernels implement, spelled out so that it cannot grow with the product.
constexpr Features kFirstFeatures{Feature::pointer_arrays,
                                  Feature::reads_c,
                                  Feature::bias,
                                  Feature::tensor_scales,
                                  Feature::vector_scales,
                                  Feature::output_scale,
                                  feature_of(Activation::relu),
                                  feature_of(Activation::gelu),
                                  feature_of(Activation::silu)};

Kernel make_kernel(const std::string& name, int side, const Predicates& predicates = {},
                   Features features = kFirstFeatures) {
  Kernel kernel{name, kHalf, {side, side, 32}, {2, 2}, 256, 16384, 2, predicates, {"reduce"}};
  kernel.declares.features = features;
  kernel.traits =
      amdgpu::Traits{.instruction_m = 16, .instruction_n = 16, .instruction_k = 16, .instruction_cycles = 16};
  return kernel;
}

Table make_table(const std::string& code = "machine code") {
  Table table{"gfx942"};
  table.kernels = {
      make_kernel("small", 32),
      make_kernel("large", 128, {.alignment_a = 16}, kFirstFeatures - Features{Feature::pointer_arrays}),
      make_kernel("even", 64, {.rows_multiple_b = 2, .max_ld = 5000}, {Feature::pointer_arrays, Feature::reads_c})};
  table.code_objects = {make_code_object("gfx942", "hsaco", code, {"small", "large", "even", "reduce"})};
  table.tuned = {{packed_problem(kHalf, 512, 256, 1024), "even", {4, 8}, Origin::measured, "a board", 1.5e-5, 2e-5, 3}};
  return table;
}

std::vector<std::string> file_names(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void expect_sample_table(const Table& table) {
  const Table original = make_table();
  EXPECT_EQ(table.arch, original.arch);
  EXPECT_TRUE(table.kernels == original.kernels);
  ASSERT_EQ(table.tuned.size(), 1U);
  const auto members = [](const TunedEntry& entry) {
    return std::tie(entry.problem, entry.kernel, entry.options, entry.origin, entry.device, entry.seconds,
                    entry.untuned_seconds, entry.calls);
  };
  EXPECT_TRUE(members(table.tuned[0]) == members(original.tuned[0]));
  EXPECT_EQ(table.code_objects.at(0).entry_points, original.code_objects[0].entry_points);
}

TEST(Table, SurvivesAFolder) {
  const ScratchDir folder;
  write_library(folder / "new", make_table());
  const Table table = read_table(folder / "new", "gfx942");
  expect_sample_table(table);
  EXPECT_EQ(read_code_object(folder / "new", table.code_objects[0]), "machine code");
  EXPECT_EQ(library_architectures(folder / "new"), std::vector<std::string>{"gfx942"});
}

TEST(Table, EveryTruncationAndFlippedBitIsAnError) {
  const std::string whole = encode_table(make_table());
  for (std::size_t index = 0; index < whole.size(); ++index) {
    EXPECT_ERROR(decode_table(whole.substr(0, index)), "truncated");
    std::string flipped = whole;
    flipped[index] = static_cast<char>(flipped[index] ^ 1 << index % 8);
    EXPECT_ERROR(decode_table(flipped), "it ") << "byte " << index;
  }
  EXPECT_ERROR(decode_table(whole + '\0'), "damaged");
}

TEST(Table, SaysWhatIsWrongWithAFolder) {
  const ScratchDir folder;
  EXPECT_ERROR(read_table(folder / "absent", "gfx942"), "there is no library folder");
  write_library(folder.path(), make_table());
  EXPECT_ERROR(read_table(folder.path(), "gfx1100"), "no table for gfx1100, only for gfx942");
  fs::copy(folder / "gfx942.table", folder / "gfx950.table");
  EXPECT_ERROR(read_table(folder.path(), "gfx950"), "it was made for gfx942");
  const CodeObject object = read_table(folder.path(), "gfx942").code_objects[0];
  folder.write(object.file, "machine c0de");
  EXPECT_ERROR(read_code_object(folder.path(), object), "damaged");
  folder.write("gfx942.table", ArchiveWriter().seal({"gemmsmith table", 99}));
  EXPECT_ERROR(read_table(folder.path(), "gfx942"), "format version 99");
  fs::resize_file(folder / "gfx942.table", std::uintmax_t{1} << 30);
  EXPECT_ERROR(read_table(folder.path(), "gfx942"), "larger than the limit");
}

TEST(Table, RefusesValuesOutOfRange) {
  const auto with = [](const std::function<void(Table&)>& change) {
    Table table = make_table();
    change(table);
    check(table);
  };
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].tile.k = 0; }), "kernel small: tile is 0");
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].predicates.rows_multiple_a = 0; }), "rows_multiple_a is 0");
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].type.types.d = DataType{99}; }), "a type is 99");
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].traits = hopper::Traits{}; }), "another back end");
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].declares.argument_version = 99; }), "argument_version is 99");
  EXPECT_ERROR(with([](Table& table) { table.kernels[0].name = "large"; }), "listed twice");
  EXPECT_ERROR(with([](Table& table) { table.code_objects[0].file = "../outside.hsaco"; }), "not a plain name");
  EXPECT_ERROR(with([](Table& table) { table.tuned[0].kernel = "gone"; }), "gone, which is not listed");
  EXPECT_ERROR(with([](Table& table) { table.tuned[0].options.split_k = 0; }), "split_k");
  EXPECT_ERROR(with([](Table& table) { table.tuned[0].problem.m = -1; }), "m is -1");
  EXPECT_ERROR(with([](Table& table) { table.tuned[0].seconds = NAN; }), "seconds is nan");
}

TEST(Table, ReplacingALibraryRemovesOnlyItsOwnOldFiles) {
  const ScratchDir folder;
  write_library(folder.path(), make_table("old"));
  const std::vector<std::string> others{"gfx90a-0123456789abcdef.hsaco", "gfx942-mine.hsaco"};
  for (const std::string& name : others) folder.write(name, "x");
  folder.write("gfx942-0123456789abcdef.hsaco.partial", "left by an interrupt");
  const Table table = make_table("new");
  write_library(folder.path(), table);
  std::vector<std::string> expected{others[0], others[1], table.code_objects[0].file, "gfx942.table"};
  std::ranges::sort(expected);
  EXPECT_EQ(file_names(folder.path()), expected);
}

TEST(Table, AFullDiskLeavesTheOldLibrary) {
  const ScratchDir folder;
  write_library(folder.path(), make_table());
  const std::vector<std::string> before = file_names(folder.path());
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  // Room for the code object, but not for the table.
  const rlimit small{100, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = error_from([&] { write_library(folder.path(), make_table("new")); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "cannot write", error);
  EXPECT_EQ(file_names(folder.path()), before);
  EXPECT_EQ(read_code_object(folder.path(), read_table(folder.path(), "gfx942").code_objects[0]), "machine code");
}

struct Release {
  int kept = 0, dropped = 0, added = 7;
};

TEST(Archive, FieldsCanBeAddedAndDropped) {
  const auto older = +[](Release& record) {
    Fields field;
    field("dropped", record.dropped);
    field("kept", record.kept);
    return field;
  };
  const auto newer = +[](Release& record) {
    Fields field;
    field("kept", record.kept);
    field("added", record.added);
    return field;
  };
  ArchiveWriter writer;
  writer.write<Release>("records", std::vector<Release>{{1, 2, 3}}, older);
  const std::string bytes = writer.seal({"sample", 1});
  const Release read = ArchiveReader(bytes, {"sample", 2}).read("records", newer).at(0);
  EXPECT_EQ(std::tuple(read.kept, read.dropped, read.added), std::tuple(1, 0, 7));
}

TEST(Archive, ASectionOpensHoweverManyFieldsCameLaterButNotWithoutItsFirstOnes) {
  const auto first = +[](Release& record) {
    Fields field;
    field("kept", record.kept);
    return field;
  };
  const auto grown = +[](Release& record) {
    Fields field;
    field("kept", record.kept);
    field.require_those_so_far();
    for (const auto* name : {"second", "third", "fourth"}) field(name, record.added);
    return field;
  };
  const auto stricter = +[](Release& record) {
    Fields field;
    field("dropped", record.dropped);
    field.require_those_so_far();
    return field;
  };
  ArchiveWriter writer;
  writer.write<Release>("records", std::vector<Release>{{5}}, first);
  const std::string bytes = writer.seal({"sample", 1});
  const ArchiveReader reader(bytes, {"sample", 3});
  EXPECT_EQ(reader.version(), 1);
  EXPECT_EQ(reader.read("records", grown).at(0).kept, 5);
  EXPECT_ERROR(reader.read("records", stricter), "lacks the field 'dropped'");
}

SavedPlan make_saved_plan() {
  SavedPlan plan{"gfx942", "even/split_k=4", {OperationKind::contraction, "ik,kj->ij"}};
  Operation& operation = plan.operation;
  operation.arguments[Role::a] = Argument{{DataType::f16, {4, 5}, {8, 1}, 3}, Memory::device, -1};
  operation.arguments[Role::b] = Argument{{DataType::f16, {5, 6}}, Memory::device, 1LL << 40};
  operation.arguments[Role::d] = Argument{{DataType::f32, {4, 6}}, Memory::device, 0};
  operation.arguments[Role::alpha] = Argument{{DataType::i8, {}}, Memory::host, 0, ScalarBits{2}};
  operation.activation = Activation::gelu;
  operation.pointer_alignment = 16;
  return plan;
}

TEST(PlanBlob, RoundTripsAndRefusesDamage) {
  std::string blob = encode_plan(make_saved_plan());
  EXPECT_TRUE(decode_plan(blob) == make_saved_plan());
  EXPECT_ERROR(decode_plan(blob.substr(0, blob.size() - 1)), "truncated");
  EXPECT_ERROR(decode_plan(encode_table(make_table())), "not a gemmsmith plan");
  blob.back() ^= 1;
  EXPECT_ERROR(decode_plan(blob), "checksum");
}

// The fixtures are never made again.
TEST(FormatVersion1, TablesAndPlanBlobsStillOpen) {
  expect_sample_table(decode_table(read_text(source_dir() / "tests/logic/fixtures/version1.table")));
  EXPECT_TRUE(decode_plan(read_text(source_dir() / "tests/logic/fixtures/version1.plan")) == make_saved_plan());
}

/// Larger tiles are faster, and so is splitting K in two, for 100 bytes of workspace a part.
class SimplePlanner : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    return solution.options.split_k <= problem.k;
  }
  std::size_t workspace_bytes(const Solution& solution, const Problem&, const Hardware&) const override {
    return solution.options.split_k == 1 ? 0 : 100 * solution.options.split_k;
  }
  double predict_seconds(const Solution& solution, const Problem&, const Hardware&) const override {
    return 1.0 / solution.kernel->tile.m / solution.options.split_k;
  }
  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t limit) const override {
    ++estimates;
    const LaunchOptions options{limit >= 200 ? 2 : 1};
    return {options, predict_seconds({&kernel, options}, problem, hardware)};
  }
  void launch(const Solution&, const Problem&, const Operands&, const Hardware&, LaunchSink&) const override {}

  mutable int estimates = 0;
};

class Selection : public testing::Test {
 protected:
  std::string selected(const Problem& problem, std::size_t limit = kAnyWorkspace) const {
    return solution_name(selector.select(problem, limit).solution);
  }

  Table table = make_table();
  SimplePlanner planner;
  Selector selector{table, hardware_for("gfx942"), planner};
  Problem tuned = table.tuned[0].problem;
  Problem untuned = packed_problem(kHalf, 512, 100, 1024);
};

TEST_F(Selection, PrefersATunedEntryThatFits) {
  EXPECT_EQ(selected(tuned), "even/split_k=4/tile_group=8");
  EXPECT_EQ(selected(untuned), "large/split_k=2");
  EXPECT_EQ(selected(tuned, 399), "large/split_k=2");
  EXPECT_EQ(selected(tuned, 0), "large");
  tuned.a.ld += 8;
  EXPECT_EQ(selected(tuned), "even/split_k=4/tile_group=8");
  tuned.a.ld = 5008;
  EXPECT_EQ(selected(tuned), "large/split_k=2");
}

TEST_F(Selection, AWinnerForOddColumnsDoesNotBindAlignedOnes) {
  table.tuned[0].problem.a.ld += 1;
  EXPECT_EQ(selected(table.tuned[0].problem), "even/split_k=4/tile_group=8");
  EXPECT_EQ(selected(tuned), "large/split_k=2");
}

/// Each column of tiles takes a round, and the model thinks larger tiles faster.
class RoundsPlanner final : public SimplePlanner {
  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware&) const override {
    const int side = solution.kernel->tile.n;
    return std::ceil(static_cast<double>(problem.n) / side) * (1 + 1.0 / side);
  }
};

TEST(TunedEntries, ServeNearbySizesUntilTheCostModelSeesANewReasonAgainst) {
  Table table = make_table();
  table.tuned = {{packed_problem(kHalf, 512, 24, 1024), "small", {4}, Origin::measured}};
  const RoundsPlanner planner;
  const auto selected = [&](std::int64_t m, std::int64_t n, std::int64_t k, std::size_t limit = kAnyWorkspace) {
    const Selector selector(table, hardware_for("gfx942"), planner);
    const Problem problem = packed_problem(kHalf, m, n, k);
    const Choice choice = selector.select(problem, limit);
    EXPECT_EQ(solution_name(selector.explain(problem, limit).ranked.at(0).solution), solution_name(choice.solution));
    EXPECT_EQ(choice.tuned, nullptr);
    EXPECT_EQ(choice.borrowed != nullptr, choice.solution.kernel->name == "small");
    return solution_name(choice.solution);
  };
  for (const int n : {13, 23, 25, 32}) EXPECT_EQ(selected(512, n, 1024), "small/split_k=4") << n;
  EXPECT_EQ(selected(500, 24, 1024), "small/split_k=4");
  EXPECT_EQ(selected(512, 24, 1600), "small/split_k=4");
  EXPECT_EQ(selected(512, 33, 1024), "large/split_k=2");  // a second round
  EXPECT_EQ(selected(512, 12, 1024), "large/split_k=2");  // too far
  EXPECT_EQ(selected(500, 23, 1024), "large/split_k=2");  // another layer
  EXPECT_EQ(selected(512, 23, 1024, 399), "large/split_k=2");
  table.tuned[0].origin = Origin::imported;
  EXPECT_EQ(selected(512, 23, 1024), "large/split_k=2");
}

TEST(TunedEntries, OfOneSizeAreToldApartWhateverTheUnusedStrides) {
  Table table = make_table();
  TunedEntry plain = table.tuned[0], biased = plain, padded = plain;
  plain.kernel = "small";
  biased.kernel = "large";
  biased.problem.epilogue.bias = BiasMode::f32;
  padded.problem.a.ld += 64;
  table.tuned = {biased, padded, plain};
  const SimplePlanner planner;
  const Selector selector(table, hardware_for("gfx942"), planner);
  for (const TunedEntry& entry : table.tuned) {
    Problem called = entry.problem;
    called.a.stride = called.b.stride = called.c.stride = called.d.stride = 0;
    EXPECT_EQ(selector.select(called).tuned, &entry) << entry.kernel;
  }
  biased.problem.b.ld += 64;
  EXPECT_EQ(selector.select(biased.problem).solution.kernel->name, "large");
}

TEST_F(Selection, NamesThePredicateThatRefusedEachKernel) {
  Problem problem = packed_problem(kHalf, 64, 64, 63);
  const Explanation explanation = selector.explain(problem);
  ASSERT_EQ(explanation.ranked.size(), 1U);
  ASSERT_EQ(explanation.refused.size(), 2U);
  EXPECT_EQ(explanation.refused[0].reason, "alignment: columns of A must start on 16 bytes, but start on 2");
  EXPECT_EQ(explanation.refused[1].reason, "rows: the stored rows of B must be a multiple of 2, but are 63");
  untuned.batching = Batching::pointer_array;
  untuned.epilogue.activation = Activation::relu;
  EXPECT_EQ(mismatch_reason(table.kernels[1], untuned), "features: it does not implement pointer_arrays");
  EXPECT_EQ(mismatch_reason(table.kernels[2], untuned), "features: it does not implement relu");
  problem.type.trans_b = true;
  EXPECT_ERROR(selector.select(problem), "no kernel for f16 TT");
  problem.type.types.a = problem.type.types.b = DataType::e4m3;
  EXPECT_ERROR(selector.select(problem), "gfx942 has no e4m3 type");
}

TEST_F(Selection, EveryRankedSolutionCanBeForced) {
  const std::vector<Choice> ranked = selector.explain(tuned).ranked;
  ASSERT_EQ(ranked.size(), 4U);
  EXPECT_EQ(solution_name(ranked[0].solution), selected(tuned));
  for (const Choice& choice : ranked) {
    const std::string name = solution_name(choice.solution);
    EXPECT_EQ(solution_name(selector.force(name, tuned).solution), name);
  }
  EXPECT_ERROR(selector.force("huge", tuned), "no solution 'huge'");
  EXPECT_ERROR(selector.force("small/split_k=0", tuned), "no solution");
  EXPECT_ERROR(selector.force("small/split_k=2x", tuned), "no solution");
  EXPECT_ERROR(selector.force("small/split_k=2000", tuned), "options do not suit");
  EXPECT_ERROR(selector.force("small/split_k=2", tuned, 199), "it needs 200 bytes");
  tuned.a.alignment = 2;
  EXPECT_ERROR(selector.force("large", tuned), "columns of A must start on 16 bytes");
}

TEST_F(Selection, AsksTheModelOnceForAProblem) {
  selected(untuned);
  selected(untuned);
  EXPECT_EQ(planner.estimates, 3);
  untuned.a.alignment = 2;
  EXPECT_EQ(selected(untuned), "even/split_k=2");
}

TEST(BoundedCache, EvictsTheLeastRecentlyUsed) {
  BoundedCache<int, int, 1> cache;
  for (int key = 0; key < 100; ++key) {
    cache.insert(key, 0, -key);
    EXPECT_EQ(cache.find(0, 0), 0);
  }
  EXPECT_EQ(cache.find(99, 0), -99);
  EXPECT_FALSE(cache.find(50, 0));
  const CacheStatistics statistics = cache.statistics();
  EXPECT_EQ(std::tuple(statistics.hits, statistics.misses, statistics.entries),
            std::tuple(101, 1, statistics.capacity));
}

}  // namespace
}  // namespace gemmsmith::test
