// The library that the build generates, in the timing model and the cost model.

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "logic/gemm/block_scales.hpp"
#include "logic/library/selection.hpp"
#include "tests/support/files.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith {
namespace {

using emu::timing::Activity;

int area(const Kernel& kernel) { return kernel.tile.m * kernel.tile.n; }

class ShippedLibrary : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (std::ranges::count(library_architectures(folder_), GetParam()) == 0) GTEST_SKIP() << "the build leaves it out";
    table_ = read_table(folder_, GetParam());
  }

  std::string code_object_of(const Kernel& kernel) const {
    return read_code_object(folder_, *std::ranges::find_if(table_.code_objects, [&](const CodeObject& object) {
                              return std::ranges::count(object.entry_points, kernel.entry_point()) != 0;
                            }));
  }

  /// Tiles of 256x128 and more, and the largest of each unquantised type. Of the types that share a main loop, one
  /// stands for all.
  std::vector<const Kernel*> large_tile_kernels() const {
    std::map<ProblemType, int> largest;
    for (const Kernel& kernel : table_.kernels) largest[kernel.type] = std::max(largest[kernel.type], area(kernel));
    std::map<std::tuple<DataType, std::string_view, Tile, Features>, const Kernel*> loops;
    for (const Kernel& kernel : table_.kernels) {
      const DataType input = kernel.type.types.a;
      const Features scales = kernel.declares.features & kBlockFeatures;
      const bool is_plain = scales.empty() && kernel.type.types.accumulator() == kernel.type.types.compute();
      if (area(kernel) < (is_plain ? std::min(256 * 128, largest[kernel.type]) : 256 * 128)) continue;
      loops.try_emplace({is_fp8(input) ? DataType::e4m3 : input, transposes(kernel.type), kernel.tile, scales},
                        &kernel);
    }
    const auto kernels = loops | std::views::values;
    return {kernels.begin(), kernels.end()};
  }

  std::filesystem::path folder_ = test::build_dir() / "lib/gemmsmith";
  const Hardware& hardware_ = hardware_for(GetParam());
  Table table_;
};

TEST_P(ShippedLibrary, LargeTilesHaveNoBankConflictsAndKeepCdnasMatrixUnitBusy) {
  const std::vector<const Kernel*> kernels = large_tile_kernels();
  ASSERT_FALSE(kernels.empty());
  for (const Kernel* kernel : kernels) {
    const emu::timing::Report report = model_kernel(*kernel, hardware_, code_object_of(*kernel));
    const emu::timing::LoopReport& loop = report.loop;
    EXPECT_EQ(report.resident, kernel->workgroups_per_unit) << kernel->name;
    EXPECT_GT(loop.lds_cycles, 0) << kernel->name;
    EXPECT_EQ(loop.conflict_cycles, 0) << kernel->name << " at " << loop.worst_conflict.text.data();
    // Scales and weights keep the vector unit busy too. bench_whole_kernels races those loops.
    if (hardware_.family > Family::cdna4 || !(kernel->declares.features & kBlockFeatures).empty()) continue;
    EXPECT_TRUE(report.uses_matrix_unit) << kernel->name;
    EXPECT_GE(loop.share(Activity::multiplying), 0.9) << kernel->name << " at " << loop.worst_stalls[0].text.data();
  }
}

TEST_P(ShippedLibrary, ALargeProblemThatFillsTheChipGetsTheLargestTile) {
  if (hardware_.dies == 1) GTEST_SKIP() << "smaller tiles do as well on this chip";
  const ProblemType type{{DataType::f16, DataType::f16, DataType::f16}, true, false};
  const Problem problem = packed_problem(type, hardware_.compute_units * 16, 4096, 8192);
  EXPECT_EQ(area(*Selector(table_, hardware_).select(problem).solution.kernel), 256 * 256);
}

/// The cost model is fitted to the timing model, on other problems than these. So this shows that it still follows that
/// model, and says nothing about hardware.
TEST_P(ShippedLibrary, TheTimingModelAgreesRoughlyWithTheCostModel) {
  for (CodeObject& object : table_.code_objects) object.bytes = read_code_object(folder_, object);
  const Selector selector(table_, hardware_);
  const ProblemType type{{DataType::f16, DataType::f16, DataType::f16}, true, false};
  for (const Problem& problem : {packed_problem(type, 8192, 8192, 8192), packed_problem(type, 4096, 16, 4096),
                                 packed_problem(type, 100, 75, 100'001), packed_problem(type, 40, 72, 24, 5000)}) {
    const Choice choice = selector.select(problem);
    const double modelled = total_seconds(model_solution(choice.solution, problem, hardware_, table_.code_objects));
    EXPECT_THAT(modelled / choice.seconds, testing::AllOf(testing::Gt(0.5), testing::Lt(2))) << to_string(problem);
  }
}

INSTANTIATE_TEST_SUITE_P(EachFamily, ShippedLibrary,
                         testing::Values("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
