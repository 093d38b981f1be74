// Workgroups that pass data to each other within a launch.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::testing {
namespace {

using ::testing::HasSubstr;

constexpr int kWorkgroups = 5;

/// The steps of a handover, as LLVM's memory model has them for a family.
struct Protocol {
  std::string store_bits;
  std::string release;
  std::string meet = "meet";
  std::string acquire;
  std::string load_bits;
};

struct Family {
  std::string target;
  std::string returns;  ///< The modifier that makes an atomic give back the old value.
  std::string device_bits;
  std::string wait_for_stores;
  std::string write_back;
  std::string invalidate;
};

void PrintTo(const Family& family, std::ostream* out) { *out << family.target; }

const Family kHandovers[] = {
    {"gfx906", "glc", "glc", "drain", "", "buffer_wbinvl1_vol"},
    {"gfx908", "glc", "glc", "drain", "", "buffer_wbinvl1_vol"},
    {"gfx90a", "glc", "glc", "drain", "", "buffer_wbinvl1_vol"},
    {"gfx942", "sc0", "sc1", "drain", "buffer_wbl2 sc1", "buffer_inv sc1"},
    {"gfx950", "sc0", "sc0 sc1", "drain", "buffer_wbl2 sc1", "buffer_inv sc1"},
    {"gfx1030", "glc", "glc dlc", "s_waitcnt_vscnt null, 0", "", "buffer_gl1_inv; buffer_gl0_inv"},
    {"gfx1100", "glc", "glc", "s_waitcnt_vscnt null, 0", "", "buffer_gl1_inv; buffer_gl0_inv"},
    {"gfx1201", "th:TH_ATOMIC_RETURN", "scope:SCOPE_DEV", "s_wait_storecnt 0", "", "global_inv scope:SCOPE_DEV"},
};

/// Each workgroup of two waves stores its number in `out`, from byte 512 on. The last to count itself in `in` reads the
/// second wave's word of the first and the last workgroup with its first wave, and stores its number and their sum.
Snippet last_one_adds(const Family& family, const Protocol& protocol) {
  const int lanes = wave_size(family.target);
  return {.body = fmt::format(
              "v_mov_b32 v2, {id}; v_lshl_add_u32 v3, v2, 9, v1; s_nop 4;"
              "global_store_dword v3, v2, s[6:7] offset:512 {store_bits}; {release}; {meet};"
              "s_nop 1; v_readfirstlane_b32 s20, v0; s_nop 4; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 1f;"
              "{set_exec}, 1; v_mov_b32 v4, 1; s_nop 4; global_atomic_add v5, v1, v4, s[4:5] {returns}; drain;"
              "v_readfirstlane_b32 s21, v5; s_nop 4; s_cmp_lg_u32 s21, {last}; s_cbranch_scc1 1f; {acquire};"
              "{set_exec}, 3; s_nop 4;"
              "global_load_dword v6, v1, s[6:7] offset:512+{second} {load_bits}; v_or_b32 v8, 2048, v1; s_nop 4;"
              "global_load_dword v7, v8, s[6:7] offset:512+{second} {load_bits}; drain; v_or_b32 v6, v6, v7;"
              "global_store_dword v1, v2, s[6:7]; global_store_dword v1, v6, s[6:7] offset:8; 1:",
              fmt::arg("id", family.target.starts_with("gfx12") ? "ttmp9" : "s2"),
              fmt::arg("store_bits", protocol.store_bits), fmt::arg("release", protocol.release),
              fmt::arg("meet", protocol.meet), fmt::arg("returns", family.returns), fmt::arg("last", kWorkgroups - 1),
              fmt::arg("acquire", protocol.acquire), fmt::arg("second", 4 * lanes),
              fmt::arg("load_bits", protocol.load_bits),
              fmt::arg("set_exec", lanes == 64 ? "s_mov_b64 exec" : "s_mov_b32 exec_lo"))};
}

class Handover : public ::testing::TestWithParam<Family> {
 protected:
  static Module::Outcome launch(const Module& module, size_t index) {
    const DeviceArray<uint32_t> counter(Words(1));
    const DeviceArray<uint32_t> output(Words(128 * (kWorkgroups + 1)));
    std::string report = module.launch(fmt::format("k{}", index), kWorkgroups, 2 * wave_size(GetParam().target),
                                       {counter.address(), output.address()});
    return {std::move(report), output.read()};
  }

  static Module module_of(const std::vector<Protocol>& protocols) {
    std::vector<Snippet> snippets;
    snippets.reserve(protocols.size());
    for (const Protocol& protocol : protocols) snippets.push_back(last_one_adds(GetParam(), protocol));
    return {GetParam().target, snippets};
  }

  const Family& family_ = GetParam();
  const Protocol by_scope_{family_.device_bits, family_.wait_for_stores, "meet", "", family_.device_bits};
  const Protocol by_cache_control_{"", family_.write_back + ";" + family_.wait_for_stores, "meet", family_.invalidate,
                                   ""};
};

TEST_P(Handover, RightOnesPassWhicheverWorkgroupIsLast) {
  const Module module = module_of({by_scope_, by_cache_control_});
  for (size_t index = 0; index < 2; ++index) {
    std::set<uint32_t> last_ones;
    for (int repeat = 0; repeat < 3; ++repeat) {
      const auto [report, out] = launch(module, index);
      ASSERT_EQ(report, "");
      EXPECT_EQ(out[2], kWorkgroups - 1);
      last_ones.insert(out[0]);
    }
    EXPECT_THAT(last_ones, ::testing::IsSupersetOf({0U, kWorkgroups - 1U}));
  }
}

TEST_P(Handover, EachMissingStepIsReported) {
  std::vector<Protocol> protocols;
  std::vector<std::string> reports;
  const auto without = [&](Protocol protocol, std::string Protocol::* step, const std::string& report,
                           const std::string& rest = "") {
    protocol.*step = rest;
    protocols.push_back(protocol);
    reports.push_back(report);
  };
  without(by_scope_, &Protocol::release, "may still be in flight");
  without(by_scope_, &Protocol::meet, "stale data");
  without(by_scope_, &Protocol::load_bits, "may still hold an older line");
  without(by_cache_control_, &Protocol::acquire, "may still hold an older line");
  if (!family_.write_back.empty()) {
    without(by_scope_, &Protocol::store_bits, "in its die's L2 cache");
    without(by_cache_control_, &Protocol::release, "in its die's L2 cache", "drain");
    without(by_cache_control_, &Protocol::release, "may still be in flight", "drain;" + family_.write_back);
  }
  if (family_.invalidate.ends_with("gl0_inv"))
    without(by_cache_control_, &Protocol::acquire, "older line", "buffer_gl0_inv");
  const Module module = module_of(protocols);
  for (size_t index = 0; index < reports.size(); ++index)
    EXPECT_THAT(launch(module, index).report, HasSubstr(reports[index])) << index;
}

INSTANTIATE_TEST_SUITE_P(Families, Handover, ::testing::ValuesIn(kHandovers),
                         [](const auto& info) { return info.param.target; });

TEST(Workgroups, OneThatWaitsForAnotherIsReportedInSomeOrder) {
  // The second waits until the first has raised a flag.
  const Module module("gfx942",
                      std::vector<Snippet>{{"v_mov_b32 v2, 1; v_mov_b32 v3, 0; s_cmp_eq_u32 s2, 0; s_cbranch_scc0 1f;"
                                            "global_store_dword v3, v2, s[6:7] sc1; s_endpgm;"
                                            "1: global_load_dword v2, v3, s[6:7] sc1; drain; v_readfirstlane_b32 s20, "
                                            "v2; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 1b"}});
  std::vector<std::string> reports;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const DeviceArray<uint32_t> flag(Words(1));
    reports.push_back(module.launch("k0", 2, 64, {flag.address(), flag.address()}));
  }
  EXPECT_THAT(reports,
              ::testing::AllOf(::testing::Contains(""), ::testing::Contains(HasSubstr("waits for another one"))));
}

}  // namespace
}  // namespace gemmsmith::emu::testing
