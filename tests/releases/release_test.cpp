// Libraries that earlier releases wrote, code included, on their own and merged with today's shipped library.

#include <gmock/gmock.h>

#include <algorithm>

#include "logic/gemm/settings.hpp"
#include "runtime/library/catalog.hpp"
#include "tests/logic/expect_error.hpp"
#include "tests/support/files.hpp"
#include "tuner/library/merge.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::test {
namespace {

std::filesystem::path released_folder() { return source_dir() / "tests/releases/0.1.0"; }

std::filesystem::path shipped_folder() { return build_dir() / "lib/gemmsmith"; }

Table whole_table(const std::filesystem::path& folder, const std::string& arch) {
  Table table = read_table(folder, arch);
  load_code_objects(table, folder);
  return table;
}

void expect_verified(const Library& library, const Solution& solution, const TestCase& test) {
  const Selector& selector = library.selector();
  const std::size_t workspace = selector.planner().workspace_bytes(solution, test.problem, selector.hardware());
  const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
  EXPECT_EQ(verify(library.device(), test, workspace, launch).failure, "")
      << solution_name(solution) << " on " << to_string(test);
}

class FirstRelease : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!has_table(shipped_folder(), GetParam())) GTEST_SKIP() << "the build left this architecture out";
    released = whole_table(released_folder(), GetParam());
    const ScratchDir scratch;
    write_library(scratch.path(), merge_libraries({released, whole_table(shipped_folder(), GetParam())}).table);
    merged = whole_table(scratch.path(), GetParam());
  }

  /// Null for Hopper on a machine that has none.
  static std::shared_ptr<Device> device() {
    if (hardware_for(GetParam()).vendor() == Vendor::amd) return open_device("emu:" + GetParam());
    const std::vector<DeviceInfo> all = list_devices();
    return std::ranges::find(all, "cuda:0", &DeviceInfo::id) != all.end() ? open_device("cuda:0") : nullptr;
  }

  bool is_released(const Kernel& kernel) const { return kernel_names(released).contains(kernel.name); }

  Table released, merged;
};

TEST_P(FirstRelease, MergesWholeAndKeepsItsOwnHelpers) {
  const Selector selector(merged, hardware_for(GetParam()));
  const Choice choice = selector.select(released.tuned.at(0).problem);
  EXPECT_EQ(solution_name(choice.solution), solution_name(released.tuned[0]));
  EXPECT_EQ(choice.seconds, 12.5e-6);

  const auto file_of = [](const Table& table, const std::string& entry_point) {
    const auto lists = [&](const CodeObject& object) {
      return std::ranges::count(object.entry_points, entry_point) != 0;
    };
    return std::ranges::find_if(table.code_objects, lists)->file;
  };
  for (const Kernel& kernel : released.kernels) {
    EXPECT_TRUE(*selector.find_kernel(kernel.name) == kernel) << kernel.name;
    for (const std::string& helper : kernel.helpers) EXPECT_EQ(file_of(merged, helper), file_of(released, helper));
  }
  for (const Kernel& kernel : merged.kernels) {
    if (is_released(kernel)) continue;
    for (const std::string& helper : kernel.helpers) {
      for (const Kernel& old : released.kernels) ASSERT_THAT(old.helpers, testing::Not(testing::Contains(helper)));
    }
  }
}

TEST_P(FirstRelease, DeclaresExactlyWhatItCouldDo) {
  for (const Kernel& kernel : released.kernels) {
    EXPECT_EQ(kernel.declares.argument_version, 1);
    EXPECT_EQ(to_string(kernel.declares.features),
              "bias, gelu, output_scale, pointer_arrays, reads_c, relu, silu, tensor_scales, vector_scales");
  }
}

TEST_P(FirstRelease, NeverGetsAFeatureThatCameLater) {
  Problem problem = released.tuned.at(0).problem;
  problem.epilogue.activation = Activation::sigmoid;
  const Selector alone(released, hardware_for(GetParam()));
  EXPECT_ERROR(alone.select(problem), "it does not implement sigmoid");
  EXPECT_ERROR(alone.force(released.tuned[0].kernel, problem), "it does not implement sigmoid");
  const Selector selector(merged, hardware_for(GetParam()));
  const std::vector<Choice> ranked = selector.explain(problem).ranked;
  ASSERT_FALSE(ranked.empty());
  for (const Choice& choice : ranked) EXPECT_FALSE(is_released(*choice.solution.kernel));
}

TEST_P(FirstRelease, GivesWayToTheShippedKernelsForAFeatureThatCameLater) {
  const std::shared_ptr<Device> gpu = device();
  if (!gpu) GTEST_SKIP() << "there is no Hopper GPU";
  TestCase test{released.tuned.at(0).problem};
  test.problem.epilogue.activation = Activation::sigmoid;
  // The split runs a reduction, of which the merged library has two.
  const Library library(gpu, merged);
  const Solution split{library.selector().select(test.problem).solution.kernel, {.split_k = 3}};
  expect_verified(library, split, test);

  const Catalog catalog(gpu, released_folder());
  expect_verified(catalog.library_for(test.problem), catalog.select(test.problem, kAnyWorkspace).solution, test);
}

TEST_P(FirstRelease, VerifiesAloneAndMerged) {
  const std::shared_ptr<Device> gpu = device();
  if (!gpu) GTEST_SKIP() << "there is no Hopper GPU";
  for (const Table* table : {&released, &merged}) {
    const Library library(gpu, *table);
    const TestCase tuned{released.tuned.at(0).problem, {1.5}, {-2}};
    expect_verified(library, library.selector().select(tuned.problem).solution, tuned);
    for (const Kernel& kernel : released.kernels) {
      for (std::uint64_t seed = 0; seed < 24; ++seed) {
        const TestCase test = random_test_case(seed, kernel.type, limits_for(kernel));
        const Solution solution{&kernel, {.split_k = static_cast<int>(1 + seed % 3)}};
        if (library.selector().fits(solution, test.problem)) expect_verified(library, solution, test);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, FirstRelease, testing::Values("gfx942", "gfx1100", "sm_90a"),
                         [](const auto& arch) { return arch.param; });

}  // namespace
}  // namespace gemmsmith::test
