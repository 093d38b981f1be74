#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace gemmsmith {

enum class Presence : std::uint8_t { optional, required };

/// One flag, option or positional argument, and the variable that receives it.
struct Option {
  using Target = std::variant<bool*, int*, std::int64_t*, std::optional<std::int64_t>*, std::string*,
                              std::filesystem::path*, std::vector<std::filesystem::path>*>;

  /// `-o,--output DIR` for an option, `--json` for a flag, `CONFIG` for a positional argument.
  std::string syntax;
  Target target;
  std::string help;
  Presence presence = Presence::optional;
};

/// A subcommand. Its options point into a value that `run` owns, and `run` fails by throwing.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  std::function<void()> run;
  /// If set, it receives the words after `--`, exactly as they were given.
  std::vector<std::string>* program = nullptr;
};

/// Parses the arguments and runs the chosen command. Returns the exit status, having printed any error.
int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace gemmsmith
