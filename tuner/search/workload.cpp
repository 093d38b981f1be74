#include "tuner/search/workload.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/fallback.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/settings.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/search/term_kernels.hpp"

namespace gemmsmith {
namespace {

/// More than a program is likely to lend.
constexpr std::size_t kMostWorkspace = std::size_t{2} << 30;
constexpr std::array kUsualSplits{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256};
constexpr std::array kUsualTileGroups{2, 4, 8, 16};
/// The tile order changes little, so it is varied only for this many of the cost model's favourites.
constexpr std::size_t kFavouritesToRegroup = 8;
/// A split that is predicted this much slower than the kernel's best is no candidate.
constexpr double kHopelessSplit = 1.5;

/// The ways to launch one kernel that are worth a look.
class OptionFinder {
 public:
  OptionFinder(const Problem& problem, const Hardware& hardware)
      : problem_(problem), hardware_(hardware), planner_(launch_planner(hardware)) {}

  std::optional<Candidate> candidate(const Solution& solution) const {
    if (!planner_.allows(solution, problem_)) return std::nullopt;
    if (planner_.workspace_bytes(solution, problem_, hardware_) > kMostWorkspace) return std::nullopt;
    const double seconds = planner_.predict_seconds(solution, problem_, hardware_);
    return std::isfinite(seconds) ? std::optional(Candidate{solution, seconds}) : std::nullopt;
  }

  void add_candidates(const Kernel& kernel, const SearchSpace& space, std::vector<Candidate>& all) const {
    if (!accepts(kernel, problem_)) return;
    const Estimate best = planner_.best_options(kernel, problem_, hardware_, kMostWorkspace);
    std::vector<int> splits = space.split_k;
    if (splits.empty()) {
      splits.assign(kUsualSplits.begin(), kUsualSplits.end());
      splits.push_back(best.options.split_k);
    }
    const std::size_t before = all.size();
    for (const int split : splits) {
      for (const int group : space.tile_group.empty() ? std::vector{0} : space.tile_group) {
        LaunchOptions options = best.options;
        options.split_k = split;
        options.tile_group = group;
        const std::optional<Candidate> found = candidate({&kernel, options});
        const bool is_proposed = space.split_k.empty();
        if (found && (!is_proposed || found->predicted_seconds <= kHopelessSplit * best.seconds)) all.push_back(*found);
      }
    }
    if (all.size() > before) return;
    // No fixed split suits this k.
    if (const std::optional<Candidate> nearest = candidate({&kernel, best.options})) all.push_back(*nearest);
  }

  /// The order of the tiles matters only if they do not all run at once.
  void add_tile_orders(Solution solution, std::vector<Candidate>& all) const {
    const Kernel& kernel = *solution.kernel;
    const std::int64_t rows = ceil_div(problem_.m, kernel.tile.m);
    const std::int64_t columns = ceil_div(problem_.n, kernel.tile.n);
    if (rows == 1 || rows * columns <= hardware_.compute_units * kernel.workgroups_per_unit) return;
    for (const int group : kUsualTileGroups) {
      solution.options.tile_group = group;
      if (const std::optional<Candidate> found = candidate(solution); found && group <= columns) all.push_back(*found);
    }
  }

 private:
  const Problem& problem_;
  const Hardware& hardware_;
  const LaunchPlanner& planner_;
};

auto identity(const Candidate& candidate) {
  return std::tie(candidate.solution.kernel->name, candidate.solution.options);
}

/// By predicted time. Equal predictions go by name, so that the order is the same in every run.
void sort_distinct(std::vector<Candidate>& candidates) {
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple_cat(std::tie(candidate.predicted_seconds), identity(candidate));
  });
  const auto repeats = std::ranges::unique(candidates, {}, identity);
  candidates.erase(repeats.begin(), repeats.end());
}

/// One group's request to tune a problem. It is small, and holds the sizes, so that a huge log sorts quickly.
struct Mention {
  Mention(const Problem& mentioned, double count)
      : sizes(mentioned.m, mentioned.n), problem(&mentioned), calls(count) {}

  std::pair<std::int64_t, std::int64_t> sizes;
  const Problem* problem;
  double calls;
  const SearchSpace* space = nullptr;
};

constexpr std::size_t kMostProblemsToPrice = 4096;

/// A launch, one pass over the matrices, and arithmetic at the order of a matrix unit's rate for 16-bit inputs.
double rough_seconds(const Problem& problem, const Hardware& hardware) {
  if (problem.is_grouped()) return rough_seconds(as_equal_batch(problem), hardware);
  constexpr double kLaunchSeconds = 2e-6, kFlopsPerCycle = 2048, kElementBytes = 2;
  const auto m = static_cast<double>(problem.m), n = static_cast<double>(problem.n), k = static_cast<double>(problem.k);
  const double bytes = kElementBytes * (m * k + k * n + m * n) * static_cast<double>(problem.batch);
  return kLaunchSeconds + bytes / hardware.memory_bytes_per_second +
         problem.flops() / (kFlopsPerCycle * hardware.compute_units * hardware.clock_hz);
}

/// A stable sort that moves each assignment once, as they are large and may be many.
template <class Key>
void sort_by_falling(std::vector<Assignment>& assignments, const Key& key) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(assignments.size());
  for (const Assignment& assignment : assignments) order.emplace_back(-std::invoke(key, assignment), order.size());
  std::ranges::sort(order);
  std::vector<Assignment> sorted;
  sorted.reserve(assignments.size());
  for (const auto& [rank, index] : order) sorted.push_back(std::move(assignments[index]));
  assignments = std::move(sorted);
}

Features rare_terms_of(const Problem& problem) {
  return features_needed(problem) & (kExtendedTerms | kScaleFeatures | Features{Feature::bias_gradient});
}

std::vector<Kernel> kernels_of_type(const Table& table, const ProblemType& type) {
  std::vector<Kernel> kernels;
  std::ranges::copy_if(table.kernels, std::back_inserter(kernels),
                       [&](const Kernel& each) { return each.type == type; });
  return kernels;
}

}  // namespace

bool Assignment::is_given() const { return std::ranges::all_of(spaces, &SearchSpace::is_given); }

Workload::Workload(const Backend& backend, const DeviceInfo& device, const Config& config, const Table& shipped,
                   OwnKernels own_kernels, Shard shard)
    : hardware_(device.hardware),
      base_{.table = {std::string(device.hardware.arch)}, .own_kernels = std::move(own_kernels)} {
  for (const ProblemGroup& group : config.groups) check_types(backend, group);
  plan_base(backend, config, shipped);
  deal(plan_assignments(backend, config, !device.emulated), shard);
  untuned_.emplace(base_.table, hardware_);
  order_by_cost();
}

void Workload::order_by_cost() {
  for (Assignment& assignment : assignments_) {
    assignment.cost_seconds = assignment.calls * rough_seconds(assignment.problem, hardware_);
  }
  sort_by_falling(assignments_, &Assignment::cost_seconds);
  // Selection for each of a huge log's problems would use up a short budget, and no budget reaches the cheapest.
  const std::span costliest = std::span(assignments_).first(std::min(assignments_.size(), kMostProblemsToPrice));
  for (Assignment& assignment : costliest) {
    const double seconds = untuned_->select_uncached(assignment.problem).seconds;
    assignment.cost_seconds = assignment.calls * std::max(seconds, 1e-6);  // an imported entry may have no time
  }
  std::ranges::stable_sort(costliest, std::greater{}, &Assignment::cost_seconds);
}

void Workload::plan_base(const Backend& backend, const Config& config, const Table& shipped) {
  Table& table = base_.table;
  std::set<ProblemType> stocked;
  for (const ProblemGroup& group : config.groups) {
    std::ranges::move(fallbacks_of(backend, group), std::back_inserter(table.kernels));
    if (!group.requests.empty() || !stocked.insert(group.type).second) continue;
    std::vector<Kernel> kernels = kernels_of_type(shipped, group.type);
    if (kernels.empty()) kernels = backend.propose(group.type, Breadth::library);
    table.kernels.insert(table.kernels.end(), kernels.begin(), kernels.end());
  }
  std::ranges::copy_if(shipped.tuned, std::back_inserter(table.tuned),
                       [&](const TunedEntry& entry) { return stocked.contains(entry.problem.type); });
  for (TunedEntry& inherited : table.tuned) inherited.calls = 0;  // it is no part of this workload
  for (const ProblemGroup& group : config.groups) add_winners(backend, group, base_);
  remove_repeats(table.kernels);

  // One entry for each problem: the most trusted, and of those the config's.
  std::map<Problem, TunedEntry> entries;
  for (const TunedEntry& entry : table.tuned) {
    TunedEntry& held = entries.try_emplace(entry.problem, entry).first->second;
    if (entry.origin >= held.origin) held = entry;
  }
  table.tuned.clear();
  for (const auto& [problem, entry] : entries) table.tuned.push_back(entry);
}

std::vector<Assignment> Workload::plan_assignments(const Backend& backend, const Config& config, bool can_measure) {
  std::vector<Mention> mentions;
  for (const ProblemGroup& group : config.groups) {
    std::vector<Kernel> kernels = plan_search(backend, group, base_);
    const std::size_t first = mentions.size();
    for (const auto& [problem, calls] : group.problems) mentions.emplace_back(problem, calls);
    // A model has nothing to add to what hardware has found, but hardware can check it.
    for (const KnownWinner& winner : group.winners) {
      if (!winner.largest && (can_measure || winner.origin == Origin::modelled))
        mentions.emplace_back(winner.problem, winner.calls);
    }
    if (mentions.size() == first) continue;
    if (group.requests.empty()) {
      kernels = backend.propose(group.type, Breadth::search);
      std::ranges::move(kernels_of_type(base_.table, group.type), std::back_inserter(kernels));
      std::set<Features> needs;
      for (const Mention& mention : std::span(mentions).subspan(first)) needs.insert(rare_terms_of(*mention.problem));
      kernels = with_terms(backend, kernels, needs);
      remove_repeats(kernels);
    }
    spaces_.push_back({std::move(kernels), group.split_k, group.tile_group, !group.requests.empty()});
    for (Mention& mention : std::span(mentions).subspan(first)) mention.space = &spaces_.back();
  }
  std::ranges::stable_sort(mentions, [](const Mention& left, const Mention& right) {
    return left.sizes != right.sizes ? left.sizes < right.sizes : *left.problem < *right.problem;
  });
  std::vector<Assignment> all;
  all.reserve(mentions.size());
  for (const Mention& mention : mentions) {
    if (all.empty() || all.back().problem != *mention.problem) all.push_back({*mention.problem});
    all.back().calls += mention.calls;
    all.back().spaces.push_back(mention.space);
  }
  return all;
}

void Workload::deal(std::vector<Assignment> all, Shard shard) {
  // The order owes nothing to the device, so that shards on unlike boards still cover each problem once.
  if (shard.count == 1) {
    assignments_ = std::move(all);
    return;
  }
  sort_by_falling(all, [](const Assignment& each) { return each.calls * each.problem.flops(); });
  std::set<Problem> elsewhere;
  for (std::size_t place = 0; place < all.size(); ++place) {
    if (place % shard.count == shard.index) {
      assignments_.push_back(std::move(all[place]));
    } else {
      elsewhere.insert(all[place].problem);
    }
  }
  // Else an old entry would compete, in the merge, with the other shard's new one.
  std::erase_if(base_.table.tuned, [&](const TunedEntry& entry) { return elsewhere.contains(entry.problem); });
}

std::vector<RejectedKernel> Workload::asked_for(std::vector<RejectedKernel> kernels) const {
  std::erase_if(kernels, [&](const RejectedKernel& kernel) {
    return std::ranges::none_of(spaces_, [&](const SearchSpace& space) {
      return space.is_given && std::ranges::count(space.kernels, kernel.name, &Kernel::name) > 0;
    });
  });
  return kernels;
}

std::vector<Candidate> Workload::candidates(const Assignment& assignment,
                                            const std::function<bool(const Kernel&)>& is_barred) const {
  const OptionFinder finder(assignment.problem, hardware_);
  std::vector<Candidate> all;
  const bool is_plain = rare_terms_of(assignment.problem).empty();
  bool is_free = false, orders_are_free = false;
  for (const SearchSpace* space : assignment.spaces) {
    is_free = is_free || (!space->is_given && space->split_k.empty() && space->tile_group.empty());
    orders_are_free = orders_are_free || (!space->is_given && space->tile_group.empty());
    for (const Kernel& kernel : space->kernels) {
      if (!space->is_given && is_plain && is_extended(kernel.declares.features) && !is_fallback(kernel)) continue;
      if (!is_barred(kernel)) finder.add_candidates(kernel, *space, all);
    }
  }
  sort_distinct(all);
  const std::size_t favourites = orders_are_free ? std::min(all.size(), kFavouritesToRegroup) : 0;
  for (std::size_t place = 0; place < favourites; ++place) finder.add_tile_orders(all[place].solution, all);
  sort_distinct(all);
  // Where the config narrows the search, the incumbent is the cost model's choice within it.
  if (!is_free && !all.empty()) return all;
  for (const Choice& choice : untuned_->explain(assignment.problem, kMostWorkspace).ranked) {
    const std::optional<Candidate> incumbent = finder.candidate(choice.solution);
    if (!incumbent || is_barred(*choice.solution.kernel)) continue;
    std::erase_if(all, [&](const Candidate& other) { return identity(other) == identity(*incumbent); });
    all.insert(all.begin(), *incumbent);
    break;
  }
  return all;
}

}  // namespace gemmsmith
