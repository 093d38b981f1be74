// Small files in other tools' formats. Each stands for a kind of file that was once misread or refused.
#include <gmock/gmock.h>

#include <map>

#include "tests/config/reading.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

std::filesystem::path input(const std::string& name) { return source_dir() / "tests/config/inputs" / name; }

Config read_input(const std::string& name, const CsvMeaning& csv = {}) {
  return read_config(input(name), hardware_for("gfx942"), {}, csv);
}

/// The winners' lines as `import` writes them.
Lines winners_of(const Config& config) {
  Lines lines;
  std::istringstream text(write_config(config));
  for (std::string line; std::getline(text, line);) {
    if (line.find("tile:") != std::string::npos) lines.push_back(line.substr(line.find('{')));
  }
  return lines;
}

TEST(Inputs, EachGivesItsProblems) {
  const std::map<std::string, Lines> cases{
      {"aiter.csv",
       {"bf16 TN m: 3456, n: 24, k: 1792", "bf16 TN m: 384, n: 200, k: 1792, bias: output_type",
        "bf16:f32 TN m: 192, n: 56, k: 3584"}},
      {"bench-default-output.log", {"e4m3_fnuz:f16 TN m: 1408, n: 208, k: 896, scale_a: tensor, scale_b: tensor"}},
      {"bench-dropped-flags.log", {"f16 TN m: 2304, n: 48, k: 1280"}},
      {"bench-table.txt",
       {"e4m3_fnuz:bf16 TN m: 1280, n: 96, k: 2304, bias: output_type, scale_a: vector, scale_b: vector"}},
      {"gemm-tune.csv", {"f32 TN m: 448, n: 300, k: 1536"}},
      {"hash-label.csv", {"f16 NN m: 10, n: 20, k: 30", "f16 NN m: 11, n: 20, k: 30", "f16 NN m: 13, n: 20, k: 30"}},
      {"linear-layers.csv", {"f16 NN m: 16, n: 2880, k: 4096"}},
      {"lite-epilogue.yaml", {"bf16 TN m: 768, n: 640, k: 20480"}},
      {"lt-trace.log", {"f16 TN m: 352, n: 90, k: 1200, ldb: 1216"}},
      {"override.txt", {"bf16 TN m: 2560, n: 72, k: 1664"}},
      {"rank-prefix.log", {"f32 NN m: 15, n: 34, k: 77", "f32 NN m: 13, n: 34, k: 77"}},
      {"rocblas-error.log", {"f16 TN m: 208, n: 6, k: 96, batch: 16, lda: 1536, stride_a: 96"}},
      {"rocblas-trace.log", {"f16:f32 TN m: 320, n: 24, k: 80, batch: 20, lda: 640, batching: pointer_array"}},
      {"torch-dtype.csv", {"bf16 NN m: 10, n: 20, k: 30"}},
      {"tunableop-blas.csv", {"bf16 TN m: 896, n: 44, k: 352, bias: output_type"}},
  };
  for (const auto& [name, problems] : cases) EXPECT_EQ(problems_of(read_input(name)), problems) << name;
}

TEST(Inputs, WhatIsNotHonouredIsNamed) {
  EXPECT_THAT(read_input("bench-dropped-flags.log").notes, testing::ElementsAre(HasSubstr("log:1: --swizzleA")));
  EXPECT_THAT(read_input("linear-layers.csv").notes, Contains(HasSubstr("--linear")));
  const Config linear = read_input("linear-layers.csv", {.linear = true});
  EXPECT_EQ(problems_of(linear), Lines{"f16 TN m: 2880, n: 16, k: 4096"});
  EXPECT_THAT(linear.notes, Not(Contains(HasSubstr("--linear"))));
  EXPECT_THAT([] { read_input("gemm-tune.csv", {.linear = true}); },
              testing::ThrowsMessage<Error>(HasSubstr("a column for trans_a")));
}

TEST(Inputs, TheUnreadableSayWhy) {
  const std::map<std::string, std::string> cases{
      {"cut-off.log", "in:1: the line is damaged: it is cut short"},
      {"list-without-brackets.yaml", "in:6: n is '128,256,512': write a list in brackets, as [128, 256, 512]"},
      {"miopen.log", "no GEMM found. These formats are read: "},
      {"trans-conflict.csv", "in:2: trans is 'NN' and trans_a is 'T', which disagree"},
      {"logic-folder/mixed-inputs.yaml", "DataTypeA"},
  };
  for (const auto& [name, message] : cases) EXPECT_THAT(error_of(read_text(input(name))), HasSubstr(message));
}

TEST(Inputs, LogicFilesGiveTheirWinners) {
  const std::map<std::string, Lines> cases{
      {"logic-defaults.yaml",
       {"{m: 5632, n: 3584, k: 1792, tile: 128x128x64, waves: 2x2, tile_group: 8}",
        "{m: 5632, n: 448, k: 1792, tile: 128x64x64, waves: 2x2, tile_group: 2}"}},
      {"logic-fp8-number.yaml",
       {"{m: 3328, n: 192, k: 2560, tile: 128x64x128, waves: 2x2, split_k: auto, tile_group: 4}"}},
      {"logic-range.yaml",
       {"{m: 1500, n: 5, k: 640, max_m: 3000, max_n: 12, max_k: 9000, max_batch: 1, tile: 64x16x128, waves: 4x1, "
        "tile_group: 1}"}},
      {"logic-streamk.yaml",
       {"{m: 512, n: 512, k: 32768, tile: 256x256x128, waves: 2x2, matrix_instruction: 16x16x128, split_k: auto, "
        "tile_group: 1}"}},
  };
  for (const auto& [name, winners] : cases) {
    const Config config = read_input(name);
    EXPECT_EQ(winners_of(config), winners);
    EXPECT_EQ(read(write_config(config)).groups.at(0).winners, config.groups.at(0).winners) << name;
  }
}

std::string with(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST(Kinds, TensileLitesNumbersSettleTheEncoding) {
  const std::string logic = read_text(input("logic-fp8-number.yaml"));
  const std::map<std::string, std::string> cases{
      {"11", "e4m3_fnuz"}, {"12", "e5m2_fnuz"}, {"13", "e4m3_fnuz,e5m2_fnuz"}, {"14", "e5m2_fnuz,e4m3_fnuz"},
      {"15", "e4m3"},      {"16", "e5m2"},      {"17", "e4m3,e5m2"},           {"18", "e5m2,e4m3"}};
  for (const auto& [number, types] : cases) {
    EXPECT_EQ(to_string(read(with(logic, ": 15", ": " + number)).groups.at(0).type), types + ":bf16 TN");
  }
  EXPECT_EQ(to_string(read(with(with(logic, ": 15", ": 11"), "gfx950", "gfx1201")).groups.at(0).type), "e4m3:bf16 TN");
}

TEST(Kinds, ALogicListHasItsDefaultsLastAndRangesMayBeOpen) {
  const std::string logic = with(with(read_text(input("logic-range.yaml")), ", WorkGroupMapping: 1", ""),
                                 "1500, 3000, 5, 12", "-1, 3000, 5, -1");
  EXPECT_THAT(winners_of(read(logic + "- {WorkGroupMapping: 6, PrefetchGlobalRead: 2}\n")),
              testing::ElementsAre(AllOf(HasSubstr("m: 1, n: 5, k: 640, max_m: 3000, max_n: any"),
                                         HasSubstr("prefetch: 2, tile_group: 6"))));
}

TEST(Kinds, TracesOfEveryForm) {
  const std::string lt = "[2026-01-05 10:00:00][cublasLt][7][Trace][cublasLtMatmul] ";
  const std::map<std::string, std::string> cases{
      {"rocblas_cgemm,C,N,4,5,6,(1,0),0x10,6,0x20,8,(0,1),0x30,4,atomics_allowed",
       "c32 CN m: 4, n: 5, k: 6, ldb: 8, reads_c: true"},
      {"[rank 3] rocblas_hgemm_strided_batched_64,N,T,4,5,6,1,0x10,4,0,0x20,5,30,0,0x30,4,20,7",
       "f16 NT m: 4, n: 5, k: 6, batch: 7, stride_a: 0"},
      {"rocblas_gemm_strided_batched_ex,N,N,4,5,6,1,0x1,i8_r,4,24,0x2,i8_r,6,32,1,0x3,i32_r,4,20,0x3,i32_r,4,20,2,i32_"
       "r,0,0,none",
       "i8:i32 NN m: 4, n: 5, k: 6, batch: 2, stride_b: 32, reads_c: true"},
      {lt + "A=0X100 Adesc=[type=R_8F_E4M3 rows=64 cols=32 ld=64] B=0X208 Bdesc=[type=R_8F_E5M2 rows=64 cols=16 ld=64] "
            "C=0X0 "
            "Cdesc=[type=R_16BF rows=32 cols=16 ld=32] D=0X300 Ddesc=[type=R_16BF rows=32 cols=16 ld=32] "
            "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F transa=OP_T epilogue=EPILOGUE_GELU_BIAS "
            "biasPointer=0x400 "
            "aScalePointer=0x500 bScalePointer=0x600 bScaleMode=OUTER_VEC_32F] algo=[algoId=66] beta=0 stream=0X0",
       "e4m3,e5m2:bf16 TN m: 32, n: 16, k: 64, alignment_b: 8, bias: output_type, activation: gelu, scale_a: tensor, "
       "scale_b: vector"},
      {lt + "A=0X100 Adesc=[type=R_32F rows=3 cols=5 ld=5 order=ORDER_ROW batchCount=2 stridedBatchOffset=15] B=0X200 "
            "Bdesc=[type=R_32F rows=5 cols=4 ld=8 order=ORDER_ROW batchCount=2] C=0X300 Cdesc=[type=R_32F rows=3 "
            "cols=4 ld=4 "
            "order=ORDER_ROW batchCount=2 stridedBatchOffset=12] D=0X300 Ddesc=[type=R_32F rows=3 cols=4 ld=4 "
            "order=ORDER_ROW "
            "batchCount=2 stridedBatchOffset=12] computeDesc=[computeType=COMPUTE_32F_FAST_TF32 scaleType=R_32F] "
            "beta=? stream=0X0",
       "xf32:f32 NN m: 4, n: 3, k: 5, batch: 2, lda: 8, stride_a: 0, reads_c: true"},
  };
  for (const auto& [line, problem] : cases) EXPECT_EQ(problems_of(read(line + '\n')), Lines{problem}) << line;

  const std::string trace = read_text(input("lt-trace.log"));
  EXPECT_EQ(problems_of(read(with(trace, "[Trace]", "[Api]") + trace)), problems_of(read(trace)));
  EXPECT_THAT(problems_of(read(with(trace, "EPILOGUE_DEFAULT", "EPILOGUE_DGELU_BGRAD"))),
              Contains(HasSubstr("activation: dgelu, bias_gradient: d, bias_gradient_type: output_type")));
  EXPECT_THAT(error_of(with(trace, "EPILOGUE_DEFAULT", "EPILOGUE_DRELU_BGRAD")), HasSubstr("gradient of RELU"));
}

TEST(Kinds, ResultTablesOfEveryRelease) {
  const std::string table = read_text(input("bench-table.txt"));
  const Lines expected = problems_of(read(table));
  EXPECT_EQ(problems_of(read(with(table, "[0]:", "[0]"))), expected);
  EXPECT_EQ(problems_of(read(with(with(table, "[0]:", "[0]:function,"), "    T,", "    matmul,T,"))), expected);
  EXPECT_EQ(problems_of(read(table + with(table, "[0]:", "[1]:") + "Winner:\n" + with(table, "[0]:", "[1]:"))),
            expected);
  const Config more = read(with(table, "2,2,0,0,0,0,0,none", "2,2,1,0,1,1,0,none"));
  EXPECT_THAT(more.notes, AllOf(Contains(HasSubstr("scaleC")), Contains(HasSubstr("swizzleA"))));
  EXPECT_THAT(problems_of(more), Contains(HasSubstr("amax: true")));
}

TEST(Kinds, PyTorchsSignaturesAddWhatTheOperatorLeavesOut) {
  const std::string row = with(read_text(input("tunableop-blas.csv")), "activation: None", "activation: GELU");
  const Lines expected{"bf16 TN m: 896, n: 44, k: 352, bias: output_type, activation: gelu"};
  EXPECT_EQ(problems_of(read(row)), expected);
  EXPECT_EQ(problems_of(read(row.substr(row.find("- {")))), expected);
  const std::string scaled =
      "- { function: matmul, M: 16, N: 32, K: 48, transA: t, transB: n, scaleA: f32_r, scaleB: f32_r, a_type: f8_r, "
      "b_type: f8_r, c_type: bf16_r, d_type: bf16_r, bias_type: bf16_r }\n";
  EXPECT_EQ(problems_of(read(scaled)),
            Lines{"e4m3_fnuz:bf16 TN m: 16, n: 32, k: 48, bias: output_type, scale_a: tensor, scale_b: tensor"});
}

TEST(Kinds, AitersFilesAreKnownByTheirColumnsOrNames) {
  const ScratchDir folder;
  const auto read_as = [&](const std::string& name, const std::string& text) {
    return read_config(folder.write(name, text), hardware_for("gfx942"));
  };
  EXPECT_EQ(problems_of(read_as("bf16_untuned_batched_gemm.csv", "B,M,N,K\n16, 1, 128, 64\n")),
            Lines{"bf16 TN m: 128, n: 1, k: 64, batch: 16"});
  EXPECT_EQ(problems_of(read_as("any.csv", "M,N,K,q_dtype_w\n2,128,64,torch.float8_e4m3fn\n")),
            Lines{"e4m3:bf16 TN m: 128, n: 2, k: 64, scale_a: vector, scale_b: vector"});
  const Config blocks = read_as("a8w8_blockscale_bpreshuffle_untuned_gemm.csv", "M,N,K\n2,128,256\n");
  EXPECT_EQ(problems_of(blocks), Lines{"e4m3_fnuz:bf16 TN m: 128, n: 2, k: 256, scale_a: 128x128, scale_b: 1x128"});
  EXPECT_THAT(blocks.notes, Contains(HasSubstr(": bpreshuffle (")));
  EXPECT_EQ(problems_of(read_as("a4w4_untuned_gemm.csv", "M,N,K\n2,128,256\n")),
            Lines{"e2m1:bf16 TN m: 128, n: 2, k: 256, scale_a: mx, scale_b: mx"});
  EXPECT_EQ(problems_of(read_as("a8w8_untuned_gemm.csv", "M,N,K\n2,128,256\n")),
            Lines{"i8:bf16 TN m: 128, n: 2, k: 256, scale_a: vector, scale_b: vector"});
}

TEST(Kinds, BlockScalesInAnLtLogAreStrided) {
  EXPECT_EQ(problems_of(read("hipblaslt-bench -m 64 -n 32 -k 256 --transA T --transB N --a_type f4_r --b_type f4_r "
                             "--c_type bf16_r --d_type bf16_r --scaleA 3 --scaleB 3\n")),
            Lines{"e2m1:bf16 TN m: 64, n: 32, k: 256, scale_a: mx, scale_b: mx, strided_scales: true"});
}

TEST(Kinds, BetaReachesTheProblemFromEveryFormat) {
  const char* const tensile =
      "GlobalParameters: {DataInitTypeBeta: BETA}\nBenchmarkProblems: [[{DataType: h, TransposeB: 0}, "
      "BenchmarkFinalParameters: [ProblemSizes: [Exact: [1, 2, 3]]]]]";
  for (const std::string text :
       {"rocblas-bench -f gemm -r f16_r -m 1 -n 2 -k 3 --beta BETA\n", "hipblaslt-bench -m 1 -n 2 -k 3 --beta BETA\n",
        "gemmsmith-gemm types=f16 m=1 n=2 k=3 beta=BETA\n",
        "- { rocblas_function: \"rocblas_hgemm\", M: 1, N: 2, K: 3, beta: BETA }\n",
        "- rocblas_function: rocblas_hgemm\n  M: 1\n  N: 2\n  K: 3\n  beta: BETA\n",
        "GemmTunableOp_Half_NN,nn_1_2_3,Default,1,BLAS_PARAMS: - { function: matmul, beta: BETA }\n",
        "rocblas_hgemm,N,N,1,2,3,1,0x1,1,0x2,3,BETA,0x3,1\n", "m,n,k,beta\n1,2,3,BETA\n", tensile}) {
    EXPECT_EQ(problems_of(read(with(text, "BETA", "0"))), Lines{"f16 NN m: 1, n: 2, k: 3"}) << text;
    EXPECT_EQ(problems_of(read(with(text, "BETA", "1"))), Lines{"f16 NN m: 1, n: 2, k: 3, reads_c: true"}) << text;
  }
  EXPECT_THAT(problems_of(read("gemmsmith-gemm types=f16 m=1 n=2 k=3 beta=device\n")).at(0), HasSubstr("reads_c"));
}

TEST(Kinds, NoCutOrCollisionOfALoggedLineGivesAnotherProblem) {
  const std::string sizes = " -m 128 -n 256 -k 512", rocblas_start = " --transposeA T --transposeB N" + sizes;
  const std::string lines[] = {
      "./rocblas-bench -f gemm -r f32_r" + rocblas_start + " --alpha 1 --lda 512 --ldb 512 --beta 1 --ldc 128",
      "./rocblas-bench -f gemm_batched_ex" + rocblas_start +
          " --alpha 1 --a_type bf16_r --lda 512 --b_type bf16_r --ldb 512 --beta 0 --c_type f32_r --ldc 128"
          " --d_type f32_r --ldd 128 --batch_count 12 --compute_type f32_r --algo 0",
      "hipblaslt-bench --api_method c" + sizes +
          " --lda 512 --ldb 512 --ldc 128 --ldd 128 --stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0 --alpha 1.0"
          " --beta 0.0 --transA T --transB N --batch_count 1 --bias_vector --a_type bf16_r --b_type bf16_r"
          " --c_type bf16_r --d_type bf16_r --scale_type f32_r --bias_type bf16_r --compute_type f32_r",
      std::string("gemmsmith-gemm types=f16 trans=TN m=128 n=256 k=512 batch=12 lda=512 ldb=512 ldc=128 ldd=128") +
          " stride_a=0 stride_b=131072 stride_c=32768 stride_d=32768 alignment_a=256 alignment_b=256"
          " alignment_c=256 alignment_d=256 bias=f32 alpha=1 beta=1 arch=gfx942 solution=a",
      "- { rocblas_function: rocblas_sgemm, transA: 'T', transB: 'N', M: 128, N: 256, K: 512, call_count: 1 }",
      "GemmTunableOp_Half_TN,tn_128_256_512_ld_512_512_128,Default,0.01",
      std::string(config::trimmed(read_text(input("lt-trace.log")))),
      "rocblas_gemm_ex,T,N,128,256,512,1,0x10,f16_r,512,0x20,f16_r,512,0,0x30,f32_r,128,0x30,f32_r,128,f32_r,0,0,none",
  };
  for (const std::string& line : lines) {
    const Problem whole = read(line + '\n').groups.at(0).problems.at(0).problem;
    for (std::size_t length = 1; length < line.size(); ++length) {
      for (const std::string& rest : {std::string(), std::string(" INFO loading the model"), line}) {
        const std::string damaged = line.substr(0, length) + rest;
        for (const ProblemGroup& group : read(fmt::format("{}\n{}\n", line, damaged)).groups) {
          for (const WeightedProblem& weighted : group.problems) ASSERT_TRUE(weighted.problem == whole) << damaged;
        }
      }
    }
  }
}

TEST(Kinds, PastedLinesAndSpreadsheetErrorsAreSeenForWhatTheyAre) {
  const std::string message = read_text(input("rocblas-error.log"));
  EXPECT_EQ(problems_of(read(with(message, " ", "\xC2\xA0"))), problems_of(read(message)));
  EXPECT_THAT(error_of("m,n,k\n1,2,3\n#DIV/0!,2,3\n"), HasSubstr("in:3: m is '#DIV/0!'"));
}

TEST(Kinds, SeparatorsNeverChangeANumberSilently) {
  const auto sized = [](const std::string& n) {
    return "problems:\n- types: f16\n  trans: NN\n  sizes:\n  - m: 1\n    k: 1\n    n: " + n + '\n';
  };
  for (const char* list : {"128 256", "128,256", "1,0", "16, 32", "1,128,256"})
    EXPECT_THAT(error_of(sized(list)), HasSubstr("in brackets")) << list;
  EXPECT_THAT(read(sized("4,096")).notes, testing::IsEmpty());
  EXPECT_EQ(problems_of(read(sized("8,192"))), Lines{"f16 NN m: 1, n: 8192, k: 1"});
  EXPECT_THAT(read(sized("8,192")).notes, Contains(HasSubstr("read as one number")));
  EXPECT_THAT(read("m;n;k;calls\n1;2;3;1.500\n").notes, Contains(HasSubstr("read as the one number 1.5")));
  EXPECT_THAT(read("m,n,k\n1,2,3\n#4,5,6\n").notes, Contains(HasSubstr("are comments: 1 skipped")));
}

}  // namespace
}  // namespace gemmsmith::test
