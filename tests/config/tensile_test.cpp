#include <gmock/gmock.h>

#include <map>

#include "tests/config/reading.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

const std::string kBatched = "OperationType: GEMM, DataType: s, TransposeB: False, Batched: True";

/// The problem type is on line 2, the forks on line 3 and the sizes on line 4.
std::string tensile(const std::string& type, const std::string& sizes, const std::string& forks = "") {
  return fmt::format(
      "BenchmarkProblems:\n- - {{{}}}\n  - ForkParameters: [{}]\n    BenchmarkFinalParameters: [ProblemSizes: [{}]]\n",
      type, forks, sizes);
}

Lines sizes_of(const std::string& sizes, const std::string& type = kBatched) {
  return problems_of(read(tensile(type, sizes)));
}
ProblemGroup forked(const std::string& forks) { return read(tensile(kBatched, "", forks)).groups.at(0); }

TEST(TensileSizes, ExactIsMNBatchKThenLeadingDimensionsFromD) {
  EXPECT_EQ(sizes_of("Exact: [2, 3, 4, 5]"), Lines{"f32 NN m: 2, n: 3, k: 5, batch: 4"});
  EXPECT_EQ(sizes_of("Exact: [2, 3, 1, 5, 10, 11, 12, 1]"),
            Lines{"f32 NN m: 2, n: 3, k: 5, lda: 12, ldc: 11, ldd: 10"});
  EXPECT_EQ(sizes_of("Exact: [2, 3, 5]", "DataType: d"), Lines{"f64 NT m: 2, n: 3, k: 5"});
  EXPECT_EQ(sizes_of("Exact: {sizes: [2, 3, 4, 5], stridesA: [-1, 8], stridesB: [1, -1, 0], count: 6}"),
            Lines{"f32 NN m: 2, n: 3, k: 5, batch: 4, lda: 8, stride_b: 0, calls: 6"});
}

TEST(TensileSizes, RangesStepGrowAndCopy) {
  const auto values_of_m = [](const std::string& steps) {
    std::vector<std::int64_t> values;
    const Config config = read(tensile(kBatched, "Range: [" + steps + ", [1], [1], [1]]"));
    for (const WeightedProblem& weighted : config.groups.at(0).problems) values.push_back(weighted.problem.m);
    return values;
  };
  EXPECT_THAT(values_of_m("[7]"), testing::ElementsAre(7));
  EXPECT_THAT(values_of_m("[16, 50]"), testing::ElementsAre(16, 32, 48));
  EXPECT_THAT(values_of_m("[127, 1, 129]"), testing::ElementsAre(127, 128, 129));
  EXPECT_THAT(values_of_m("[64, 32, 16, 240]"), testing::ElementsAre(64, 96, 144, 208));
  EXPECT_EQ(sizes_of("Range: [[2, 4], 0, [1], [5]]"), (Lines{"f32 NN m: 2, n: 2, k: 5", "f32 NN m: 4, n: 4, k: 5"}));
  EXPECT_EQ(sizes_of("Range: [[2], [3], [4]]"), Lines{"f32 NN m: 2, n: 3, k: 2, batch: 4"});
  EXPECT_EQ(sizes_of("Range: [[2], [3], [1], 1, [9], 4]"), Lines{"f32 NN m: 2, n: 3, k: 3, ldc: 9"});
}

TEST(TensileTypes, SpellingsAndSwitchesAreRead) {
  const std::map<std::string, std::string> cases{
      {"DataType: H, DestDataType: S, ComputeDataType: s, TransposeA: 1", "f16:f32 TT m: 2, n: 3, k: 4"},
      {"datatype: bfloat16, transposeb: false", "bf16 NN m: 2, n: 3, k: 4"},
      {"DataType: s, F32XdlMathOp: x", "xf32:f32 NT m: 2, n: 3, k: 4"},
      {"DataType: B8F8, DestDataType: h, ComputeDataType: s", "e5m2_fnuz,e4m3_fnuz:f16 NT m: 2, n: 3, k: 4"},
      {"DataType: z, ComplexConjugateA: True, ComplexConjugateB: True", "c64 NC m: 2, n: 3, k: 4, conjugate_a: true"},
      {"DataType: 4xi8, DestDataType: I, TransposeA: True, TransposeB: False", "i8:i32 TN m: 2, n: 3, k: 16"},
      {"DataType: d, DataType: s, MirrorDimsA: []", "f32 NT m: 2, n: 3, k: 4"},
      {"<<: {DataType: d, TransposeA: True}, DataType: s", "f32 TT m: 2, n: 3, k: 4"},
      {"DataType: h, UseBias: 1, UseScaleAB: Scalar", "f16 NT m: 2, n: 3, k: 4"},
  };
  for (const auto& [type, expected] : cases) EXPECT_EQ(sizes_of("Exact: [2, 3, 4]", type), Lines{expected});
  EXPECT_THAT(sizes_of("Exact: [2, 3, 4, 5]", kBatched + ", StridedBatched: False").at(0), HasSubstr("pointer_array"));
}

TEST(TensileTypes, ContractionsFold) {
  const auto folded = [](int rank, const std::string& a, const std::string& b, const std::string& sizes) {
    return sizes_of("Exact: " + sizes, fmt::format("OperationType: TensorContraction, DataType: s, NumIndicesC: {}, "
                                                   "IndexAssignmentsA: {}, IndexAssignmentsB: {}",
                                                   rank, a, b))
        .at(0);
  };
  EXPECT_EQ(folded(3, "[0, 3, 2]", "[1, 3, 2]", "[20, 30, 4, 50]"), "f32 NT m: 20, n: 30, k: 50, batch: 4");
  // Two summation indices side by side are one k, and two free ones one m.
  EXPECT_EQ(folded(2, "[2, 3, 0]", "[2, 3, 1]", "[20, 30, 4, 5]"), "f32 TN m: 20, n: 30, k: 20");
  EXPECT_EQ(folded(3, "[0, 1, 3]", "[3, 2]", "[20, 3, 40, 50]"), "f32 NN m: 60, n: 40, k: 50");
  // D's first index belongs to B, so the operands change places.
  EXPECT_EQ(folded(2, "[2, 1]", "[0, 2]", "[20, 30, 40]"), "f32 NN m: 20, n: 30, k: 40");
}

TEST(TensileForks, GiveTilesWavesAndDepths) {
  EXPECT_EQ(requests_of(forked("")), Lines{"64x64x0 2x2"});
  EXPECT_EQ(requests_of(forked("WorkGroup: [[32, 4, 1]], ThreadTile: [[4, 8]], DepthU: [8, -1]")),
            (Lines{"128x32x8 2x1", "128x32x0 2x1"}));
  EXPECT_EQ(requests_of(forked("MatrixInstruction: [[16, 16, 16, 1, 1, 8, 7, 2, 2]], DepthU: [64]")),
            Lines{"256x224x64 2x2"});
  EXPECT_EQ(requests_of(forked("MatrixInstruction: [[16, 16, 16, 1, 1, 2, 3, 4, 1]], WavefrontSize: [32]")),
            Lines{"128x48x0 4x1"});
  EXPECT_EQ(
      requests_of(forked(
          "MatrixInstruction: [[32, 32, 8, 1], [32, 32, 4, 2]], ThreadTile: [[2, 32]], WorkGroup: [[128, 2, 1]]")),
      (Lines{"256x32x0 4x1", "256x64x0 2x2"}));
  EXPECT_EQ(requests_of(forked("CustomKernelName: [DGEMM_NN_MT128x96x16_MI16x16x4x1]")), Lines{"128x96x16 0x0"});
  // Tensile rejects the first: its second number is not a multiple of the instruction.
  EXPECT_EQ(requests_of(forked("MatrixInstruction: [[32, 32, 8, 1]], ThreadTile: [[1, 16], [1, 32]]")),
            Lines{"32x128x0 1x4"});
}

TEST(TensileForks, GroupsChangeTogether) {
  const ProblemGroup group =
      forked("Groups: [[{ThreadTile: [2, 2], DepthU: 8, GlobalSplitU: 3}, {ThreadTile: [8, 8], DepthU: 16}]]");
  EXPECT_EQ(requests_of(group), (Lines{"32x32x8 2x2", "128x128x16 2x2"}));
  EXPECT_EQ(group.split_k, std::vector{3});
}

TEST(TensileForks, ThoseThatComeToOneKernelAreOne) {
  const Config config = read(tensile(kBatched, "",
                                     "VectorWidth: [1, 2], prefetchlocalread: [0, 1], DepthU: [4], DepthU: [8, 8], "
                                     "GlobalSplitU: [1, 4], WorkGroupMapping: [0, 8]"));
  const ProblemGroup& group = config.groups.at(0);
  EXPECT_EQ(requests_of(group), Lines{"64x64x8 2x2"});
  EXPECT_EQ(group.split_k, (std::vector{1, 4}));
  EXPECT_EQ(group.tile_group, (std::vector{1, 8}));
  EXPECT_TRUE(group.nearest);
  EXPECT_EQ(config.notes, Lines{"superseded, as the generator derives them: PrefetchLocalRead, VectorWidth"});
}

TEST(TensileForks, TheMainLoopsParametersCarryOver) {
  const ProblemGroup group = forked(
      "MatrixInstruction: [[16, 16, 4, 1, 1, 2, 2, 2, 2]], PrefetchGlobalRead: [2], WavefrontSize: [-1], "
      "NonTemporalA: [3], NonTemporalB: [6], StreamK: [3], GlobalSplitU: [1]");
  ASSERT_EQ(requests_of(group), Lines{"64x64x0 2x2"});
  EXPECT_EQ(group.requests[0].matrix_instruction, (Tile{16, 16, 4}));
  EXPECT_EQ(group.requests[0].prefetch, 2);
  EXPECT_EQ(group.requests[0].nontemporal, (Nontemporal{.b = true}));
  EXPECT_THAT(group.split_k, testing::IsEmpty());
}

TEST(TensileConfigs, WhatCanBeTunedIsAndTheRestIsNamed) {
  const std::string sparse = tensile(kBatched + ", Sparse: 1", "Exact: [8, 8, 1, 8]");
  const Config config =
      read(tensile(kBatched + ", UseScaleCD: True, ANewSwitch: True", "Exact: [2, 3, 1, 5]", "ANewParameter: [1]") +
           sparse.substr(sparse.find("- - ")));
  EXPECT_EQ(problems_of(config), Lines{"f32 NN m: 2, n: 3, k: 5"});
  EXPECT_THAT(config.notes, testing::UnorderedElementsAre(HasSubstr("UseScaleCD"), HasSubstr("'ANewSwitch'"),
                                                          HasSubstr("'ANewParameter'"), HasSubstr("in:5: Sparse")));
}

TEST(TensileConfigs, WhatWouldChangeTheResultIsRefusedByName) {
  const std::map<std::string, std::string> cases{
      {tensile(kBatched + ", MirrorDimsA: [3]", ""), "in:2: MirrorDimsA"},
      {tensile(kBatched + ", zeropadb: [[1, 3, 1, 1]]", ""), "in:2: ZeroPadB"},
      {tensile(kBatched + ", StochasticRounding: True", ""), "in:2: StochasticRounding"},
      {tensile(kBatched + ", TransposA: True", ""),
       "in:2: unknown ProblemType key 'TransposA'; did you mean 'TransposeA'?"},
      {tensile("DataType: 4xi8, DestDataType: I", ""), "in:2: DataType 4xi8"},
      {tensile("DataType: s, ComputeDataType: d", ""), "in:2: ComputeDataType f64"},
      {tensile("OperationType: ConvolutionForward, DataType: s", ""), "in:2: OperationType 'ConvolutionForward'"},
      {tensile(kBatched, "", "Fp16AltImpl: [False, True]"), "in:3: Fp16AltImpl"},
      {tensile(kBatched, "", "DeptU: [8]"), "in:3: unknown parameter 'DeptU'; did you mean 'DepthU'?"},
      {tensile(kBatched, "", "WorkGroup: [[16, 16]]"), "in:3: WorkGroup takes 3 numbers"},
      {tensile(kBatched, "Exact: {sizes: [2, 3, 4, 5], stridesA: [2]}"), "in:4: UseInitialStridesAB"},
      {tensile(kBatched, "Exact: [2, 3, 4]"), "in:4: Exact has 3 numbers"},
      {tensile(kBatched, "Range: [[1, 0, 5], 0, 0, 0]"), "in:4: a Range with a step of 0"},
      {tensile(kBatched, "Range: [0, 0, 0, 0]"), "in:4: this Range copies an index that has no sizes"},
      {tensile(kBatched, "Range: [[1, 2000000000], [1, 2000000000], [1], [1]]"), "sizes, past the limit"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message)) << text;
}

TEST(TensileConfigs, MostOfTheCorpusIsAcceptedAndTheRestRefusedWithACause) {
  if (!corpus_dir()) GTEST_SKIP();
  int accepted = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*corpus_dir() / "tensile/configs")) {
    if (entry.path().extension() != ".yaml") continue;
    const std::string error = error_of(read_text(entry.path()));
    if (error == "no error") {
      ++accepted;
    } else {
      EXPECT_THAT(error, AnyOf(HasSubstr("MirrorDims"), HasSubstr("ZeroPad"), HasSubstr("UseInitialStrides"),
                               HasSubstr("4xi8"), HasSubstr("Convolution")))
          << entry.path();
    }
  }
  EXPECT_GE(accepted, 240);
}

std::string describe_winner(const KnownWinner& winner) {
  return fmt::format("{} -> {} split {} group {}", describe(WeightedProblem{winner.problem}), describe(winner.request),
                     winner.options.split_k, winner.options.tile_group);
}

TEST(TensileLogic, RowsBecomeImportedWinners) {
  const std::string text = read_text(source_dir() / "tests/fuzz/corpus/config/tensile-logic.yaml");
  const ProblemGroup group = read(text).groups.at(0);
  ASSERT_EQ(group.winners.size(), 2);
  EXPECT_EQ(describe_winner(group.winners[0]), "bf16 TN m: 512, n: 256, k: 1024 -> 128x64x32 4x1 split 2 group 6");
  EXPECT_EQ(describe_winner(group.winners[1]),
            "bf16 TN m: 30, n: 700, k: 90, batch: 4, lda: 96, ldb: 96, ldc: 32 -> 32x128x8 1x4 split 1 group 0");
  EXPECT_EQ(group.winners[0].origin, Origin::imported);
  EXPECT_EQ(group.winners[0].device, "board (gfx942)");
  EXPECT_TRUE(group.nearest);
  EXPECT_THAT(error_of(text.substr(0, text.find("- [2, 3, 0, 1]"))), HasSubstr("is it cut short?"));
}

TEST(TensileLogic, TheSamplesHaveTheirShapesAndTypes) {
  if (!corpus_dir()) GTEST_SKIP();
  const std::tuple<const char*, std::size_t, const char*> samples[] = {
      {"aldebaran_Cijk_Alik_Bjlk_DB", 66, "f64 TT m: 67143, n: 67143, k: 3914"},
      {"aldebaran_Cijk_Alik_Bjlk_SB", 1208, "f32 TT m: 4095, n: 4095, k: 1031"},
      {"aquavanjaram942_Cijk_Ailk_Bljk_HHS_BH", 188, "f16 NN m: 1000, n: 1024, k: 4000"},
      {"aquavanjaram_Cijk_Ailk_Bljk_BBS_BH_UserArgs", 22, "bf16 NN m: 32000, n: 57344, k: 8192"},
  };
  for (const auto& [name, rows, last] : samples) {
    const Config config = read(read_text(*corpus_dir() / "tensile/logic" / (std::string(name) + ".yaml")));
    ASSERT_EQ(config.groups.size(), 1);
    ASSERT_EQ(config.groups[0].winners.size(), rows);
    EXPECT_EQ(describe(WeightedProblem{config.groups[0].winners.back().problem}), last);
  }
}

}  // namespace
}  // namespace gemmsmith::test
