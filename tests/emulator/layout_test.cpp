// Each matrix instruction against the register layouts printed by AMD's matrix instruction calculator.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <sstream>

#include "tests/emulator/harness.hpp"
#include "tests/emulator/small_numbers.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::emu::testing {
namespace {

struct Place {
  int row, column, vgpr, lane, bit, width;
};

struct Layout {
  std::string instruction;
  std::map<char, std::vector<Place>> places;

  /// The operand that holds a matrix, given its first register.
  std::string operand(char matrix, int first) const {
    int count = 0;
    for (const Place& place : places.at(matrix)) count = std::max(count, place.vgpr + (place.width + 31) / 32);
    return count == 1 ? fmt::format("v{}", first) : fmt::format("v[{}:{}]", first, first + count - 1);
  }

  /// The format of D, A or B, from a name such as v_mfma_f32_16x16x32_fp8_bf8.
  const SmallNumbers& format(char matrix, const std::string& target) const {
    if (matrix == 'D') return small_numbers(instruction.substr(7, instruction.find('_', 7) - 7));
    const std::string types = instruction.substr(instruction.find('x'));
    if (const std::string pair = types.substr(types.size() - 7); pair[2] == '8' && pair[3] == '_' && pair[1] != 'x') {
      const bool is_bf8 = pair.substr(matrix == 'A' ? 0 : 4, 3) == "bf8";
      return small_numbers(std::string(target == "gfx942" ? "fnuz" : "ocp") + (is_bf8 ? "_bf8" : ""));
    }
    for (const char* name : {"bf16", "f16", "f32", "f64"}) {
      if (types.find(name) != std::string::npos) return small_numbers(name);
    }
    return small_numbers("i8");
  }
};

Layout read_layout(const std::filesystem::path& file) {
  Layout layout{file.stem()};
  std::istringstream lines(replaced(test::read_text(file), ",", " "));
  lines.ignore(200, '\n');
  Place place{};
  for (char matrix = 0;
       lines >> matrix >> place.row >> place.column >> place.vgpr >> place.lane >> place.bit >> place.width;) {
    layout.places[matrix].push_back(place);
  }
  return layout;
}

// Memory holds 32 registers of 64 words: A, B, then C or D.
constexpr int kFirstA = 8, kFirstB = 16, kFirstD = 24, kEnd = 40;

Snippet snippet_for(const Layout& layout) {
  Snippet snippet{.range = 256 * kEnd};
  const auto move = [&](const char* direction, int first, const char* buffer) {
    for (int vgpr = first; vgpr < kEnd; ++vgpr) {
      snippet.body += fmt::format("v_add_co_u32 v2, VCC, {}, v1; buffer_{}_dword v{}, v2, {}, s16 offen; drain;",
                                  256 * vgpr, direction, vgpr, buffer);
    }
  };
  snippet.body = "s_mov_b32 s16, 0;";
  move("load", kFirstA, "s[8:11]");
  snippet.body += fmt::format("{0} {1}, {2}, {3}, {1} {4}; s_nop 15; s_nop 15;", layout.instruction,
                              layout.operand('D', kFirstD), layout.operand('A', kFirstA), layout.operand('B', kFirstB),
                              layout.instruction.ends_with("iu8") ? "neg_lo:[1,1,0]" : "");
  move("store", kFirstD, "s[12:15]");
  return snippet;
}

using Matrix = std::array<std::array<int, 32>, 32>;

void place_matrix(const Matrix& values, const std::vector<Place>& places, const SmallNumbers& format, int first,
                  Words& words) {
  for (const Place& place : places) {
    const uint64_t code = format.encode(values[place.row][place.column]) << place.bit;
    words[64 * (first + place.vgpr) + place.lane] |= static_cast<uint32_t>(code);
    if (place.width == 64) words[64 * (first + place.vgpr + 1) + place.lane] = code >> 32;
  }
}

/// Each row of A has a single 1, 2 or -1, at a random k, so that D stays among the small numbers.
void check_once(const Module& module, size_t index, const Layout& layout, const std::string& target,
                std::mt19937& random) {
  const int depth = layout.places.at('A').back().column + 1;
  Matrix a{}, b{}, c{}, d{};
  for (Matrix* matrix : {&b, &c}) {
    for (auto& row : *matrix) std::ranges::generate(row, [&] { return static_cast<int>(random() % 3) - 1; });
  }
  for (int row = 0; row < 32; ++row) {
    const size_t k = random() % depth;
    a[row][k] = std::array{1, 2, -1}[random() % 3];
    for (int column = 0; column < 32; ++column) d[row][column] = a[row][k] * b[k][column] + c[row][column];
  }
  Words in(size_t{64} * kEnd), expected(in.size());
  place_matrix(a, layout.places.at('A'), layout.format('A', target), kFirstA, in);
  place_matrix(b, layout.places.at('B'), layout.format('B', target), kFirstB, in);
  place_matrix(c, layout.places.at('D'), layout.format('D', target), kFirstD, in);
  place_matrix(d, layout.places.at('D'), layout.format('D', target), kFirstD, expected);
  const Module::Outcome outcome = module.run(index, in);
  ASSERT_EQ(outcome.report, "");
  ASSERT_TRUE(outcome.out == expected) << layout.instruction << " on " << target;
}

TEST(Layouts, MatchTheMatrixInstructionCalculator) {
  if (!test::corpus_dir()) GTEST_SKIP() << "GEMMSMITH_CORPUS is not set";
  const std::map<std::string, std::string> targets{
      {"cdna2", "gfx90a"}, {"cdna3", "gfx942"}, {"rdna3", "gfx1100"}, {"rdna4", "gfx1201"}};
  for (const auto& [folder, target] : targets) {
    std::vector<Layout> layouts;
    std::vector<Snippet> snippets;
    for (const auto& entry : std::filesystem::directory_iterator(*test::corpus_dir() / "isa/layouts" / folder)) {
      if (entry.path().stem().string().ends_with("iu4")) continue;  // No 4-bit type is emulated.
      layouts.push_back(read_layout(entry.path()));
      snippets.push_back(snippet_for(layouts.back()));
      snippets.back().body = replaced(snippets.back().body, "VCC", is_cdna_target(target) ? "vcc" : "vcc_lo");
    }
    ASSERT_GE(layouts.size(), 5U);
    const Module module(target, snippets);
    std::mt19937 random(3);
    for (size_t index = 0; index < layouts.size(); ++index) {
      for (int round = 0; round < 40 && !HasFatalFailure(); ++round)
        check_once(module, index, layouts[index], target, random);
    }
  }
}

}  // namespace
}  // namespace gemmsmith::emu::testing
