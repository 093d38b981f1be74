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

  Library library = Library::gemmsmith;
  std::vector<Argument> arguments;
  /// How often the line says that it stands for, as after `uniq -c`.
  double repeats = 1;
};

/// What a call comes to.
struct Gemms {
  /// None for another routine; several for a grouped GEMM.
  std::vector<WeightedProblem> problems;
  bool asks_for_half_sums = false;
};

/// Throws, without a location, for a GEMM that is invalid or that we lack. Arguments that do not matter are ignored.
Gemms interpret(const Call& call, const Target& target);

/// Our name for what logs and tables call `name`; nothing if it does not matter.
std::optional<std::string_view> argument_name(std::string_view name);
/// Every name that `argument_name` takes.
std::vector<std::string_view> argument_spellings();

}  // namespace gemmsmith::config
