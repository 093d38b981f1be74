#include "generator/config/logs/log_lines.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace gemmsmith::config {
namespace {

using Library = Call::Library;
using Words = std::vector<std::string_view>;

Words words_between(std::string_view text, std::string_view separators) {
  std::array<bool, 256> separates{};
  for (const unsigned char separator : separators) separates[separator] = true;
  Words words;
  for (std::size_t start = 0, index = 0; index <= text.size(); ++index) {
    if (index < text.size() && !separates[static_cast<unsigned char>(text[index])]) continue;
    if (index > start) words.push_back(text.substr(start, index - start));
    start = index + 1;
  }
  return words;
}

bool is_number(std::string_view word) { return word.find_first_not_of("0123456789") == std::string_view::npos; }

bool is_option(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

std::optional<Library> library_of(std::string_view program) {
  program = program.substr(program.find_last_of("/\\") + 1);
  if (program.ends_with(".exe")) program.remove_suffix(4);
  if (same_word(program, "rocblas-bench") || same_word(program, "hipblas-bench")) return Library::rocblas;
  if (same_word(program, "hipblaslt-bench")) return Library::hipblaslt;
  if (same_word(program, "gemmsmith-gemm") || same_word(program, "gemmsmith")) return Library::gemmsmith;
  return std::nullopt;
}

/// `./rocblas-bench -f gemm -m 64 ...`, or `gemmsmith-gemm types=f16 m=64 ...`
std::optional<Call> parse_command(std::string_view line) {
  const Words words = words_between(line, " \t\"'");
  const auto program = std::ranges::find_if(words, [](std::string_view word) { return library_of(word).has_value(); });
  if (program == words.end()) return std::nullopt;
  Call call{*library_of(*program)};
  call.arguments.reserve(words.size());
  constexpr std::size_t kLongestCount = 9;  // a longer number is a time
  if (program == words.begin() + 1 && is_number(words[0]) && words[0].size() <= kLongestCount) {
    call.repeats = parse_amount("the count", words[0]);
  }
  for (auto word = program + 1; word != words.end(); ++word) {
    if (const std::size_t equals = word->find('='); equals != std::string_view::npos) {
      call.arguments.push_back({word->substr(0, equals), word->substr(equals + 1)});
    } else if (is_option(*word)) {
      call.arguments.push_back({*word, word + 1 == words.end() || is_option(word[1]) ? "" : word[1]});
    }
  }
  if (call.arguments.empty()) return std::nullopt;
  return call;
}

/// `- { rocblas_function: "rocblas_sgemm", M: 64, ... }`. These are read by line, as other output comes between them.
std::optional<Call> parse_profile_row(std::string_view line) {
  const std::size_t open = line.find('{'), close = line.rfind('}');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  Call call;
  for (const std::string_view pair : split(line.substr(open + 1, close - open - 1), ',')) {
    const Words parts = words_between(pair, ": \t\"'");
    if (parts.empty()) continue;
    call.arguments.push_back({parts[0], parts.size() > 1 ? parts[1] : "none"});
    if (same_word(parts[0], "rocblas_function")) call.library = Library::rocblas;
    if (same_word(parts[0], "function")) call.library = Library::hipblaslt;
  }
  if (call.library == Library::gemmsmith) return std::nullopt;
  return call;
}

/// The types in an operator's name. Those of 8 bits have a `_` of their own, as in `Float8_e4m3fnuz`.
Words tunable_types(std::span<const std::string_view> words) {
  Words types;
  for (const std::string_view word : words) {
    if (!types.empty() && same_word(types.back(), "Float8")) {
      types.back() = {types.back().begin(), word.end()};
    } else if (same_word(word, "c10::complex<float>") || same_word(word, "c10::complex<double>")) {
      types.emplace_back(same_word(word, "c10::complex<float>") ? "c32" : "c64");
    } else {
      types.push_back(word);
    }
  }
  return types;
}

/// `GemmTunableOp_Half_TN,tn_M_N_K[_B_batch][_ld_lda_ldb_ldc][_rw_R_bias_TYPE],...`
std::optional<Call> parse_tunable_op(std::string_view line) {
  constexpr std::string_view kOperators[] = {"GemmTunableOp", "GemmStridedBatchedTunableOp", "GemmAndBiasTunableOp",
                                             "ScaledGemmTunableOp"};
  const Words cells = words_between(line, ",;| \t\"");
  const auto cell = std::ranges::find_if(
      cells, [](std::string_view text) { return folded(text.substr(0, text.find('_'))).ends_with("tunableop"); });
  if (cells.end() - cell < 2 || cell[1].find('_') == std::string_view::npos) return std::nullopt;
  const Words name = split(cell[0], '_'), parameters = split(cell[1], '_');
  if (!find_word(name[0], kOperators) || name.size() < 3) return Call{.arguments = {{"function", name[0]}}};

  Call call;
  const Words types = tunable_types(std::span(name).subspan(1, name.size() - 2));
  const auto add = [&](std::initializer_list<std::string_view> names, const Words& values, std::size_t first) {
    for (const std::string_view key : names)
      call.arguments.push_back({key, first < values.size() ? values[first++] : ""});
  };
  if (types.size() == 1) {
    add({"types"}, types, 0);
  } else {
    add({"a_type", "b_type", "d_type"}, types, 0);
  }
  add({"trans", "m", "n", "k"}, parameters, 0);
  if (same_word(name[0], "GemmAndBiasTunableOp")) call.arguments.push_back({"bias", "output_type"});
  std::string_view scale = same_word(name[0], "ScaledGemmTunableOp") ? "tensor" : "none";
  for (std::size_t index = 4; index < parameters.size(); ++index) {
    const std::string_view word = parameters[index], next = index + 1 < parameters.size() ? parameters[index + 1] : "";
    if (same_word(word, "B")) add({"batch"}, parameters, index + 1);
    if (same_word(word, "ld")) add({"lda", "ldb", "ldc"}, parameters, index + 1);
    if (same_word(word, "rw") && next == "1") scale = "vector";
    if (same_word(word, "bias") && !same_word(next, "None")) {
      call.arguments.push_back({"bias", same_word(next, types.back()) ? "output_type" : "f32"});
    }
  }
  call.arguments.insert(call.arguments.end(), {{"scale_a", scale}, {"scale_b", scale}});
  return call;
}

}  // namespace

std::optional<Call> parse_log_line(std::string_view line) {
  if (trimmed(line).starts_with('#')) return std::nullopt;
  if (std::optional<Call> call = parse_command(line)) return call;
  if (std::optional<Call> call = parse_profile_row(line)) return call;
  return parse_tunable_op(line);
}

}  // namespace gemmsmith::config
