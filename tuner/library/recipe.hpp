#pragma once

#include <string>
#include <vector>

#include "generator/config/config.hpp"
#include "generator/library_builder.hpp"
#include "tuner/library/own_kernels.hpp"

namespace gemmsmith {

/// Throws, with the group's place, unless the back end has kernels for its types.
void check_types(const Backend& backend, const ProblemGroup& group);

/// What a config asks for and does not get, each with the reason.
struct Omissions {
  std::vector<RejectedKernel> rejected;
  /// The nearest kernel stands in for each.
  std::vector<RejectedKernel> replaced;
  /// Imported winners, by their problem, in whose place the cost model chose.
  std::vector<RejectedKernel> overruled;
};

/// For the user to read: nothing, or the commonest reasons of each kind.
std::vector<std::string> notes_on(const Omissions& omissions);

/// What a library will hold, before anything is assembled.
struct Recipe {
  /// It has no code objects until it is built.
  Table table;
  Omissions omissions;
  OwnKernels own_kernels;
};

/// The distinct kernels of a group's search; none for a group without one. Throws, with the group's place and the
/// reasons, if no request can be met.
std::vector<Kernel> plan_search(const Backend& backend, const ProblemGroup& group, Recipe& recipe);

/// The type's fallback, and the one for block scales if the group has those.
std::vector<Kernel> fallbacks_of(const Backend& backend, const ProblemGroup& group);

/// Adds a group's known winners as tuned entries, with their kernels.
void add_winners(const Backend& backend, const ProblemGroup& group, Recipe& recipe);

/// Each group's search, or else the back end's proposals; its known winners; and each type's fallback.
Recipe plan_library(const Backend& backend, const Config& config, OwnKernels own_kernels = {});

/// Assembles a recipe. Kernels that the emitter rejects move to the omissions, and their tuned entries go.
Recipe build_recipe(const Backend& backend, const Config& config, Recipe recipe, const BuildOptions& options);

}  // namespace gemmsmith
