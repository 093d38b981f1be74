#pragma once

#include "generator/config/tensile/problem_type.hpp"

namespace gemmsmith::config::tensile {

/// The value of an `Exact`: a list of sizes in index order, or a map with strides.
WeightedProblem read_exact(const yaml::Node& node, const Contraction& contraction);
/// The list under `ProblemSizes`.
std::vector<WeightedProblem> read_sizes(const yaml::Node& list, const Contraction& contraction, Allowance& allowance);
/// What Tensile measures when a config names no sizes.
std::vector<WeightedProblem> default_sizes(const Contraction& contraction);

}  // namespace gemmsmith::config::tensile
