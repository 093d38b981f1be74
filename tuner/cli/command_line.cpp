// The only file that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <span>

#include "logic/base/error.hpp"
#include "tuner/cli/command.hpp"

namespace gemmsmith {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitBadInput = 2;

int exit_status(ErrorKind kind) {
  return kind == ErrorKind::device || kind == ErrorKind::wrong_result ? kExitFailure : kExitBadInput;
}

/// CLI11 would read `010` as octal, and would clamp a number that overflows.
template <class Integer>
Integer parse_whole_number(const std::string& option, const std::string& text) {
  Integer value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status == std::errc::result_out_of_range) throw Error(ErrorKind::bad_input, "{} {} is too large", option, text);
  if (status != std::errc{} || end != text.data() + text.size()) {
    throw Error(ErrorKind::bad_input, "{} takes a whole number, not '{}'", option, text);
  }
  return value;
}

/// Stores one word of the command line in an option's variable.
struct StoreWord {
  const std::string& option;
  const std::string& word;

  void operator()(bool* flag) const { *flag = true; }
  void operator()(int* number) const { *number = parse_whole_number<int>(option, word); }
  void operator()(std::int64_t* number) const { *number = parse_whole_number<std::int64_t>(option, word); }
  void operator()(std::optional<std::int64_t>* number) const { (*this)(&number->emplace()); }
  void operator()(std::string* text) const { *text = word; }
  void operator()(std::filesystem::path* path) const {
    if (word.empty()) throw Error(ErrorKind::bad_input, "{} is an empty path", option);
    *path = word;
  }
  void operator()(std::vector<std::filesystem::path>* paths) const { (*this)(&paths->emplace_back()); }
};

void add_option(CLI::App& app, const Option& option) {
  const std::size_t space = option.syntax.find(' ');
  const std::string names = option.syntax.substr(0, space);
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag_callback(names, [flag] { **flag = true; }, option.help);
    return;
  }
  const auto store = [&option, names](const CLI::results_t& words) {
    for (const std::string& word : words) std::visit(StoreWord{names, word}, option.target);
    return true;
  };
  CLI::Option* added = app.add_option(names, CLI::callback_t(store), option.help);
  if (space != std::string::npos) added->type_name(option.syntax.substr(space + 1));
  if (std::holds_alternative<std::vector<std::filesystem::path>*>(option.target)) {
    added->expected(1, -1)->allow_extra_args();
  }
  added->required(option.presence == Presence::required);
}

/// For a file that was taken for an option.
std::string dash_hint(std::span<const char* const> arguments) {
  for (const std::string_view word : arguments) {
    std::error_code ignored;
    if (word.starts_with('-') && std::filesystem::exists(word, ignored)) {
      return fmt::format("; write ./{} for the file of that name", word);
    }
  }
  return {};
}

/// Takes another program's words off the end, before CLI11 can split those in brackets. Gives the number left.
int take_program(const std::vector<Command>& commands, std::span<const char* const> arguments) {
  const auto chosen = std::ranges::find(commands, arguments.size() > 1 ? arguments[1] : "", &Command::name);
  const auto dashes = std::ranges::find(arguments, std::string_view("--"));
  if (chosen == commands.end() || chosen->program == nullptr || dashes == arguments.end()) {
    return static_cast<int>(arguments.size());
  }
  chosen->program->assign(dashes + 1, arguments.end());
  return static_cast<int>(dashes - arguments.begin());
}

void parse_and_run(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Generates, tunes, selects and runs GEMM kernels.", "gemmsmith");
  app.set_version_flag("--version", "gemmsmith " GEMMSMITH_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Each subcommand has its own --help.\nExit status: 0; 1 for a wrong result or a device failure; 2 for bad "
      "input.");
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer("Example:\n  " + command.example);
    for (const Option& option : command.options) add_option(*subcommand, option);
  }
  try {
    app.parse(take_program(commands, {argv, argv + argc}), argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw Error(ErrorKind::bad_input, "{}{} (see gemmsmith {}--help)", error.what(), dash_hint({argv, argv + argc}),
                chosen.empty() ? "" : chosen.front()->get_name() + ' ');
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  throw Error(ErrorKind::bad_input, "a subcommand is required\n\n{}", app.help());
}

int fail(int status, const char* message) {
  std::fprintf(stderr, "gemmsmith: %s\n", message);
  return status;
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) {
  try {
    parse_and_run(commands, argc, argv);
    return std::fflush(stdout) == 0 ? 0 : fail(kExitBadInput, "cannot write to standard output");
  } catch (const Error& error) {
    return fail(exit_status(error.kind()), error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kExitBadInput, fmt::format("{}: {}", error.path1().string(), error.code().message()).c_str());
  } catch (const std::bad_alloc&) {
    return fail(kExitFailure, "out of memory");
  } catch (const std::exception& error) {
    return fail(kExitFailure, error.what());
  }
}

}  // namespace gemmsmith
