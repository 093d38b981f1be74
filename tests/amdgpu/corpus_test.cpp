// Other people's workloads and configs, as they are. Short runs take a sample.

#include "tests/amdgpu/bench.hpp"
#include "tests/support/files.hpp"
#include "tuner/library/recipe.hpp"

namespace gemmsmith::test {
namespace {

class Corpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!corpus_dir()) GTEST_SKIP() << "GEMMSMITH_CORPUS is not set";
  }

  static bool is_sampled(int index) { return long_run() || index % 12 == 0; }

  const Hardware& hardware_ = hardware_for("gfx942");
};

TEST_F(Corpus, TensilesHalfPrecisionKernelsVerifyAtAPrimeSize) {
  const auto backend = make_backend(hardware_);
  const Config config = read_config(*corpus_dir() / "tensile/configs/pre_checkin/mfma/hpa_hgemm_asm.yaml", hardware_);
  const auto library = emulate(*backend, plan_library(*backend, config).table.kernels);
  int index = 0;
  for (const Kernel& kernel : library->table().kernels) {
    if (!is_sampled(index++)) continue;
    EXPECT_EQ(failure_of(*library, {&kernel}, {packed_problem(kernel.type, 1031, 1031, 1031), {1.5}, {-0.5}}), "");
  }
  EXPECT_GE(index, 40);
}

TEST_F(Corpus, DeepBenchsSmallerShapesVerify) {
  const auto library = open_shipped("gfx942");
  if (!library) GTEST_SKIP() << "the build left gfx942 out";
  for (const DataType type : {DataType::f16, DataType::f32}) {
    const GemmTypes types{type, type, type};
    int index = 0;
    double rows = 0;
    for (const ProblemGroup& group :
         read_config(*corpus_dir() / "workloads/deepbench.csv", hardware_, {}, types).groups) {
      for (const auto& [problem, calls] : group.problems) {
        if (2 * problem.m * problem.n * problem.k > 1 << 30) continue;
        rows += calls;
        if (!is_sampled(index++)) continue;
        EXPECT_EQ(failure_of(*library, library->selector().select(problem).solution, {problem, {1.5}, {-0.5}}), "");
      }
    }
    EXPECT_EQ(rows, 96);
  }
}

}  // namespace
}  // namespace gemmsmith::test
