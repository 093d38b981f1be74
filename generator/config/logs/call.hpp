#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/config_builder.hpp"

namespace gemmsmith::config {

/// One logged call, or one row of a table. Its views last as long as the line.
struct Call {
  enum class Library : std::uint8_t { rocblas, hipblaslt, gemmsmith };
  struct Argument {
    std::string_view name, value;
  };
  /// How the line compares with those that its library's logger writes.
  enum class Form : std::uint8_t {
    other,
    whole,
    /// It stops after the sizes: typed by hand, or cut short. Whole lines of the same logger tell which.
    short_form,
  };

  Library library = Library::gemmsmith;
  std::vector<Argument> arguments;
  Form form = Form::other;
  /// Any name for what writes such lines, in static storage.
  std::string_view logger;
  /// Why the line cannot be trusted, if it cannot.
  std::string_view damage;
  /// A command's options are few and all known, so the user hears of any other.
  bool is_command = false;
};

inline constexpr std::string_view kCutShort = "it is cut short";
inline constexpr std::string_view kMixedUp = "it is mixed with other output";

/// What a call comes to.
struct Gemms {
  /// None for another routine; several for a grouped GEMM whose members are too unlike for our groups.
  std::vector<WeightedProblem> problems;
  /// What the call asks for and the problems leave out.
  std::vector<std::string> notes;
};

/// Throws, without a location, for a GEMM that is damaged or invalid, or that we lack.
Gemms interpret(const Call& call, const Target& target);

}  // namespace gemmsmith::config
