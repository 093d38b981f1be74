// What HIP's loader and dispatcher demand of a code object.

#include <gmock/gmock.h>

#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::testing {
namespace {

using ::testing::HasSubstr;

/// Why a kernel that does nothing cannot be loaded or run, or nothing if it can.
std::string refusal(const std::string& target, const std::string& code_object, int waves = 1) try {
  return Module(target, code_object).run(0, counting(256), waves).report;
} catch (const std::runtime_error& error) {
  return error.what();
}

std::string idle_kernel(const std::string& target) { return assembly_for(target, {{""}}); }

TEST(Loading, DeclarationsMustAgree) {
  const std::vector<std::array<std::string, 3>> slips = {
      {".group_segment_fixed_size: 4096", ".group_segment_fixed_size: 2048", "the LDS size"},
      {".wavefront_size: 64", ".wavefront_size: 32", "the wave size"},
      {".vgpr_count: 64", ".vgpr_count: 200", "the VGPR count"},
      {".sgpr_count: 40", ".sgpr_count: 50", "the SGPR count"},
      {".amdhsa_kernarg_size 16", ".amdhsa_kernarg_size 8", "the argument size"},
      {".offset: 8, .size: 8", ".offset: 4, .size: 8", "overlaps"},
      {".offset: 8, .size: 8", ".offset: 16, .size: 8", "ends past"},
      {".offset: 8, .size: 8", ".offset: 8, .size: 4", "8 aligned bytes"},
      {".wavefront_size: 64", ".wavefront_size: 64\n    .reqd_workgroup_size: [32, 2, 1]", "32 x 2 x 1"},
      {"[1, 2]", "[1, 1]", "needs metadata version 1.2"},
      {"k0.kd", "other.kd", "no exported descriptor"},
      {".p2align 8", ".p2align 8\ns_nop 0", "entry to 256"},
      {".p2align 6", ".p2align 6\n.long 0", "aligned to 64"},
  };
  for (const auto& [from, to, report] : slips) {
    EXPECT_THAT(refusal("gfx942", link("gfx942", replaced(idle_kernel("gfx942"), from, to))), HasSubstr(report));
  }
}

TEST(Loading, TheFileMustBeLinkedAndOfAKnownVersion) {
  constexpr size_t kAbiVersionByte = 8, kTypeByte = 16;
  const std::string right = link("gfx942", idle_kernel("gfx942"));
  const auto with_one_at = [&](size_t byte) { return std::string(right).replace(byte, 1, 1, '\1'); };
  EXPECT_EQ(refusal("gfx942", right), "");
  EXPECT_THAT(refusal("gfx942", with_one_at(kAbiVersionByte)), HasSubstr("version 3 is not supported"));
  EXPECT_THAT(refusal("gfx942", with_one_at(kTypeByte)), HasSubstr("not been linked"));
}

TEST(Loading, AStatedFeatureMustMatchTheDevice) {
  const auto built_for = [](const std::string& target) { return refusal(target, link(target, idle_kernel(target))); };
  EXPECT_EQ(built_for("gfx90a:xnack-") + built_for("gfx90a:sramecc+"), "");
  EXPECT_THAT(built_for("gfx90a:xnack+"), HasSubstr("hipErrorNoBinaryForGpu"));
  EXPECT_THAT(built_for("gfx90a:sramecc-"), HasSubstr("hipErrorNoBinaryForGpu"));
}

TEST(Loading, LdsMustFit) {
  for (const auto& [target, most] : {std::pair{"gfx942", 64 << 10}, {"gfx950", 160 << 10}, {"gfx1201", 64 << 10}}) {
    const Module module(target, {{.lds_bytes = most}, {.lds_bytes = most + 4}});
    EXPECT_EQ(module.run(0).report, "");
    EXPECT_THAT(module.run(1).report, HasSubstr("bytes of LDS"));
  }
}

TEST(Loading, RegistersMustFit) {
  struct Limit {
    std::string target;
    int waves;
    std::string directives;
  };
  for (const auto& [target, waves, directives] :
       {Limit{"gfx906", 4}, Limit{"gfx908", 4}, Limit{"gfx942", 8}, Limit{"gfx1010", 16}, Limit{"gfx1102", 16},
        Limit{"gfx1100", 24}, Limit{"gfx1100", 12, ".amdhsa_workgroup_processor_mode 0"}}) {
    std::string assembly = assembly_for(target, {{.directives = directives}});
    assembly = replaced(assembly, is_cdna2_or_later(target) ? "free_vgpr 128" : "free_vgpr 64", "free_vgpr 240");
    const std::string file = link(target, replaced(assembly, "workgroup_size: 256", "workgroup_size: 1024"));
    EXPECT_EQ(refusal(target, file, waves), "") << target;
    EXPECT_THAT(refusal(target, file, waves + 1), HasSubstr("do not fit")) << target;
  }
}

}  // namespace
}  // namespace gemmsmith::emu::testing
