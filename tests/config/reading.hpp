#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "generator/config/formats.hpp"
#include "generator/config/problem_fields.hpp"

namespace gemmsmith::test {

using Lines = std::vector<std::string>;

/// Reads text as the file `in`, for gfx942.
inline Config read(const std::string& text, std::span<const GemmTypes> all_types = {}) {
  std::istringstream input(text);
  config::TextReader reader(input, "in", text.size());
  return config::read_any_format(reader, {hardware_for("gfx942"), all_types});
}

inline std::string error_of(const std::string& text) {
  try {
    read(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// Such as `f16 TN m: 1, n: 2, k: 3, calls: 2`.
inline std::string describe(const WeightedProblem& weighted) {
  return fmt::format("{} {} {}", to_string(weighted.problem.type.types), config::transposes_text(weighted.problem),
                     config::fields_text(weighted));
}

inline Lines problems_of(const Config& config) {
  Lines lines;
  for (const ProblemGroup& group : config.groups) {
    for (const WeightedProblem& weighted : group.problems) lines.push_back(describe(weighted));
  }
  return lines;
}

/// Such as `64x64x16 2x2`.
inline std::string describe(const KernelRequest& request) {
  const Tile tile = request.tile.value_or(Tile{});
  const Grid waves = request.waves.value_or(Grid{0, 0});
  return fmt::format("{}x{}x{} {}x{}", tile.m, tile.n, tile.k, waves.m, waves.n);
}

inline Lines requests_of(const ProblemGroup& group) {
  Lines lines;
  for (const KernelRequest& request : group.requests) lines.push_back(describe(request));
  return lines;
}

}  // namespace gemmsmith::test
