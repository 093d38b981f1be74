#include "tuner/library/recipe.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "generator/config/choice_fields.hpp"
#include "generator/library_kernels.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/settings.hpp"
#include "logic/library/selection.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

std::string describe(const KernelRequest& request) {
  std::string text = to_string(request.type);
  for (const config::ChoiceField& field : config::choice_fields()) {
    if (const std::string value = field.write({request}); !value.empty())
      text += fmt::format(" {} {}", field.name, value);
  }
  return request.features.empty() ? text : fmt::format("{} with {}", text, to_string(request.features));
}

/// A config names no features: its kernels get those that its problems need.
Features beyond_general(const Problem& problem) {
  return features_needed(problem) - general_features(problem.type.types.compute());
}

Planned<Kernel> own_kernel(const KernelRequest& request, const OwnKernels& own_kernels) {
  const Planned<Table>& library = own_kernels.at(request.assembly);
  if (!library) return Rejection{library.error()};
  const Kernel& kernel = library->kernels.front();
  if (kernel.type != request.type) return Rejection{"it is a kernel for " + to_string(kernel.type)};
  return kernel;
}

Planned<Kernel> plan_request(const Backend& backend, const ProblemGroup& group, const KernelRequest& request,
                             Recipe& recipe) {
  if (request.fallback) return backend.fallback_for(request.type, request.features);
  if (!request.assembly.empty()) return own_kernel(request, recipe.own_kernels);
  Planned<Kernel> kernel = backend.plan(request);
  if (kernel || !group.nearest) return kernel;
  recipe.omissions.replaced.push_back({describe(request), kernel.error()});
  return nearest_kernel(backend, request);
}

/// One line for each of the commonest reasons.
std::string summarise(const std::vector<RejectedKernel>& rejected) {
  constexpr std::size_t kMostLines = 6;
  std::map<std::string_view, std::set<std::string_view>> by_reason;
  for (const RejectedKernel& kernel : rejected) by_reason[kernel.reason].insert(kernel.name);
  std::vector<std::pair<std::string_view, std::set<std::string_view>>> reasons(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(reasons, std::greater{}, [](const auto& reason) { return reason.second.size(); });

  std::string text;
  for (std::size_t index = 0; index < std::min(reasons.size(), kMostLines); ++index) {
    const auto& [reason, names] = reasons[index];
    const std::string others = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    text += fmt::format("{}  {}{}: {}", index == 0 ? "" : "\n", *names.begin(), others, reason);
  }
  if (reasons.size() > kMostLines)
    text += fmt::format("\n  and others, for {} more reasons", reasons.size() - kMostLines);
  return text;
}

[[noreturn]] void refuse_search(const Backend& backend, const ProblemGroup& group,
                                const std::vector<RejectedKernel>& rejected) {
  throw Error(ErrorKind::bad_input, "{}: no kernel of this search can be made for {}\n{}", group.location,
              backend.hardware().arch, summarise(rejected));
}

/// By the cost model, an imported choice may be this much slower than ours before we overrule it. The model's error on
/// AMD's recorded times is under 15% nine times in ten, so a choice that was good on hardware stays.
constexpr double kFarSlower = 1.5;

/// The winner's options where our kernel can follow them, else the cost model's.
LaunchOptions usable_options(const Backend& backend, const Kernel& kernel, const KnownWinner& winner, bool is_foreign) {
  const Hardware& hardware = backend.hardware();
  const LaunchPlanner& planner = launch_planner(hardware);
  const Estimate best = planner.best_options(kernel, winner.problem, hardware, kAnyWorkspace);
  const auto is_usable = [&](const LaunchOptions& options) {
    if (options.split_k == kOpenSplit || !planner.allows({&kernel, options}, winner.problem)) return false;
    return !is_foreign ||
           planner.predict_seconds({&kernel, options}, winner.problem, hardware) <= kFarSlower * best.seconds;
  };
  LaunchOptions with_our_split = best.options;
  with_our_split.tile_group = winner.options.tile_group;
  for (const LaunchOptions& options : {winner.options, with_our_split}) {
    if (is_usable(options)) return options;
  }
  return best.options;
}

/// What a problem would get with no entry.
class Untuned {
 public:
  Untuned(const Backend& backend, const ProblemType& type)
      : table_{.kernels = library_kernels(backend, type)}, selector_(table_, backend.hardware()) {}

  /// The untuned choice, if the solution is far slower.
  std::optional<Solution> far_faster_than(const Solution& solution, const Problem& problem) const {
    const Choice choice = selector_.select_uncached(problem);
    const double seconds = selector_.planner().predict_seconds(solution, problem, selector_.hardware());
    return seconds > kFarSlower * choice.seconds ? std::optional(choice.solution) : std::nullopt;
  }

 private:
  Table table_;
  Selector selector_;
};

}  // namespace

void check_types(const Backend& backend, const ProblemGroup& group) {
  try {
    check_supported(backend, group.type.types);
  } catch (const Error& error) {
    throw Error(error.kind(), "{}: {}", group.location, error.what());
  }
}

std::vector<Kernel> plan_search(const Backend& backend, const ProblemGroup& group, Recipe& recipe) {
  check_types(backend, group);
  std::vector<Kernel> kernels;
  std::vector<RejectedKernel> rejected;
  std::set<Features> needs;
  for (const WeightedProblem& weighted : group.problems) needs.insert(beyond_general(weighted.problem));
  if (needs.empty()) needs.emplace();
  for (KernelRequest request : group.requests) {
    for (const Features features : needs) {
      request.features = features;
      if (Planned<Kernel> kernel = plan_request(backend, group, request, recipe)) {
        kernels.push_back(std::move(*kernel));
      } else {
        rejected.push_back({describe(request), kernel.error()});
      }
    }
  }
  if (kernels.empty() && !rejected.empty()) refuse_search(backend, group, rejected);
  std::ranges::move(rejected, std::back_inserter(recipe.omissions.rejected));
  remove_repeats(kernels);
  return kernels;
}

std::vector<Kernel> fallbacks_of(const Backend& backend, const ProblemGroup& group) {
  std::vector<Kernel> kernels{backend.fallback(group.type)};
  if (std::ranges::any_of(group.problems, has_block_scales, &WeightedProblem::problem) ||
      std::ranges::any_of(group.winners, has_block_scales, &KnownWinner::problem))
    kernels.push_back(backend.fallback_for(group.type, kBlockFeatures));
  return kernels;
}

void add_winners(const Backend& backend, const ProblemGroup& group, Recipe& recipe) {
  // Thousands of winners share a few hundred requests.
  std::map<KernelRequest, Planned<Kernel>> plans;
  const auto planned = [&](const KernelRequest& request) -> const Planned<Kernel>& {
    if (const auto found = plans.find(request); found != plans.end()) return found->second;
    return plans.emplace(request, plan_request(backend, group, request, recipe)).first->second;
  };
  std::set<const Kernel*> used;
  std::optional<Untuned> untuned;
  for (const KnownWinner& winner : group.winners) {
    KernelRequest request = winner.request;
    request.features = beyond_general(winner.problem);
    if (planned(request) && !accepts(*planned(request), winner.problem) && !request.aligned && !request.fallback &&
        request.assembly.empty())
      request.aligned = false;
    const Planned<Kernel>& kernel = planned(request);
    const std::string reason = kernel ? mismatch_reason(*kernel, winner.problem) : kernel.error();
    if (!reason.empty()) {
      recipe.omissions.rejected.push_back({"the winner of " + to_string(winner.problem), {reason}});
      continue;
    }
    if (winner.largest) {
      if (used.insert(&*kernel).second) recipe.table.kernels.push_back(*kernel);
      add_ranges(recipe.table, {{{winner.problem, kernel->name, {}, winner.origin, winner.device}, *winner.largest}});
      continue;
    }
    // Tensile's winner was tuned for Tensile's code. Ours of the same tile may not suit the problem at all.
    const bool is_foreign = group.nearest && winner.origin == Origin::imported;
    Solution solution{&*kernel, usable_options(backend, *kernel, winner, is_foreign)};
    Origin origin = winner.origin;
    if (is_foreign && !untuned) untuned.emplace(backend, group.type);
    if (const auto faster = is_foreign ? untuned->far_faster_than(solution, winner.problem) : std::nullopt) {
      recipe.omissions.overruled.push_back({to_string(winner.problem), "the imported choice would be far slower"});
      solution = *faster;
      origin = Origin::modelled;
    }
    if (used.insert(solution.kernel).second) recipe.table.kernels.push_back(*solution.kernel);
    recipe.table.tuned.push_back({winner.problem, solution.kernel->name, solution.options, origin, winner.device,
                                  winner.seconds, winner.untuned_seconds, winner.calls});
  }
}

Recipe plan_library(const Backend& backend, const Config& config, OwnKernels own_kernels) {
  Recipe recipe{.table = {.arch = std::string(backend.hardware().arch)}, .own_kernels = std::move(own_kernels)};
  std::vector<Kernel>& kernels = recipe.table.kernels;
  std::set<ProblemType> searched;
  for (const ProblemGroup& group : config.groups) {
    if (!group.requests.empty()) searched.insert(group.type);
  }
  for (const ProblemGroup& group : config.groups) {
    std::vector<Kernel> search = plan_search(backend, group, recipe);
    const bool only_adds_winners = group.problems.empty() && !group.winners.empty() && searched.contains(group.type);
    if (group.requests.empty() && !only_adds_winners) search = backend.propose(group.type, Breadth::library);
    kernels.insert(kernels.end(), search.begin(), search.end());
    add_winners(backend, group, recipe);
    std::ranges::move(fallbacks_of(backend, group), std::back_inserter(kernels));
  }
  remove_repeats(kernels);
  std::ranges::stable_sort(kernels, {}, &Kernel::type);
  return recipe;
}

Recipe build_recipe(const Backend& backend, const Config& config, Recipe recipe, const BuildOptions& options) {
  std::vector<Kernel> generated = recipe.table.kernels;
  std::erase_if(generated, is_own_kernel);
  BuiltLibrary built = build_library(backend, generated, options);
  for (const auto& [file, library] : recipe.own_kernels) {
    if (library && kernel_names(recipe.table).contains(library->kernels.front().name))
      add_kernels(built.table, *library);
  }
  const std::set<std::string_view> names = kernel_names(built.table);
  const auto was_built = [&](const Kernel& kernel) { return names.contains(kernel.name); };
  for (const ProblemGroup& group : config.groups) {
    if (built.rejected.empty()) break;
    Recipe already_noted{.own_kernels = recipe.own_kernels};
    const std::vector<Kernel> searched = plan_search(backend, group, already_noted);
    const bool is_lost = !searched.empty() && !group.nearest && std::ranges::none_of(searched, was_built);
    if (is_lost || !was_built(backend.fallback(group.type))) refuse_search(backend, group, built.rejected);
  }
  std::erase_if(recipe.table.tuned, [&](const TunedEntry& entry) { return !names.contains(entry.kernel); });
  built.table.tuned = std::move(recipe.table.tuned);
  std::erase_if(recipe.table.ranges, [&](const RangeEntry& range) { return !names.contains(range.entry.kernel); });
  built.table.ranges = std::move(recipe.table.ranges);
  std::ranges::move(built.rejected, std::back_inserter(recipe.omissions.rejected));
  return {std::move(built.table), std::move(recipe.omissions)};
}

std::vector<std::string> notes_on(const Omissions& omissions) {
  std::vector<std::string> notes;
  if (!omissions.rejected.empty()) notes.push_back("Left out:\n" + summarise(omissions.rejected));
  if (!omissions.replaced.empty()) {
    notes.push_back("The nearest kernel stands in for:\n" + summarise(omissions.replaced));
  }
  if (!omissions.overruled.empty()) notes.push_back("The cost model chooses for:\n" + summarise(omissions.overruled));
  return notes;
}

}  // namespace gemmsmith
