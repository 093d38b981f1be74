#include <gmock/gmock.h>

#include <map>

#include "tests/config/reading.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string kCall =
    "./rocblas-bench -f gemm -r f64_r --transposeA N --transposeB T -m 5 -n 6 -k 7 --lda 5 --ldb 6 --ldc 5\n";

TEST(Logs, EachLibrarysLinesAreRead) {
  const Config config = read(read_text(source_dir() / "tests/fuzz/corpus/log/calls.log"));
  const std::string fused = "bias: output_type, activation: silu, scale_a: vector, scale_b: tensor, scale_d: true";
  EXPECT_EQ(problems_of(config),
            (Lines{
                "c32 CN m: 10, n: 20, k: 30, batch: 6, ldb: 32, batching: pointer_array, calls: 4",
                "i8:i32 NN m: 8, n: 8, k: 8, batch: 2, stride_a: 0",
                "e4m3_fnuz,e5m2_fnuz:f16 TN m: 16, n: 8, k: 64, " + fused,
                "e4m3_fnuz,e5m2_fnuz:f16 TN m: 32, n: 8, k: 64, " + fused,
                "f16 NT m: 3, n: 4, k: 5, calls: 9",
                "e4m3,e5m2:f16 TN m: 16, n: 32, k: 48, bias: output_type, scale_a: vector, scale_b: vector",
                "bf16:f32 TN m: 7, n: 8, k: 9, ldd: 16, bias: f32",
                "c32 NT m: 2, n: 3, k: 4, batch: 5",
            }));
  EXPECT_THAT(config.notes, Contains("in: skipped 1 line of other routines"));
}

TEST(Logs, RepeatsBecomeWeightsAndTheRestIsCounted) {
  std::string log;
  for (int line = 0; line < 20'000; ++line) log += "INFO: the program is still starting\n";
  log += kCall + "\x1b[32m" + kCall + "rocblas-bench -f gemmt -r f64_r -n 4 -k 4\nrocblas-bench -f gemv -m 4 -n 4\n\n" +
         kCall;
  log += "rocblas-bench -f gemm -r f32_r -m 9 -n 9 -k 9 --lda 2\n";
  const Config config = read(log);
  EXPECT_EQ(problems_of(config), Lines{"f64 NT m: 5, n: 6, k: 7, calls: 3"});
  EXPECT_THAT(config.notes, Contains(HasSubstr("in:20007: lda is 2")));
  EXPECT_THAT(
      config.notes,
      Contains(
          "in: skipped 2 lines of other routines, 1 line with a GEMM that cannot be tuned, 20000 lines of other text"));
}

TEST(Logs, ACallOfATypeThatTheTargetLacksDoesNotCostTheRest) {
  const GemmTypes only_f32[] = {{}};
  const Config config = read(kCall + "rocblas-bench -f gemm -r f32_r -m 1 -n 2 -k 3\n", only_f32);
  EXPECT_EQ(problems_of(config), Lines{"f32 NN m: 1, n: 2, k: 3"});
  EXPECT_THAT(config.notes, Contains("in:1: gfx942 has no f64 GEMM; the line is skipped"));
}

TEST(Logs, EveryLineOfARealPyTorchRunIsRead) {
  const Config config = read(read_text(source_dir() / "bench/llama3_8b_tunableop.csv"));
  EXPECT_THAT(config.notes, testing::IsEmpty());
  EXPECT_EQ(problems_of(config).size(), 129);
  EXPECT_THAT(problems_of(config), Contains("f32 TN m: 64, n: 1, k: 1"));  // whose ldc is logged as 1
}

TEST(Logs, AScriptMayWrapItsCommands) {
  EXPECT_EQ(problems_of(read("#!/bin/sh\nrocblas-bench -f gemm -m 1 -n 2 -k 3 \\\n  -r f64_r\n")),
            Lines{"f64 NN m: 1, n: 2, k: 3"});
}

TEST(Logs, OneWithNothingToTuneSaysWhy) {
  EXPECT_THAT(error_of("rocblas-bench -f axpy -n 4\n"), HasSubstr("this log has no GEMM"));
  EXPECT_THAT(error_of("rocblas-bench -f gemm -m 4 -n 4\n"), HasSubstr("in:1: k is missing"));
  EXPECT_THAT(error_of("hipblaslt-bench -m 4 -n 4 -k 4 --gradient --activation_type relu\n"),
              HasSubstr("not supported"));
}

TEST(Logs, AProfileMayBeInBlockStyle) {
  EXPECT_EQ(problems_of(read(read_text(source_dir() / "tests/fuzz/corpus/config/profile-in-block-style.yaml"))),
            Lines{"f64 TN m: 12, n: 20, k: 28, batch: 5, calls: 7"});
}

TEST(Logs, TheSamplesHaveTheirShapesAndTypes) {
  if (!corpus_dir()) GTEST_SKIP();
  const std::string sgemm = "f32 NT m: 1200, n: 340, k: 777", layer = "bf16 TN m: 5632, n: 384, k: 2048";
  const std::string pointers =
      "f16 NN m: 33, n: 17, k: 65, batch: 300, lda: 40, ldb: 72, ldc: 40, batching: pointer_array";
  const std::string shared_a = "f64 NN m: 24, n: 24, k: 24, batch: 70000, stride_a: 0, reads_c: true";
  const std::string heads = "f16 TN m: 320, n: 48, k: 80, batch: 40, lda: 640, batching: pointer_array";
  const std::string scores = " TN m: 200, n: 200, k: 64, batch: 48",
                    biased = "f16 TN m: 2560, n: 96, k: 640, bias: output_type";
  const std::string scaled = "e4m3_fnuz:bf16 TN m: 3584, n: 24, k: 7168, scale_a: tensor, scale_b: tensor";
  const std::map<std::string, Lines> samples{
      {"rocblas-bench.log",
       {sgemm, "c64 CN m: 96, n: 80, k: 50000, reads_c: true", pointers, shared_a, layer, heads, "f16" + scores}},
      {"rocblas-profile.yaml",
       {sgemm + ", calls: 250", pointers + ", calls: 3", shared_a + ", calls: 12", layer + ", calls: 4400",
        heads + ", calls: 64", "f16" + scores + ", calls: 96"}},
      {"hipblaslt-bench.log",
       {sgemm, biased + ", activation: gelu", scaled, "bf16" + scores, layer + ", reads_c: true"}},
      {"tunableop-results.csv", {layer, sgemm, biased, "f16" + scores, scaled}},
      {"tunableop-results-old.csv", {sgemm, layer, "f16 NN m: 640, n: 96, k: 2560"}},
      {"tunableop-untuned.csv",
       {"f16 NT m: 2560, n: 640, k: 96", "f64 NN m: 96, n: 80, k: 50000", "bf16 NN m: 64, n: 200, k: 200, batch: 48"}},
  };
  for (const auto& [file, expected] : samples)
    EXPECT_EQ(problems_of(read(read_text(*corpus_dir() / "logs" / file))), expected) << file;
  // Its last call has an n beyond 32 bits.
  EXPECT_THAT(read(read_text(*corpus_dir() / "logs/rocblas-bench.log")).notes,
              Contains(HasSubstr("in:8: n is '2200000000'")));
}

TEST(Csv, TablesAsPeopleSaveThemReadTheSame) {
  for (const char* text : {
           "types,m,n,k,trans,calls\nbf16,1024,16,64,TN,2.5\n",
           "\xEF\xBB\xBFsep=;\r\nOur shapes: a list\r\n\r\nDType;M;N;K;TransA;TransB;Count\r\nbfloat16;1 "
           "024;16;64;T;N;2,5\r\n;;;;;;\r\n",
           "name\ttype\tM (rows)\tN\tK\ta_t\tb_t\tweight\n\"two\nlines\"\tBF16\t1024.0\t16\t64\tTRUE\tFALSE\t2.5\n",
           ",types,m,n,k,trans,calls,\n0, bf16 ,\"1,024\",16,64,tn,2.5,\nTotal,,1024,16,64,,2.5\nSource: a profile\n",
           "| a_type | d_type | m | n | k | trans | calls |\n|--|--|--|--|--|--|--|\n| bf16_r | bf16_r | 1024 | 16 | "
           "64 | TN | 2.5 |\n",
           "# types  m  n  k  trans calls\nbf16  1024  16  64  TN 2.5\n",
           "types,m,n,k,trans\nbf16,1024,16,64,TN\ncalls,k,n,m,trans,types\n1.5,64,16,1024,TN,bf16",
       }) {
    EXPECT_EQ(problems_of(read(text)), Lines{"bf16 TN m: 1024, n: 16, k: 64, calls: 2.5"}) << text;
  }
}

TEST(Csv, WhatItLeavesOutIsAssumedAloud) {
  const ScratchDir folder;
  const std::string text = "set,m,n,k\nsmall,1,2,3\n";
  EXPECT_EQ(problems_of(read(text)), Lines{"f16 NN m: 1, n: 2, k: 3"});
  EXPECT_THAT(read(text).notes, testing::ElementsAre(HasSubstr("ignored: 'set'"), HasSubstr("they are NN"),
                                                     HasSubstr("the type is f16")));
  EXPECT_EQ(problems_of(read_config(folder.write("a.csv", text), hardware_for("gfx942"), {}, {GemmTypes{}})),
            Lines{"f32 NN m: 1, n: 2, k: 3"});
}

TEST(Csv, ErrorsNameTheLineAndTheCause) {
  const std::map<std::string, std::string> cases{
      {"m,n,k,bacth\n1,2,3,4\n", "in:1: unknown column 'bacth'; did you mean 'batch'?"},
      {"m,n,k,M\n1,2,3,4\n", "in:1: two columns give m"},
      {"m,n,k\n1,024,2,3\n", "in:2: the row has 4 cells, but the header has 3"},
      {"m;n;k\n1;2;3\n1.024;2;3\n", "in:3: m is '1.024', where '.' may mark decimals or thousands"},
      {"m,n,k\n1,,3\n", "in:2: n is missing"},
      {"m,n,k\n64\n", "in:2: n is missing"},
      {"m,n,k,trans\n1,2,3,\n", "in:2: trans is missing"},
      {"m,n,k,types\n1,2,3,\n", "in:2: the type is missing"},
      {"m,n,k\n\"1,2,3\n", "in:2: a quote is never closed"},
      {"m,n,k\n", "no row under the header"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace gemmsmith::test
