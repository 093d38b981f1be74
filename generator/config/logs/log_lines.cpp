#include "generator/config/logs/log_lines.hpp"

#include <algorithm>
#include <array>

namespace gemmsmith::config {
namespace {

using Library = Call::Library;
using Words = std::vector<std::string_view>;

/// The pairs of `{ key: value, ... }`, from its brace on. These are read by line, as other output comes between them.
Call read_braces(std::string_view text) {
  const std::size_t close = text.find('}');
  Call call;
  if (close == std::string_view::npos) call.damage = kCutShort;
  text = text.substr(1, close - 1);
  if (text.find('{') != std::string_view::npos) call.damage = kMixedUp;
  while (!text.empty()) {
    // A complex scalar has a comma within its parentheses.
    std::size_t end = text.find_first_of(",(");
    if (end != std::string_view::npos && text[end] == '(') end = text.find(',', text.find(')', end));
    const std::string_view pair = text.substr(0, end);
    text.remove_prefix(std::min(text.size(), pair.size() + 1));
    const Words parts = words_between(pair, ": \t\"'");
    if (parts.empty()) continue;
    call.arguments.push_back(
        {parts[0], parts.size() > 1 ? std::string_view(parts[1].begin(), parts.back().end()) : "none"});
  }
  return call;
}

std::optional<std::string_view> value_of(const Call& call, std::string_view name) {
  const auto found =
      std::ranges::find_if(call.arguments, [&](const Call::Argument& each) { return same_word(each.name, name); });
  return found == call.arguments.end() ? std::nullopt : std::optional(found->value);
}

/// rocBLAS prints a problem that it has no kernel for with pointers, and with a stride for each dimension.
void rename_rocblas_problem(Call& call) {
  constexpr std::string_view kColumnStrides[] = {"col_stride_a", "col_stride_b", "col_stride_c", "col_stride_d"};
  constexpr std::string_view kLeadingDimensions[] = {"lda", "ldb", "ldc", "ldd"};
  call.library = Library::rocblas;
  std::erase_if(call.arguments, [](const Call::Argument& argument) { return argument.name == "b"; });
  for (Call::Argument& argument : call.arguments) {
    if (const auto matrix = find_word(argument.name, kColumnStrides)) argument.name = kLeadingDimensions[*matrix];
    if (argument.name == "strided_batch" && argument.value == "false") argument = {"batching", "pointer_array"};
  }
}

/// PyTorch's signatures look like hipBLASLt's profile, but show a bias only by naming its type beside an activation or
/// scales.
bool is_pytorch_signature_with_bias(const Call& call) {
  return !value_of(call, "bias_vector") && value_of(call, "bias_type") &&
         (value_of(call, "activation") || value_of(call, "scaleA") == "f32_r");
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

/// With PYTORCH_TUNABLEOP_BLAS_LOG, a signature follows that has what the operator's name and parameters leave out.
void add_blas_signature(std::string_view line, Call& call) {
  constexpr std::string_view kOnlyThere[] = {"beta", "activation", "stride_a", "stride_b", "stride_c"};
  const std::size_t open = line.find('{');
  if (open == std::string_view::npos) return;
  const Call signature = read_braces(line.substr(open));
  if (!signature.damage.empty()) call.damage = signature.damage;
  std::ranges::copy_if(signature.arguments, std::back_inserter(call.arguments), [&](const Call::Argument& argument) {
    return find_word(argument.name, kOnlyThere).has_value();
  });
}

}  // namespace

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

std::optional<Call> parse_profile_row(std::string_view line) {
  const std::size_t open = line.find('{');
  if (open == std::string_view::npos) return std::nullopt;
  Call call = read_braces(line.substr(open));
  if (value_of(call, "rocblas_function")) {
    call.library = Library::rocblas;
  } else if (value_of(call, "function")) {
    call.library = Library::hipblaslt;
    if (is_pytorch_signature_with_bias(call)) call.arguments.push_back({"bias_vector", "true"});
  } else if (value_of(call, "col_stride_a")) {
    rename_rocblas_problem(call);
  } else {
    return std::nullopt;
  }
  return call;
}

// The parameters are `tn_M_N_K[_B_batch][_ld_lda_ldb_ldc][_rw_R_bias_TYPE]`.
std::optional<Call> parse_tunable_op(std::string_view line) {
  constexpr std::string_view kOperators[] = {"GemmTunableOp", "GemmStridedBatchedTunableOp", "GemmAndBiasTunableOp",
                                             "ScaledGemmTunableOp"};
  const Words cells = words_between(line, ",;| \t\"");
  const auto cell = std::ranges::find_if(
      cells, [](std::string_view text) { return folded(text.substr(0, text.find('_'))).ends_with("tunableop"); });
  if (cells.end() - cell < 2 || cell[1].find('_') == std::string_view::npos) return std::nullopt;
  const Words name = split(cell[0], '_'), parameters = split(cell[1], '_');
  if (!find_word(name[0], kOperators) || name.size() < 3) return Call{.arguments = {{"function", name[0]}}};

  const bool has_solution =
      cells.end() - cell > 2 &&
      std::string_view(cell[1].end(), cell[2].begin()).find_first_not_of(' ') != std::string_view::npos;
  Call call{.form = has_solution ? Call::Form::whole : Call::Form::short_form,
            .logger = kOperators[*find_word(name[0], kOperators)]};
  if (has_solution && cell[2].find("TunableOp") != std::string_view::npos) call.damage = kMixedUp;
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
    if (same_word(word, "ld")) call.form = Call::Form::whole;
    if (same_word(word, "rw") && next == "1") scale = "vector";
    if (same_word(word, "bias") && !same_word(next, "None")) {
      call.arguments.push_back({"bias", same_word(next, types.back()) ? "output_type" : "f32"});
    }
  }
  call.arguments.insert(call.arguments.end(), {{"scale_a", scale}, {"scale_b", scale}});
  add_blas_signature(line, call);
  return call;
}

std::optional<Call> parse_log_line(std::string_view line) {
  if (trimmed(line).starts_with('#')) return std::nullopt;
  for (const auto parse : {parse_command, parse_lt_trace, parse_tunable_op, parse_profile_row, parse_rocblas_trace}) {
    if (std::optional<Call> call = parse(line)) return call;
  }
  return std::nullopt;
}

}  // namespace gemmsmith::config
