// Which kernels grouped problems get, and what the timing model and ptxas say about them.

#include <gmock/gmock.h>

#include <algorithm>

#include "generator/files.hpp"
#include "generator/library_builder.hpp"
#include "generator/library_kernels.hpp"
#include "generator/process.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/predicates.hpp"
#include "tests/amdgpu/bench.hpp"
#include "tests/groups/problems.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith::test {
namespace {

/// What the shipped library has for one type.
struct Shipped {
  Shipped(const Backend& backend, const ProblemType& type)
      : table{std::string(backend.hardware().arch), library_kernels(backend, type)},
        selector(table, backend.hardware()) {}

  Table table;
  Selector selector;
};

class GroupChoices : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Backend> backend_ = make_backend(hardware_for(GetParam()));
};

TEST_P(GroupChoices, EachFormHasAKernelAtAnyAlignmentWithoutAWorkspace) {
  for (const ProblemType& type : grouped_types(*backend_)) {
    const Shipped shipped(*backend_, type);
    for (const Batching form : kGroupForms) {
      Problem problem = grouped_problem(type, form, {34, 7, 19}, 3, {.activation = Activation::swiglu});
      problem.a.alignment = problem.b.alignment = size_of(type.types.a);
      problem.d.alignment = size_of(type.types.d);
      EXPECT_NO_THROW(shipped.selector.select(problem, 0)) << to_string(problem);
    }
  }
}

TEST_P(GroupChoices, ExpertLayersGetFastKernelsAndASearchHasMore) {
  const auto type = [](std::string_view order) { return problem_type(GetParam(), "f16", order); };
  const Epilogue gated{.bias = BiasMode::output_type, .activation = Activation::swiglu};
  for (const Problem& layer : {grouped_problem(type("TN"), Batching::column_groups, {4096, 64, 7168}, 32),
                               grouped_problem(type("TN"), Batching::column_groups, {4096, 16384, 7168}, 32, gated),
                               grouped_problem(type("TN"), Batching::counted_groups, {4096, 256, 7168}, 32, gated),
                               grouped_problem(type("NN"), Batching::column_groups, {7168, 16384, 4096}, 32),
                               grouped_problem(type("NT"), Batching::depth_groups, {7168, 4096, 16384}, 32)}) {
    const Shipped shipped(*backend_, layer.type);
    EXPECT_NE(shipped.selector.select(layer).solution.kernel, &shipped.table.kernels.back()) << to_string(layer);
    if (layer.epilogue != Epilogue{}) continue;
    const auto takers = [&](const std::vector<Kernel>& kernels) {
      return std::ranges::count_if(kernels, [&](const Kernel& kernel) { return accepts(kernel, layer); });
    };
    EXPECT_GT(takers(backend_->propose(layer.type, Breadth::search)), takers(shipped.table.kernels))
        << to_string(layer);
  }
}

INSTANTIATE_TEST_SUITE_P(, GroupChoices, testing::Values("gfx906", "gfx942", "gfx1201", "sm_90a"), arch_name());

TEST(GroupedWgmma, StandsInOnlyForAKernelThatTakesGroups) {
  const std::unique_ptr<Backend> backend = make_backend(hardware_for("sm_90a"));
  KernelRequest request{.type = problem_type("sm_90a", "bf16", "TN"), .tile = Tile{250, 70}, .cluster = Grid{2, 1}};
  EXPECT_FALSE(takes_only_groups(nearest_kernel(*backend, request)));
  request.features = {Feature::column_groups};
  EXPECT_TRUE(takes_only_groups(nearest_kernel(*backend, request)));
}

}  // namespace
}  // namespace gemmsmith::test
