#include "tuner/library/recipe.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "logic/base/error.hpp"
#include "logic/library/selection.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

std::string describe(const KernelRequest& request) {
  std::string text = to_string(request.type);
  if (request.tile) text += fmt::format(" tile {}x{}", request.tile->m, request.tile->n);
  if (request.tile && request.tile->k != 0) text += fmt::format("x{}", request.tile->k);
  if (request.waves) text += fmt::format(" waves {}x{}", request.waves->m, request.waves->n);
  if (request.stages) text += fmt::format(" stages {}", *request.stages);
  if (request.cluster) text += fmt::format(" cluster {}x{}", request.cluster->m, request.cluster->n);
  return text;
}

Planned<Kernel> plan_request(const Backend& backend, const ProblemGroup& group, const KernelRequest& request,
                             Omissions& omissions) {
  Planned<Kernel> kernel = backend.plan(request);
  if (kernel || !group.nearest) return kernel;
  omissions.replaced.push_back({describe(request), kernel.error()});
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

/// The winner's options where our kernel can follow them, else the cost model's.
LaunchOptions usable_options(const Backend& backend, const Kernel& kernel, const KnownWinner& winner) {
  const LaunchPlanner& planner = launch_planner(backend.hardware());
  if (planner.allows({&kernel, winner.options}, winner.problem)) return winner.options;
  return planner.best_options(kernel, winner.problem, backend.hardware(), kAnyWorkspace).options;
}

}  // namespace

void check_types(const Backend& backend, const ProblemGroup& group) {
  try {
    check_supported(backend, group.type.types);
  } catch (const Error& error) {
    throw Error(error.kind(), "{}: {}", group.location, error.what());
  }
}

std::vector<Kernel> plan_search(const Backend& backend, const ProblemGroup& group, Omissions& omissions) {
  check_types(backend, group);
  std::vector<Kernel> kernels;
  std::vector<RejectedKernel> rejected;
  for (const KernelRequest& request : group.requests) {
    if (Planned<Kernel> kernel = plan_request(backend, group, request, omissions)) {
      kernels.push_back(std::move(*kernel));
    } else {
      rejected.push_back({describe(request), kernel.error()});
    }
  }
  if (kernels.empty() && !rejected.empty()) refuse_search(backend, group, rejected);
  std::ranges::move(rejected, std::back_inserter(omissions.rejected));
  remove_repeats(kernels);
  return kernels;
}

void add_winners(const Backend& backend, const ProblemGroup& group, Recipe& recipe) {
  // Thousands of winners share a few hundred requests.
  std::map<KernelRequest, Planned<Kernel>> plans;
  const auto planned = [&](const KernelRequest& request) -> const Planned<Kernel>& {
    if (const auto found = plans.find(request); found != plans.end()) return found->second;
    return plans.emplace(request, plan_request(backend, group, request, recipe.omissions)).first->second;
  };
  std::set<const Kernel*> used;
  for (const KnownWinner& winner : group.winners) {
    KernelRequest request = winner.request;
    if (planned(request) && !accepts(*planned(request), winner.problem) && !request.aligned) request.aligned = false;
    const Planned<Kernel>& kernel = planned(request);
    const std::string reason = kernel ? mismatch_reason(*kernel, winner.problem) : kernel.error();
    if (!reason.empty()) {
      recipe.omissions.rejected.push_back({"the winner of " + to_string(winner.problem), {reason}});
      continue;
    }
    if (used.insert(&*kernel).second) recipe.table.kernels.push_back(*kernel);
    recipe.table.tuned.push_back({winner.problem, kernel->name, usable_options(backend, *kernel, winner), winner.origin,
                                  winner.device, winner.seconds, winner.untuned_seconds, winner.calls});
  }
}

Recipe plan_library(const Backend& backend, const Config& config) {
  Recipe recipe{{.arch = std::string(backend.hardware().arch)}};
  std::vector<Kernel>& kernels = recipe.table.kernels;
  std::set<ProblemType> searched;
  for (const ProblemGroup& group : config.groups) {
    if (!group.requests.empty()) searched.insert(group.type);
  }
  for (const ProblemGroup& group : config.groups) {
    std::vector<Kernel> search = plan_search(backend, group, recipe.omissions);
    const bool only_adds_winners = group.problems.empty() && !group.winners.empty() && searched.contains(group.type);
    if (group.requests.empty() && !only_adds_winners) search = backend.propose(group.type, Breadth::library);
    kernels.insert(kernels.end(), search.begin(), search.end());
    add_winners(backend, group, recipe);
    kernels.push_back(backend.fallback(group.type));
  }
  remove_repeats(kernels);
  std::ranges::stable_sort(kernels, {}, &Kernel::type);
  return recipe;
}

Recipe build_recipe(const Backend& backend, const Config& config, Recipe recipe, const BuildOptions& options) {
  BuiltLibrary built = build_library(backend, recipe.table.kernels, options);
  const std::set<std::string_view> names = kernel_names(built.table);
  const auto was_built = [&](const Kernel& kernel) { return names.contains(kernel.name); };
  for (const ProblemGroup& group : config.groups) {
    if (built.rejected.empty()) break;
    Omissions already_noted;
    const std::vector<Kernel> searched = plan_search(backend, group, already_noted);
    const bool is_lost = !searched.empty() && !group.nearest && std::ranges::none_of(searched, was_built);
    if (is_lost || !was_built(backend.fallback(group.type))) refuse_search(backend, group, built.rejected);
  }
  std::erase_if(recipe.table.tuned, [&](const TunedEntry& entry) { return !names.contains(entry.kernel); });
  built.table.tuned = std::move(recipe.table.tuned);
  std::ranges::move(built.rejected, std::back_inserter(recipe.omissions.rejected));
  return {std::move(built.table), std::move(recipe.omissions)};
}

std::vector<std::string> notes_on(const Omissions& omissions) {
  std::vector<std::string> notes;
  if (!omissions.rejected.empty()) notes.push_back("Left out:\n" + summarise(omissions.rejected));
  if (!omissions.replaced.empty()) {
    notes.push_back("The nearest kernel stands in for:\n" + summarise(omissions.replaced));
  }
  return notes;
}

}  // namespace gemmsmith
