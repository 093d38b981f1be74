// What the generated assembly tells its readers, held against its own instructions.

#include <gmock/gmock.h>

#include "tests/amdgpu/bench.hpp"

namespace gemmsmith::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string assembly_for(const std::string& arch) {
  const auto backend = make_backend(hardware_for(arch));
  return backend->emit(*backend->plan({problem_type(arch, "f16", "TN"), Tile{128, 128, 32}}))->text;
}

TEST(Assembly, BeginsWithItsTargetParametersArgumentsAndRegisters) {
  const std::string text = assembly_for("gfx942");
  const std::string header = text.substr(0, text.find(".text"));
  EXPECT_THAT(header, HasSubstr("; Target: gfx942\n; Problem: f16 TN"));
  EXPECT_THAT(header, ContainsRegex("Tile: 128x128x32 on 2x2 waves, by v_mfma_f32_"));
  EXPECT_THAT(header, ContainsRegex("; +160 +4  lda\n"));
  EXPECT_THAT(header, ContainsRegex("; +accumulators +a\\[0:63\\]\n"));
}

TEST(Assembly, NamesOperandsLabelsAndPhases) {
  const std::string text = assembly_for("gfx942");
  EXPECT_THAT(text, ContainsRegex("v_mfma[^\n]*; accumulators, .'s fragment, .'s fragment, accumulators\n"));
  EXPECT_THAT(text, ContainsRegex("ds_read[^\n]*; B's fragment, B's LDS read address\n"));
  EXPECT_THAT(text, ContainsRegex("s_load[^\n]*, 160 +; lda to [a-z_]+, argument block\n"));
  EXPECT_THAT(text, ContainsRegex("s_cbranch_scc0 .Lk_loop_[0-9]+\n"));
  for (const char* phase : {"Load the arguments", "One K step", "Add beta times C", "Store D", "A rare case of"}) {
    EXPECT_THAT(text, HasSubstr(std::string("\n  ; ") + phase));
  }
}

}  // namespace
}  // namespace gemmsmith::test
