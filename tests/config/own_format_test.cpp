#include <gmock/gmock.h>

#include <map>
#include <random>

#include "generator/config/limits.hpp"
#include "tests/config/reading.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using testing::HasSubstr;

const std::string kExample = R"(problems:
  - types: bf16
    trans: TN
    sizes:
      - {m: 4096, n: 4096, k: 4096}
      - {m: 6144, n: [1, 16], k: 4096, batch: 1}
    search:
      tile: [256x224x64, 128x128]
      waves: [2x2]
      split_k: [1, 4]
)";

std::string with_size(const std::string& size, const std::string& types = "f16") {
  return "problems:\n  - types: " + types + "\n    trans: NN\n    sizes:\n      - " + size + "\n";
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string as_utf16(const std::string& ascii, bool little_endian, bool marked) {
  std::string bytes = !marked ? "" : little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char letter : ascii) bytes += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  return bytes;
}

TEST(OwnFormat, ListsMultiplyOut) {
  const Config config = read(kExample);
  EXPECT_EQ(problems_of(config), (Lines{"bf16 TN m: 4096, n: 4096, k: 4096", "bf16 TN m: 6144, n: 1, k: 4096",
                                        "bf16 TN m: 6144, n: 16, k: 4096"}));
  const ProblemGroup& group = config.groups.at(0);
  EXPECT_EQ(requests_of(group), (Lines{"256x224x64 2x2", "128x128x0 2x2"}));
  EXPECT_EQ(group.split_k, (std::vector{1, 4}));
  EXPECT_TRUE(group.tile_group.empty());
  EXPECT_FALSE(group.nearest);
  EXPECT_EQ(group.location, "in:2");
}

TEST(OwnFormat, EveryKeyOfASizeReachesTheProblem) {
  const WeightedProblem weighted =
      read(with_size("{m: 3, n: 4, k: 5, batch: 6, lda: 7, ldb: 8, ldc: 9, stride_a: 0, stride_d: 50, "
                     "alignment_b: 4, bias: output_type, activation: silu, scale_a: vector, scale_b: tensor, scale_d: "
                     "yes, calls: 2.5}"))
          .groups.at(0)
          .problems.at(0);
  const Problem& problem = weighted.problem;
  EXPECT_EQ(std::tuple(problem.m, problem.n, problem.k, problem.batch), std::tuple(3, 4, 5, 6));
  EXPECT_EQ(problem.a, (MatrixLayout{7, 0, 256}));
  EXPECT_EQ(problem.b, (MatrixLayout{8, 32, 4}));
  EXPECT_EQ(problem.c, (MatrixLayout{9, 36, 256}));
  EXPECT_EQ(problem.d, (MatrixLayout{9, 50, 256}));
  EXPECT_EQ(problem.epilogue,
            (Epilogue{BiasMode::output_type, Activation::silu, ScaleMode::vector, ScaleMode::tensor, true}));
  EXPECT_EQ(weighted.calls, 2.5);
}

TEST(OwnFormat, AllStandsForTheTargetsTypesAndEachTranspose) {
  const GemmTypes all[] = {{}, {DataType::f64, DataType::f64, DataType::f64}};
  EXPECT_EQ(read("problems: [{types: all, trans: all}]", all).groups.size(), 8);
  EXPECT_THAT(error_of("problems: [{types: all, trans: all}]"), HasSubstr("needs an architecture"));
}

TEST(OwnFormat, ProblemsOfOtherArchitecturesAreSkipped) {
  const Config config =
      read("problems: [{types: f16, trans: NN, arch: sm_90a}, {types: f8, trans: TN, arch: [gfx942]}]");
  ASSERT_EQ(config.groups.size(), 1);
  EXPECT_EQ(to_string(config.groups[0].type), "e4m3_fnuz:bf16 TN");
}

TEST(OwnFormat, ASizeWithATileIsAWinner) {
  const Config config =
      read(with_size("{m: 1, n: 2, k: 3, tile: 64x32x16, stages: 3, split_k: 4, us: 8, untuned_us: 10}") +
           "    origin: measured\n    device: A GPU\n");
  EXPECT_TRUE(config.groups.at(0).problems.empty());
  const ProblemType type = config.groups[0].type;
  const KnownWinner expected{packed_problem(type, 1, 2, 3),
                             {.type = type, .tile = Tile{64, 32, 16}, .stages = 3},
                             {4, 0},
                             Origin::measured,
                             "A GPU",
                             8e-6,
                             10e-6};
  EXPECT_EQ(config.groups[0].winners, std::vector{expected});
}

TEST(OwnFormat, RepeatsAddTheirCallsWithinAndAcrossFiles) {
  Config config = read(with_size("{m: [1, 1], n: 2, k: 3, stride_a: 77}"));
  merge_into(config, read(with_size("{m: 1, n: 2, k: 3, calls: 5}")));
  EXPECT_EQ(problems_of(config), Lines{"f16 NN m: 1, n: 2, k: 3, calls: 7"});
}

TEST(OwnFormat, WhatIsWrittenReadsBack) {
  std::mt19937 random(7);
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  for (int round = 0; round < 300; ++round) {
    const GemmTypes types = parse_gemm_types(
        std::array{"f16:f32", "c32", "e4m3,e5m2:f16", "e5m2_fnuz:e5m2_fnuz"}[pick(4)], Fp8Encoding::ocp);
    const ProblemType type{types, pick(2) == 1, pick(2) == 1};
    Problem problem = packed_problem(type, 1 + pick(3), 1 + pick(3), 1 + pick(3), 1 + pick(2));
    for (MatrixLayout* matrix : {&problem.a, &problem.b, &problem.c, &problem.d}) {
      *matrix = {matrix->ld + pick(2), pick(2) == 0 ? matrix->stride : pick(12), 16 << (4 * pick(2))};
    }
    problem.conjugate_a = is_complex(types.a) && pick(2) == 1;
    problem.conjugate_b = is_complex(types.a) && pick(2) == 1;
    problem = normalised(problem);
    const KernelRequest request{type, Tile{16, 32, 8 * pick(2)}, Grid{1, 2}, 2, Grid{2, 1}, pick(2) == 1};
    const KnownWinner winner{problem, request, {1 + pick(2), pick(2)}, Origin::measured, "a \"b\" \\ #: {c}", 0.5,
                             0,       3};
    const ProblemGroup group{type,     {{problem, 0.25}}, {request, {.type = type, .stages = 1}}, {1, 2}, {0},
                             {winner}, pick(2) == 1};

    const std::string text = write_config({{group}});
    const Config back = read(text);
    ASSERT_EQ(back.groups.size(), 1) << text;
    const ProblemGroup& copy = back.groups[0];
    ASSERT_TRUE(std::tie(copy.problems, copy.requests, copy.split_k, copy.tile_group, copy.winners, copy.nearest) ==
                std::tie(group.problems, group.requests, group.split_k, group.tile_group, group.winners, group.nearest))
        << text;
  }
}

TEST(OwnFormat, FilesAsPeopleSaveThemReadTheSame) {
  std::string shouted = kExample;
  for (char& letter : shouted) letter = static_cast<char>(std::toupper(letter));
  for (const std::string& text :
       {"\xEF\xBB\xBF" + kExample, replaced(kExample, "\n", "\r\n"), replaced(kExample, "\n", "\r"),
        as_utf16(kExample, true, true), as_utf16(kExample, false, true), as_utf16(kExample, true, false), shouted,
        replaced(kExample, "bf16", "BFloat16"), replaced(kExample, "bf16", "bf16_r"),
        replaced(kExample, "split_k", "Split-K"), replaced(kExample, "256x224x64", "256 \xC3\x97 224 X 64"),
        replaced(kExample, "6144", "'6,144'"), replaced(kExample, "4096", "4096.0"),
        replaced(kExample, ": ", ":\xC2\xA0"), "```yaml\n" + kExample + "```\n",
        "# m, n, k\n\n---\n" + kExample + "...\n"}) {
    EXPECT_EQ(write_config(read(text)), write_config(read(kExample))) << text;
  }
}

TEST(OwnFormat, ErrorsNameTheLineAndTheCause) {
  const std::map<std::string, std::string> cases{
      {replaced(kExample, "problems", "problem"), "in:1: unknown key 'problem'; did you mean 'problems'?"},
      {replaced(kExample, "sizes", "szies"), "in:4: unknown key 'szies'; did you mean 'sizes'?"},
      {replaced(kExample, "batch", "batch_count"), "in:6: unknown key 'batch_count'; did you mean 'batch'?"},
      {replaced(kExample, "split_k", "spilt_k"), "in:10: unknown key 'spilt_k'; did you mean 'split_k'?"},
      {replaced(kExample, "trans: TN", "types: f16"), "in:3: 'types' is already given on line 2"},
      {replaced(kExample, "    trans: TN\n", ""), "in:2: this problem has no 'trans'"},
      {replaced(kExample, "TN", "TX"), "in:3: trans is 'TX'"},
      {replaced(kExample, "bf16", "f17"), "in:2: unknown type 'f17'"},
      {replaced(kExample, "bf16", "f64:f16"), "in:2: there is no GEMM from f64"},
      {replaced(kExample, "128x128", "128"), "in:8: tile is '128', but must look like"},
      {replaced(kExample, "128x128", "0x128"), "in:8: a part of tile '0x128' is '0', but must be from 1"},
      {replaced(kExample, "[1, 4]", "[]"), "in:10: split_k has no value"},
      {replaced(kExample, "    trans", "\ttrans"), "spaces, not tabs"},
      {with_size("{m: 1, n: 2}"), "in:5: k is missing"},
      {with_size("{m:1, n: 2, k: 3}"), "in:5: 'm:1' needs a space"},
      {with_size("{m: -1, n: 2, k: 3}"), "in:5: m is '-1', but must be from 0"},
      {with_size("{m: [4,096], n: 2, k: 3}"), "in:5: m lists '096'"},
      {with_size("{m: 1.5, n: 2, k: 3}"), "must be a whole number"},
      {with_size("{m: 4.096, n: 2, k: 3}"), "decimals or thousands"},
      {with_size("{m: 99999999999999999999, n: 2, k: 3}"), "must be from 0 to 2147483647"},
      {with_size("{m: 8, n: 2, k: 3, lda: 4}"), "in:5: lda is 4, but must be from 8"},
      {with_size("{m: 8, n: 2, k: 3, split_k: 4}"), "needs a 'tile'"},
      {with_size("{m: 8, n: 2, k: 3, bias: f32}", "f64"), "in:5: bias, activation and scales need"},
      {with_size("[8, 2, 3]"), "in:5: a size must hold 'key: value' pairs"},
      {with_size("{m: 8, n: 2, k: 3"), "in:5: the bracket here is never closed"},
      {with_size("{m: \"\\e[2J\", n: 2, k: 3}"), "'\\x1b[2J'"},
      {"problems:\n", "lists no problem"},
      {"# nothing\n", "in: the file is empty"},
      {"Dear reader,\nthis is a letter.\n", "in: no GEMM found. These formats"},
      {std::string("\x1F\x8B\x08\0\0", 5), "not a text file"},
      {std::string(99, '\x93') + '\0' + std::string(99, '\x93'), "not a text file"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message)) << text;
}

TEST(OwnFormat, MissingFilesAndFoldersAreNamed) {
  const ScratchDir folder;
  const auto read_path = [](const std::filesystem::path& file) { return read_config(file, hardware_for("gfx942")); };
  EXPECT_THAT([&] { read_path(folder / "absent"); }, testing::ThrowsMessage<Error>(HasSubstr("absent: No such file")));
  EXPECT_THAT([&] { read_path(folder.path()); }, testing::ThrowsMessage<Error>(HasSubstr("is a folder")));
  EXPECT_EQ(read_path(folder.write("-it's a \"name\"", kExample)).groups.size(), 1);
}

std::string numbers_up_to(int count) {
  std::string list = "[1";
  for (int number = 2; number <= count; ++number) list += ", " + std::to_string(number);
  return list + "]";
}

TEST(Limits, WhatIsPastThemIsRefusedByName) {
  std::string laughs = "problems:\n  - &a0 [x, x]\n", indented = "problems:\n";
  for (int level = 1; level < 40; ++level) laughs += fmt::format("  - &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  for (int level = 1; level < 99; ++level) indented += std::string(level, ' ') + "a:\n";
  const std::string thousand = numbers_up_to(1000);

  EXPECT_THAT(error_of(laughs), HasSubstr("aliases expand to more than the limit"));
  EXPECT_THAT(error_of("problems: &a [*a]"), HasSubstr("an alias refers to itself"));
  EXPECT_THAT(error_of(indented), HasSubstr("nesting is deeper"));
  EXPECT_THAT(error_of("problems: " + std::string(1'000'000, '[')), HasSubstr("nesting is deeper"));
  EXPECT_THAT(error_of("problems: [" + std::string(config::kMaxBracketBytes + 1, ',') + "]"),
              HasSubstr("not closed within"));
  EXPECT_THAT(error_of("problems:\n" + std::string(config::kMaxYamlBytes, '#')), HasSubstr("larger than the limit"));
  EXPECT_THAT(error_of(std::string(2 * config::kMaxLineBytes, 'x')), HasSubstr("in:1: the line is longer"));
  EXPECT_THAT(error_of(with_size(fmt::format("{{m: {0}, n: {0}, k: {0}}}", thousand))),
              HasSubstr("in:5: this makes 1000000000 sizes"));
  EXPECT_THAT(
      error_of(fmt::format("problems: {{types: f16, trans: NN, search: {{split_k: {0}, tile_group: {0}}}}}", thousand)),
      HasSubstr("1000000 candidates"));
}

}  // namespace
}  // namespace gemmsmith::test
