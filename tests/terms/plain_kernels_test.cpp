// Plain GEMMs pay nothing for the extended terms.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "generator/library_kernels.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/library/selection.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"

namespace gemmsmith::test {
namespace {

constexpr ProblemType kLayerType{{DataType::f16, DataType::f16, DataType::f16}, true, false};

std::string source_with(std::string_view arch, Features terms) {
  const std::unique_ptr<Backend> backend = make_backend(hardware_for(arch));
  return backend->emit(*backend->plan({.type = kLayerType, .tile = Tile{64, 64}, .features = terms}))->text;
}

/// Whether the PTX loads any of the arguments that the extended terms added.
bool reads_term_arguments(const std::string& ptx) {
  using hopper::WgmmaArguments;
  for (std::size_t offset = 0; offset < sizeof(hopper::TermArguments); ++offset) {
    if (ptx.find(fmt::format("[arguments+{}]", offsetof(WgmmaArguments, terms) + offset)) != std::string::npos)
      return true;
  }
  return false;
}

TEST(PlainKernels, HoldNoCodeOfTheTerms) {
  EXPECT_TRUE(reads_term_arguments(source_with("sm_90a", kExtendedTerms)));
  EXPECT_FALSE(reads_term_arguments(source_with("sm_90a", {})));
  const auto has_terms = testing::HasSubstr("Prepare the extended terms");
  EXPECT_THAT(source_with("gfx942", kExtendedTerms), has_terms);
  EXPECT_THAT(source_with("gfx942", {}), Not(has_terms));
}

/// Notes the kernels that selection asks about.
class WatchedPlanner final : public LaunchPlanner {
 public:
  bool allows(const Solution&, const Problem&) const override { return true; }
  std::size_t workspace_bytes(const Solution&, const Problem&, const Hardware&) const override { return 0; }
  double predict_seconds(const Solution&, const Problem&, const Hardware&) const override { return 1; }
  Estimate best_options(const Kernel& kernel, const Problem&, const Hardware&, std::size_t) const override {
    ++(is_extended(kernel.declares.features) ? extended : plain);
    return {.seconds = 1};
  }
  void launch(const Solution&, const Problem&, const Operands&, const Hardware&, LaunchSink&) const override {}

  mutable int extended = 0, plain = 0;
};

TEST(PlainKernels, AreSelectedWithoutALookAtExtendedOnesButTheFallback) {
  for (const std::string_view arch : {"gfx942", "gfx1100", "sm_90a"}) {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for(arch));
    const Table table{std::string(arch), library_kernels(*backend, kLayerType)};
    const WatchedPlanner planner;
    const Selector selector(table, backend->hardware(), planner);
    Problem problem = packed_problem(kLayerType, 4096, 512, 1024);
    selector.select(problem);
    EXPECT_GT(planner.plain, 8) << arch;
    EXPECT_EQ(planner.extended, 1) << arch;

    problem.epilogue.amax = true;
    selector.select(problem);
    EXPECT_GT(planner.extended, 4) << arch;
  }
}

}  // namespace
}  // namespace gemmsmith::test
