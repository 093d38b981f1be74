// How each kind of file asks for groups, and for the terms of training and gated layers.

#include <gmock/gmock.h>

#include <map>

#include "tests/config/reading.hpp"

namespace gemmsmith::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string our_yaml(const std::string& size) {
  return fmt::format("problems:\n- types: bf16\n  trans: TN\n  sizes:\n  - {{{}}}\n", size);
}

/// Each text holds one problem, which reads the same again from our own YAML.
void expect_problems(const std::map<std::string, std::string>& cases) {
  for (const auto& [text, fields] : cases) {
    EXPECT_EQ(problems_of(read(text + '\n')), Lines{"bf16 TN " + fields}) << text;
    EXPECT_EQ(problems_of(read(our_yaml(fields))), Lines{"bf16 TN " + fields});
  }
}

TEST(Groups, AreListedOrCountedInOurOwnFiles) {
  const std::string columns = "m: 64, n: 135, k: 32, batch: 3, batching: column_groups";
  expect_problems({
      {our_yaml("m: 64, k: 32, groups: [5, 0, 130]"), columns},
      {"gemmsmith run --types bf16 --trans TN -m 64 -k 32 --groups 5,0,130", columns},
      {"types,trans,m,n,k,batch,batching,expected_group_size\nbf16,TN,64,135,32,3,column_groups,45", columns},
      {"gemmsmith-gemm types=bf16 trans=TN m=64 n=135 k=32 batch=3 lda=32 ldb=32 ldc=64 ldd=64 stride_a=2048 "
       "stride_b=0 "
       "stride_c=0 stride_d=0 batching=column_groups expected_group_size=45 alpha=1 beta=0 arch=gfx942 solution=none",
       columns},
      {our_yaml("m: 64, n: 32, groups: [5, 0, 130], batching: depth_groups"),
       "m: 64, n: 32, k: 135, batch: 3, batching: depth_groups"},
      {our_yaml("m: 64, n: 256, k: 32, groups: [5, 0, 130], batching: counted_groups"),
       "m: 64, n: 256, k: 32, batch: 3, expected_group_size: 45, batching: counted_groups"},
  });
  EXPECT_EQ(problems_of(read(our_yaml("m: [64, 128], k: 32, groups: [5, 0, 130]"))).size(), 2);
}

TEST(Groups, ThatContradictTheirSizeAreRefused) {
  const std::map<std::string, std::string> cases{
      {"groups: 8", "groups must list each group's size in brackets"},
      {"groups: [5, -1]", "a group's size is '-1'"},
      {"groups: [5, 6], n: 10", "n is 10, but the groups need 11"},
      {"groups: [5, 6], batch: 3", "batch is 3, but groups lists 2 sizes"},
      {"groups: [5, 6], stride_b: 64", "these groups are parts of one B"},
      {"groups: [5, 6], amax: true", "groups take no amax"},
      {"n: 4, expected_group_size: 2", "expected_group_size needs groups"},
  };
  for (const auto& [size, message] : cases)
    EXPECT_THAT(error_of(our_yaml("m: 64, k: 32, " + size)), testing::AllOf(HasSubstr("in:5"), HasSubstr(message)));
}

TEST(Groups, OfHipblasLtBecomeOneProblemIfTheyDifferInOneSize) {
  const std::string bench = "hipblaslt-bench --precision bf16_r --transA T --transB N --grouped_gemm ";
  expect_problems({
      {bench + "-m 64 -n 5 -k 32 -m 64 -n 130 -k 32", "m: 64, n: 135, k: 32, batch: 2, batching: column_groups"},
      {bench + "-m 64 -n 8 -k 32 -m 64 -n 8 -k 96", "m: 64, n: 8, k: 128, batch: 2, batching: depth_groups"},
  });
  const Config unlike = read(bench + "-m 64 -n 5 -k 32 -m 16 -n 130 -k 32\n");
  EXPECT_EQ(problems_of(unlike), (Lines{"bf16 TN m: 64, n: 5, k: 32", "bf16 TN m: 16, n: 130, k: 32"}));
  EXPECT_THAT(unlike.notes, Contains(HasSubstr("--grouped_gemm")));
}

TEST(Terms, OfTrainingAreReadFromEachLog) {
  const std::string bench = "hipblaslt-bench --precision bf16_r --transA T --transB N -m 4 -n 5 -k 6 ";
  const std::string own = "gemmsmith-gemm types=bf16 trans=TN m=4 n=5 k=6 ";
  const std::string size = "m: 4, n: 5, k: 6, ";
  expect_problems({
      {bench + "--use_e --activation_type gelu --lde 8", size + "ldaux: 8, activation: gelu, aux: true"},
      {bench + "--use_e --gradient --activation_type gelu", size + "activation: dgelu"},
      {bench + "--use_e --gradient --activation_type gelu --bias_vector --bias_type f32_r",
       size + "activation: dgelu, bias_gradient: d"},
      {bench + "--gradient --bias_vector --bias_source b", size + "bias_gradient: b, bias_gradient_type: output_type"},
      {bench + "--amaxD --activation_type clamp", size + "activation: clamp, amax: true"},
      {bench + "--c_type f32_r --d_type bf16_r --beta 1", size + "reads_c: true, c_type: f32"},
      {bench + "--c_type f32_r --d_type bf16_r --beta 0 --use_e --aux_type f16_r", size + "c_type: f16, aux: true"},
      {own + "c_type=f32 beta=1", size + "reads_c: true, c_type: f32"},
      {own + "bias=f32 bias_along_n=1 activation=swiglu", size + "bias: f32, activation: swiglu, bias_along_n: true"},
  });
  EXPECT_THAT(error_of(bench + "--gradient --activation_type relu\n"),
              HasSubstr("the gradient of relu is not supported"));
  EXPECT_THAT(error_of(bench + "--c_type f64_r --d_type bf16_r --beta 1\n"), HasSubstr("C and D have different types"));
}

TEST(Terms, AndGroupsOfTensileLiteAreTuned) {
  const auto config = [](const std::string& switches, const std::string& sizes = "Exact: [4, 5, 1, 6]") {
    return fmt::format(
        "BenchmarkProblems:\n- - {{OperationType: GEMM, DataType: b, HighPrecisionAccumulate: True, TransposeA: True, "
        "TransposeB: False, Batched: True, {}}}\n  - BenchmarkFinalParameters: [ProblemSizes: [{}]]\n",
        switches, sizes);
  };
  const std::string size = "m: 4, n: 5, k: 6, ";
  expect_problems({
      {config("UseE: True, OutputAmaxD: True"), size + "aux: true, amax: true"},
      {config("UseE: True, Gradient: True, UseBias: 1"), size + "activation: dgelu, bias_gradient: d"},
      {config("Gradient: True, UseBias: 1, BiasSrc: A"), size + "bias_gradient: a"},
      {config("GroupedGemm: True", "Exact: [4, 5, 1, 6], Exact: [4, 9, 1, 6]"),
       "m: 4, n: 14, k: 6, batch: 2, batching: column_groups"},
  });
  const Config batched = read(config("Gradient: True, UseBias: 1", "Exact: [4, 5, 3, 6]"));
  EXPECT_EQ(problems_of(batched), Lines{"bf16 TN " + size + "batch: 3"});
  EXPECT_THAT(batched.notes, Contains(HasSubstr("a bias gradient needs a batch of 1")));
}

}  // namespace
}  // namespace gemmsmith::test
