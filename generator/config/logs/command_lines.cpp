#include <algorithm>
#include <cctype>
#include <span>

#include "generator/config/logs/arguments.hpp"
#include "generator/config/logs/log_lines.hpp"

namespace gemmsmith::config {
namespace {

using Library = Call::Library;
using Words = std::vector<std::string_view>;

bool is_option(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

/// Where a script's line goes on with something other than the command's options.
bool ends_the_command(std::string_view word) {
  return word.find_first_of("|&;#>") == 0 || word.starts_with("2>") || word.starts_with("1>");
}

std::optional<Library> library_of(std::string_view program) {
  program = program.substr(program.find_last_of("/\\") + 1);
  if (program.ends_with(".exe")) program.remove_suffix(4);
  if (same_word(program, "rocblas-bench") || same_word(program, "hipblas-bench")) return Library::rocblas;
  if (same_word(program, "hipblaslt-bench")) return Library::hipblaslt;
  if (same_word(program, "gemmsmith-gemm") || same_word(program, "gemmsmith")) return Library::gemmsmith;
  return std::nullopt;
}

/// What rocBLAS's logger writes for one of its routines.
Words rocblas_options(std::string_view function) {
  const auto is = [&](std::string_view part) { return function.find(part) != std::string_view::npos; };
  Words options = split(
      is("_ex") ? "-f --transposeA --transposeB -m -n -k --alpha --a_type --lda --stride_a --b_type --ldb "
                  "--stride_b --beta --c_type --ldc --stride_c --d_type --ldd --stride_d --batch_count --compute_type"
                : "-f -r --transposeA --transposeB -m -n -k --alpha --lda --stride_a --ldb --stride_b "
                  "--beta --ldc --stride_c --batch_count",
      ' ');
  if (!is("strided")) std::erase_if(options, [](std::string_view option) { return option.starts_with("--stride"); });
  if (!is("batched")) std::erase(options, "--batch_count");
  return options;
}

/// The options that a library's logger writes in every line, in its order.
const Words& logged_options(const Call& call) {
  static const Words kHipblaslt = split(
      "--api_method -m -n -k --lda --ldb --ldc --ldd --stride_a --stride_b --stride_c --stride_d --alpha --beta "
      "--transA --transB --batch_count --a_type --b_type --c_type --d_type --scale_type --bias_type --compute_type",
      ' ');
  static const Words kOurs = split(
      "types trans m n k batch lda ldb ldc ldd stride_a stride_b stride_c stride_d alignment_a alignment_b "
      "alignment_c alignment_d alpha beta arch solution",
      ' ');
  // The first that is part of the routine's name counts.
  static const auto kRocblas = [] {
    std::vector<std::pair<std::string_view, Words>> routines;
    for (const std::string_view name : {"strided_batched_ex", "batched_ex", "_ex", "strided_batched", "batched", ""}) {
      routines.emplace_back(name, rocblas_options(name));
    }
    return routines;
  }();
  if (call.library != Library::rocblas) return call.library == Library::hipblaslt ? kHipblaslt : kOurs;
  const auto function = std::ranges::find(call.arguments, "-f", &Call::Argument::name);
  const std::string_view name = function == call.arguments.end() ? "" : function->value;
  return std::ranges::find_if(kRocblas,
                              [&](const auto& routine) { return name.find(routine.first) != std::string_view::npos; })
      ->second;
}

/// A line that follows its logger's order and then stops was cut short. People leave out and reorder options instead.
void judge_form(Call& call) {
  const Words& logged = logged_options(call);
  call.logger = logged.front();
  std::size_t matched = 0;
  for (const Call::Argument& argument : call.arguments) {
    if (matched < logged.size() && argument.name == logged[matched]) {
      ++matched;
    } else if (std::ranges::count(logged, argument.name) > 0 || (matched == 0 && argument.name != "--api")) {
      return;
    }
  }
  if (matched == logged.size()) {
    call.form = Call::Form::whole;
    return;
  }
  const std::string_view last = matched == 0 ? "" : logged[matched - 1];
  // rocBLAS logs the types of a gemm_ex after its sizes, and no one would type that routine without them.
  const bool lacks_types = call.library == Library::rocblas && logged[1] != "-r" && !Arguments(call).find("types");
  const bool ends_after_sizes = last == "-k" || last == "k" || last == "batch";
  if (ends_after_sizes && !lacks_types) {
    call.form = Call::Form::short_form;
  } else if (call.arguments.back().name == last || last == "-k" || matched > logged.size() / 2) {
    call.damage = kCutShort;
  }
}

}  // namespace

std::optional<Call> parse_command(std::string_view line) {
  const Words words = words_between(line, " \t\"'");
  const auto program = std::ranges::find_if(words, [](std::string_view word) { return library_of(word).has_value(); });
  if (program == words.end()) return std::nullopt;
  Call call{.library = *library_of(*program), .is_command = true};
  call.arguments.reserve(words.size());
  const auto end = std::find_if(program + 1, words.end(), ends_the_command);
  auto word = program + 1;
  for (; word != end; ++word) {
    if (const std::size_t equals = word->find('='); equals != std::string_view::npos) {
      call.arguments.push_back({word->substr(0, equals), word->substr(equals + 1)});
    } else if (is_option(*word)) {
      const std::string_view name = *word;
      call.arguments.push_back({name, word + 1 == end || is_option(word[1]) ? "" : *++word});
    } else if (!call.arguments.empty()) {
      break;
    }
  }
  if (call.arguments.empty()) return std::nullopt;

  judge_form(call);
  const std::string_view rest(program->end(), line.end());
  const auto& [last_name, last_value] = call.arguments.back();
  // Processes that share a log write into each other's lines.
  const bool has_second_call =
      rest.find("-bench -") != std::string_view::npos || rest.find("gemmsmith-gemm ") != std::string_view::npos;
  if (has_second_call || (word != end && call.form != Call::Form::whole)) {
    call.damage = kMixedUp;
  } else if (last_value.empty() && !is_known_option(last_name) && starts_an_option(last_name)) {
    call.damage = kCutShort;
  }
  return call;
}

}  // namespace gemmsmith::config
