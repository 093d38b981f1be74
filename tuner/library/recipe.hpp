#pragma once

#include <string>
#include <vector>

#include "generator/config/config.hpp"
#include "generator/library_builder.hpp"

namespace gemmsmith {

/// Throws, with the group's place, unless the back end has kernels for its types.
void check_types(const Backend& backend, const ProblemGroup& group);

/// The kernels of a group's search.
struct PlannedSearch {
  std::vector<Kernel> kernels;  // distinct
  std::vector<RejectedKernel> rejected;
};

/// Empty for a group without a search. Throws, with the group's place and the reasons, if no request can be met.
PlannedSearch plan_search(const Backend& backend, const ProblemGroup& group);

/// What a library will hold, before anything is assembled.
struct Recipe {
  /// It has no code objects until it is built.
  Table table;
  std::vector<RejectedKernel> rejected;
};

/// Adds a group's known winners as tuned entries, with their kernels.
void add_winners(const Backend& backend, const ProblemGroup& group, Recipe& recipe);

/// Each group's search, or else the back end's proposals; its known winners; and each type's fallback.
Recipe plan_library(const Backend& backend, const Config& config);

/// Assembles a recipe. Kernels that the emitter rejects move to `rejected`, and their tuned entries go.
Recipe build_recipe(const Backend& backend, const Config& config, Recipe recipe, const BuildOptions& options);

/// One line for each of the commonest reasons.
std::string summarise(const std::vector<RejectedKernel>& rejected);

}  // namespace gemmsmith
