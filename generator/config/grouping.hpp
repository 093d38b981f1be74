#pragma once

#include <optional>
#include <span>

#include "generator/config/config.hpp"

namespace gemmsmith::config {

/// GEMMs that another library runs in one launch, as one of our grouped problems: that is, if they differ only in n or
/// only in k, and their types and terms go with groups.
std::optional<WeightedProblem> as_one_grouped_problem(std::span<const WeightedProblem> members);

}  // namespace gemmsmith::config
