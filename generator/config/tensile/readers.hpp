#pragma once

#include "generator/config/config_builder.hpp"
#include "generator/config/yaml.hpp"

/// Tensile's and TensileLite's files, as docs/tensile.md describes them.
namespace gemmsmith::config::tensile {

/// The top-level keys of a config.
inline constexpr std::string_view kConfigKeys[] = {"BenchmarkProblems", "GlobalParameters", "TestParameters",
                                                   "LibraryLogic",      "LibraryClient",    "ProblemType"};

Config read_benchmark_config(const yaml::Node& document, const Target& target);

bool is_library_logic(const yaml::Node& document);
Config read_library_logic(const yaml::Node& document, const Target& target);

}  // namespace gemmsmith::config::tensile
