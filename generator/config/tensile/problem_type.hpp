#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "generator/config/config_builder.hpp"
#include "generator/config/yaml.hpp"

namespace gemmsmith::config::tensile {

/// Positions in arrays that hold something for each tensor.
enum Tensor : std::uint8_t { kA, kB, kC, kD };

/// Tensile's `ProblemType`: a contraction over numbered indices, of which a GEMM is one case.
struct Contraction {
  GemmTypes types;
  /// For each tensor, from the fastest-moving index to the slowest.
  std::array<std::vector<std::size_t>, 4> indices;
  std::size_t index_count = 0;
  /// For A and B, by index.
  std::array<std::map<std::size_t, std::int64_t>, 2> constant_strides;
  std::array<bool, 2> conjugate{};
  /// A GEMM's sizes may be followed by its leading dimensions.
  bool is_gemm = true;
  /// How many products one element holds along k: four for `4xi8`.
  int packing = 1;
  Batching batching = Batching::strided;
  /// Whether its kernels take a beta, and whether a config times them with one other than 0.
  bool has_beta = true, reads_c = false;
  /// The terms that TensileLite's kernels always run with once they have them.
  Epilogue epilogue;
  /// Whether TensileLite runs all of a config's sizes in one launch.
  bool is_grouped = false;
  Location location;
};

/// People write configs, so a misspelt key is an error there. A logic file also has keys that Tensile derived.
enum class Source : std::uint8_t { config, logic };

/// Refuses by name whatever would change the result and has no counterpart here.
/// `written_for` is the architecture that a logic file names.
Contraction read_problem_type(const yaml::Node& node, Source source, const Target& target, ConfigBuilder& notes,
                              std::string_view written_for = {});

/// Whether a switch, or a list of things to do, asks for anything.
bool is_switched_on(const yaml::Node& node);

}  // namespace gemmsmith::config::tensile
