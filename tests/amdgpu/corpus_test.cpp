// Other people's workloads and configs, as they are. Short runs take a sample.

#include <regex>
#include <sstream>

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

TEST_F(Corpus, OurKernelsOnTensilesTilesVerify) {
  std::istringstream csv(read_text(*corpus_dir() / "workloads/tensile-loops.csv"));
  const std::regex row(R"((gfx\w+),(\w+),(\w+),(\d+)x(\d+)x(\d+),.*)");
  int rows = 0;
  for (std::string line; std::getline(csv, line);) {
    std::smatch cells;
    if (!std::regex_search(line, cells, row)) continue;
    ++rows;
    const auto backend = make_backend(hardware_for(cells.str(1)));
    const Tile tile{std::stoi(cells[4]), std::stoi(cells[5]), std::stoi(cells[6])};
    const Kernel kernel = *backend->plan({problem_type(cells[1], cells.str(2), cells.str(3)), tile});
    const Problem problem = packed_problem(kernel.type, tile.m + 5, tile.n + 3, 5 * tile.k + 1);
    const auto library = emulate(*backend, {kernel});
    EXPECT_EQ(failure_of(*library, {&library->table().kernels.front()}, {problem, {1.5}, {-0.5}}), "");
  }
  EXPECT_EQ(rows, 14);
}

TEST_F(Corpus, DeepBenchsSmallerShapesVerify) {
  const auto library = open_shipped("gfx942");
  if (!library) GTEST_SKIP() << "the build left gfx942 out";
  for (const DataType type : {DataType::f16, DataType::f32}) {
    const GemmTypes types{type, type, type};
    int index = 0;
    double rows = 0;
    for (const ProblemGroup& group :
         read_config(*corpus_dir() / "workloads/deepbench.csv", hardware_, {}, {types}).groups) {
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
