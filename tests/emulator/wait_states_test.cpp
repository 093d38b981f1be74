// The emulator's software wait states against LLVM's hazard passes, in both directions: a sequence as LLVM pads it must
// draw no report, and the same with one wait state less must draw one.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <sstream>

#include "emulator/program.hpp"
#include "tests/emulator/harness.hpp"

namespace gemmsmith::emu::testing {
namespace {

/// Instructions in LLVM's machine IR.
using Sequence = std::vector<std::string>;

std::string tuple(const char* file, int first, int count) {
  std::string name = "$";
  for (int index = 0; index < count; ++index) name += fmt::format("{}{}{}", index == 0 ? "" : "_", file, first + index);
  return name;
}

std::string vgprs(int first, int count) { return tuple("vgpr", first, count); }

struct Mfma {
  std::string opcode;
  int factor_registers;
  int result_registers;

  std::string with(int d, int a, int c) const {
    const bool has_formats = opcode.find("F8F6F4") != std::string::npos;
    return fmt::format("{} = V_MFMA_{}_vgprcd_e64 {}, {}, {}, 0, 0{}, implicit $mode, implicit $exec",
                       vgprs(d, result_registers), opcode, vgprs(a, factor_registers), vgprs(0, factor_registers),
                       vgprs(c, result_registers), has_formats ? "" : ", 0");
  }
};

std::vector<Mfma> mfmas_of(const std::string& target) {
  std::vector<Mfma> all{{"F32_16X16X16F16", 2, 4},     {"F32_32X32X8F16", 2, 16}, {"F32_16X16X16BF16_1K", 2, 4},
                        {"F32_32X32X8BF16_1K", 2, 16}, {"F32_16X16X4F32", 1, 4},  {"F32_32X32X2F32", 1, 16},
                        {"F64_16X16X4F64", 2, 8}};
  const auto add = [&](std::initializer_list<Mfma> more) { all.insert(all.end(), more); };
  if (target == "gfx90a") {
    add({{"I32_16X16X16I8", 1, 4}, {"I32_32X32X8I8", 1, 16}});
    return all;
  }
  add({{"I32_16X16X32I8", 2, 4},
       {"I32_32X32X16I8", 2, 16},
       {"F32_16X16X32_FP8_BF8", 2, 4},
       {"F32_32X32X16_FP8_FP8", 2, 16}});
  if (target == "gfx942") add({{"F32_16X16X8XF32", 2, 4}, {"F32_32X32X4XF32", 2, 16}});
  if (target == "gfx950") {
    add({{"F32_16X16X32_F16", 4, 4},
         {"F32_32X32X16_BF16", 4, 16},
         {"I32_16X16X64_I8", 4, 4},
         {"I32_32X32X32_I8", 4, 16},
         {"F32_16X16X128_F8F6F4_f8_f8", 8, 4},
         {"F32_32X32X64_F8F6F4_f8_f8", 8, 16}});
  }
  return all;
}

const std::string kExec = ", implicit $exec";
const std::string kModeAndExec = ", implicit $mode, implicit $exec";
const std::string kBuffer = tuple("sgpr", 8, 4);

/// They read and write v16 and s20 in every way that a rule tells apart.
std::vector<std::string> cdna_instructions(const std::string& target) {
  std::vector<std::string> all{
      "$vgpr16 = V_MOV_B32_e32 0" + kExec,
      "$vgpr9 = V_MOV_B32_e32 $vgpr16" + kExec,
      "$vgpr9 = V_MOV_B32_e32 $sgpr20" + kExec,
      "$vgpr16 = V_RCP_F32_e32 $vgpr16" + kModeAndExec,
      "$vgpr16 = V_DOT2_F32_F16 8, $vgpr2, 8, $vgpr3, 8, $vgpr16, 0, 0, 0, 0, 0" + kModeAndExec,
      "$vgpr16 = V_MOV_B32_sdwa 0, $vgpr2, 0, 5, 0, 6" + kExec,
      "$vgpr9 = V_MOV_B32_dpp $vgpr9, $vgpr16, 273, 15, 15, 0" + kExec,
      "$sgpr20_sgpr21 = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec,
      "$vgpr9 = V_CNDMASK_B32_e64 0, $vgpr2, 0, $vgpr3, $sgpr20_sgpr21" + kExec,
      "$vgpr9 = V_ADDC_U32_e32 $vgpr2, $vgpr3, implicit-def $vcc, implicit $vcc" + kExec,
      "V_CMPX_LT_U32_e32 $vgpr2, $vgpr3, implicit-def $vcc, implicit-def $exec" + kExec,
      "$sgpr20 = V_READFIRSTLANE_B32 $vgpr16" + kExec,
      "$sgpr22 = V_READLANE_B32 $vgpr2, $sgpr20",
      "$sgpr22 = S_MOV_B32 $sgpr20",
      "$m0 = S_MOV_B32 0",
      "BUFFER_LOAD_DWORD_LDS_OFFEN $vgpr1, " + kBuffer + ", 0, 0, 0, 0, implicit $exec, implicit $m0",
      "$vgpr16 = BUFFER_LOAD_DWORD_OFFEN $vgpr1, " + kBuffer + ", $sgpr20, 0, 0, 0" + kExec,
      "BUFFER_STORE_DWORDX4_OFFEN " + vgprs(16, 4) + ", $vgpr1, " + kBuffer + ", 0, 0, 0, 0" + kExec,
      "BUFFER_STORE_DWORDX4_OFFEN " + vgprs(16, 4) + ", $vgpr1, " + kBuffer + ", $sgpr23, 0, 0, 0" + kExec,
      "GLOBAL_STORE_DWORDX4 $vgpr2_vgpr3, " + vgprs(16, 4) + ", 0, 0" + kExec,
      "DS_WRITE_B32_gfx9 $vgpr1, $vgpr16, 0, 0" + kExec,
      "$vgpr9 = V_DIV_FMAS_F32_e64 0, $vgpr2, 0, $vgpr2, 0, $vgpr2, 0, 0, implicit $vcc" + kModeAndExec,
  };
  if (target > "gfx90a")
    all.push_back("$vgpr16 = V_CVT_PK_FP8_F32_e64 8, $vgpr2, 0, $vgpr3, $vgpr16, 0" + kModeAndExec);
  return all;
}

bool differs_on_purpose(const Sequence& pair) {
  const auto is = [&](const char* first, const char* second) {
    return pair[0].find(first) != std::string::npos && pair[1].find(second) != std::string::npos;
  };
  return is("V_DOT2", "V_MFMA")         // LLVM asks for less than after any other VALU write; the emulator does not.
         || is("V_DOT2", "V_DOT2")      // LLVM pads this as a write of the high half, which it is not.
         || is("DWORD_OFFEN", "_dpp");  // A load needs a wait on its counter, which padding cannot replace.
}

std::vector<Sequence> pairs_of(const std::vector<std::string>& instructions) {
  std::vector<Sequence> pairs;
  for (const std::string& first : instructions) {
    for (const std::string& second : instructions) pairs.push_back({first, second});
  }
  return pairs;
}

std::vector<Sequence> gcn5_sequences() {
  std::vector<Sequence> sequences = pairs_of(cdna_instructions("gfx906"));
  std::erase_if(sequences, differs_on_purpose);
  return sequences;
}

/// C and D are AccVGPRs here, and only moves reach those.
std::vector<Sequence> cdna1_sequences() {
  const auto agprs = [](int first, int count) { return tuple("agpr", first, count); };
  const std::string to_a16 = "$agpr16 = V_ACCVGPR_WRITE_B32_e64 $vgpr16" + kExec;
  const std::string from_a16 = "$vgpr16 = V_ACCVGPR_READ_B32_e64 $agpr16" + kExec;
  std::vector<std::string> others = cdna_instructions("gfx908");
  others.insert(others.end(), {to_a16, from_a16});
  std::vector<Sequence> sequences = pairs_of(others);
  std::erase_if(sequences, differs_on_purpose);
  for (const std::string& move :
       {"$agpr0 = V_ACCVGPR_WRITE_B32_e64 0" + kExec, "$vgpr9 = V_ACCVGPR_READ_B32_e64 $agpr0" + kExec})
    sequences.push_back({others[0], move, others[20]});

  const Mfma mfmas[] = {{"F32_16X16X16F16", 2, 4},  {"F32_32X32X8F16", 2, 16}, {"F32_16X16X8BF16", 1, 4},
                        {"F32_32X32X4BF16", 1, 16}, {"F32_16X16X4F32", 1, 4},  {"F32_32X32X2F32", 1, 16},
                        {"I32_16X16X16I8", 1, 4},   {"F32_4X4X4F16", 2, 4},    {"F32_16X16X1F32", 1, 16}};
  for (const Mfma& mfma : mfmas) {
    const auto product = [&](int d, const std::string& a, int c) {
      return fmt::format("{} = V_MFMA_{}_e64 {}, {}, {}, 0, 0, 0{}", agprs(d, mfma.result_registers), mfma.opcode, a,
                         vgprs(0, mfma.factor_registers), agprs(c, mfma.result_registers), kModeAndExec);
    };
    const std::string v16 = vgprs(16, mfma.factor_registers);
    const std::string a16 = agprs(16, mfma.factor_registers);
    for (const std::string& first : others) sequences.push_back({first, product(16, v16, 16)});
    std::ranges::copy(pairs_of({product(16, v16, 16), product(32, v16, 16), product(48, a16, 48), product(48, v16, 18),
                                to_a16, from_a16}),
                      std::back_inserter(sequences));
  }
  return sequences;
}

std::vector<Sequence> cdna_sequences(const std::string& target) {
  const std::vector<std::string> others = cdna_instructions(target);
  std::vector<Sequence> sequences = pairs_of(others);
  for (const std::string& first : others) {
    sequences.push_back({first, mfmas_of(target)[0].with(32, 16, 32)});
    sequences.push_back({first, mfmas_of(target)[0].with(16, 0, 16)});
  }
  std::erase_if(sequences, differs_on_purpose);
  const std::string& write_v16 = others[0];
  const std::string& store_v16_to_lds = others[20];
  const std::string unrelated_fma =
      fmt::format("{0} = V_FMA_F64_e64 0, {1}, 0, {1}, 0, {1}, 0, 0", vgprs(8, 2), vgprs(2, 2)) + kModeAndExec;
  for (const Mfma& mfma : mfmas_of(target)) {
    const std::string first = mfma.with(16, 0, 16);
    for (const size_t other : {0, 1, 16, 17, 20}) sequences.push_back({first, others[other]});
    sequences.push_back({mfma.with(32, 0, 16), write_v16});
    sequences.push_back({first, unrelated_fma});
    sequences.push_back({write_v16, mfma.with(32, 0, 32), store_v16_to_lds});
    sequences.push_back({first, first});
    sequences.push_back({first, mfma.with(48, 16, 48)});
    sequences.push_back({first, mfma.with(48, 0, 18)});
  }
  return sequences;
}

std::string wmma(const std::string& target, int d, int a) {
  const bool is_gfx12 = target.starts_with("gfx12");
  const int count = is_gfx12 ? 4 : 8;
  return fmt::format(
      "early-clobber {0} = V_WMMA_F32_16X16X16_F16{1}_twoaddr{2} 8, {3}, 8, {4}, 8, {0}, 0, 0, implicit $exec",
      vgprs(d, 8), is_gfx12 ? "_w32" : "", is_gfx12 ? "" : "_w32", vgprs(a, count), vgprs(0, count));
}

std::vector<Sequence> rdna_sequences(const std::string& target) {
  const std::string read_sgpr = "$vgpr9 = V_MOV_B32_e32 $sgpr20" + kExec;
  const std::string read_vcc = "$vgpr9 = V_CNDMASK_B32_e64 0, $vgpr2, 0, $vgpr3, $vcc_lo" + kExec;
  const std::string other_valu = "$vgpr10 = V_MOV_B32_e32 0" + kExec;
  const std::string rcp = "$vgpr16 = V_RCP_F32_e32 $vgpr2" + kModeAndExec;
  const std::string read_v16 = "$vgpr9 = V_MOV_B32_e32 $vgpr16" + kExec;
  const std::vector<std::string> between{
      "$sgpr22 = S_MOV_B32 0",
      other_valu,
      "$vgpr11 = V_RCP_F32_e32 $vgpr2" + kModeAndExec,
      "$vgpr12 = BUFFER_LOAD_DWORD_OFFEN $vgpr1, " + kBuffer + ", $sgpr23, 0, 0, 0" + kExec,
      "$vgpr12 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, $vgpr1, 0, 0" + kExec,
      "DS_WRITE_B32_gfx9 $vgpr1, $vgpr2, 0, 0" + kExec};
  // The last two of each depend on one another.
  const std::vector<Sequence> dependent{
      {wmma(target, 16, 0), wmma(target, 16, 0)},
      {wmma(target, 16, 0), wmma(target, 32, 16)},
      {rcp, read_v16},
      {"$sgpr20 = S_MOV_B32 0", read_sgpr},
      {read_sgpr, "$sgpr20 = S_MOV_B32 0", read_sgpr},
      {read_sgpr, "$sgpr21 = S_MOV_B32 0", "$vgpr9 = V_MOV_B32_e32 $sgpr21" + kExec},
      {read_sgpr, "$sgpr20 = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec, read_sgpr},
      {read_vcc, "$vcc_lo = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec, read_vcc},
      {read_vcc, "$vcc_lo = S_MOV_B32 0", read_vcc},
      {read_sgpr, "$sgpr20 = S_MOV_B32 0", "$sgpr24 = S_MOV_B32 $sgpr20"},
      {read_sgpr, "$sgpr20 = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec, "$sgpr24 = S_MOV_B32 $sgpr20", read_sgpr},
  };
  std::vector<Sequence> sequences = dependent;
  for (const Sequence& sequence : dependent) {
    for (const std::string& filler : between) {
      for (const int count : {1, 2, 5, 6}) {
        sequences.push_back(sequence);
        sequences.back().insert(sequences.back().end() - 1, count, filler);
      }
    }
  }
  return sequences;
}

/// Every two of these instructions, with each thing between them that may make them safe or unsafe.
std::vector<Sequence> rdna1_sequences() {
  const std::string load = "$vgpr12 = BUFFER_LOAD_DWORD_OFFEN $vgpr1, " + kBuffer + ", $sgpr20, 0, 0, 0" + kExec;
  const std::string lds_write = "DS_WRITE_B32_gfx9 $vgpr1, $vgpr2, 0, 0" + kExec;
  const std::vector<Sequence> pairs = pairs_of({
      load,
      lds_write,
      "GLOBAL_STORE_DWORD_SADDR $vgpr1, $vgpr2, $sgpr20_sgpr21, 0, 0" + kExec,
      "$sgpr24 = S_LOAD_DWORD_IMM $sgpr20_sgpr21, 0, 0",
      "$sgpr20 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 0, 0",
      "$sgpr20 = S_MOV_B32 0",
      "$exec_lo = S_MOV_B32 -1",
      "$sgpr20 = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec,
      "$sgpr21 = V_READFIRSTLANE_B32 $vgpr2" + kExec,
  });
  const std::string branch = "S_CBRANCH_SCC1 %bb.1, implicit $scc";
  const std::vector<Sequence> between{{},
                                      {"$sgpr22 = S_MOV_B32 0"},
                                      {"$vgpr10 = V_MOV_B32_e32 0" + kExec},
                                      {"$sgpr22 = V_CMP_LT_U32_e64 $vgpr2, $vgpr3" + kExec},
                                      {"S_WAITCNT 0"},
                                      {"S_WAITCNT 49279"},  // lgkmcnt(0)
                                      {"S_WAITCNT 16240"},  // vmcnt(0)
                                      {branch, "bb.1:"},
                                      {branch, "bb.1:", load},
                                      {lds_write, branch, "bb.1:"}};
  std::vector<Sequence> sequences;
  const auto add = [&](const Sequence& pair) {
    for (const Sequence& filler : between) {
      Sequence& sequence = sequences.emplace_back(pair);
      sequence.insert(sequence.begin() + 1, filler.begin(), filler.end());
    }
  };
  for (const Sequence& pair : pairs) add(pair);
  add({"$sgpr23 = S_MOV_B32 $exec_lo", "V_CMPX_LT_U32_nosdst_e32 $vgpr2, $vgpr3, implicit-def $exec" + kExec});
  return sequences;
}

std::vector<Sequence> sequences_for(const std::string& target) {
  if (target == "gfx906") return gcn5_sequences();
  if (target == "gfx908") return cdna1_sequences();
  if (target == "gfx1010") return rdna1_sequences();
  return is_cdna_target(target) ? cdna_sequences(target) : rdna_sequences(target);
}

/// Runs of memory instructions are tested with the other rules.
bool has_xnack(const std::string& target) { return is_cdna_target(target) || target == "gfx1010"; }

/// The lines of each sequence, once LLVM has padded and printed it.
std::vector<Sequence> pad_with_llvm(const std::string& target, const std::vector<Sequence>& sequences) {
  std::string functions = "--- |\n";
  for (size_t index = 0; index < sequences.size(); ++index)
    functions += fmt::format("  define amdgpu_kernel void @f{}() {{ ret void }}\n", index);
  functions += "...\n";
  for (size_t index = 0; index < sequences.size(); ++index) {
    functions += fmt::format("---\nname: f{}\nbody: |\n  bb.0:\n", index);
    for (const std::string& instruction : sequences[index])
      functions += (instruction.starts_with("bb.") ? "  " : "    ") + instruction + "\n";
    functions += "...\n";
  }
  std::istringstream lines(
      run_llvm(fmt::format("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={} {} -amdgpu-enable-delay-alu=0 "
                           "-start-before=post-RA-hazard-rec -x mir",
                           target, has_xnack(target) ? "-mattr=-xnack" : ""),
               functions));
  std::vector<Sequence> padded;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("f")) padded.emplace_back();
    // Labels become local ones, as a sequence may be assembled twice.
    if (line.starts_with(".LBB")) padded.back().emplace_back("1:");
    if (const size_t label = line.find(" .LBB"); label != std::string::npos) line = line.substr(0, label) + " 1f";
    if (line.size() > 1 && line[0] == '\t' && std::islower(line[1]) != 0) padded.back().push_back(line.substr(1));
  }
  return padded;
}

/// With the last padding one wait state shorter, or nothing if there is none.
Sequence weakened(Sequence lines) {
  for (size_t index = lines.size(); index-- > 0;) {
    std::string& line = lines[index];
    if (line.starts_with("s_nop") && line != "s_nop 0") {
      line = fmt::format("s_nop {}", std::stoi(line.substr(6)) - 1);
      return lines;
    }
    if (line == "s_nop 0" || line == "v_nop" || line == "s_mov_b32 null, 0" || line.starts_with("s_waitcnt_vscnt") ||
        line.starts_with("s_waitcnt_depctr") || line.starts_with("s_wait_alu")) {
      lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(index));
      return lines;
    }
  }
  return {};
}

Snippet snippet_of(const Sequence& lines) {
  Snippet snippet;
  for (const std::string& line : lines) snippet.body += line + "; ";
  return snippet;
}

class WaitStates : public ::testing::TestWithParam<std::string> {};

TEST_P(WaitStates, AreExactlyThoseThatLlvmInserts) {
  const std::string& target = GetParam();
  const std::vector<Sequence> sequences = sequences_for(target);
  const std::vector<Sequence> padded = pad_with_llvm(target, sequences);
  ASSERT_EQ(padded.size(), sequences.size());
  std::vector<Snippet> snippets;
  snippets.reserve(2 * padded.size());
  for (const Sequence& lines : padded) snippets.push_back(snippet_of(lines));
  for (const Sequence& lines : padded) {
    if (const Sequence short_of_one = weakened(lines); !short_of_one.empty())
      snippets.push_back(snippet_of(short_of_one));
  }
  ASSERT_GT(snippets.size(), padded.size());
  RecordProperty("padded", static_cast<int>(padded.size()));
  RecordProperty("weakened", static_cast<int>(snippets.size() - padded.size()));

  const std::string full_target = has_xnack(target) ? target + ":xnack-" : target;
  const std::string file = link(full_target, assembly_for(full_target, snippets));
  const CodeObject object = CodeObject::read(std::as_bytes(std::span(file)));
  for (size_t index = 0; index < snippets.size(); ++index) {
    const Program program(object, object.kernels.at(index));
    if (index < padded.size()) {
      EXPECT_TRUE(program.defects().empty()) << snippets[index].body << program.defects()[0].cause;
    } else {
      EXPECT_FALSE(program.defects().empty()) << snippets[index].body << "needs more";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Families, WaitStates,
                         ::testing::Values("gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1100",
                                           "gfx1151", "gfx1201"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith::emu::testing
