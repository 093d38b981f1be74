#include "logic/library/tuned_index.hpp"

#include <algorithm>

#include "logic/base/bounded_cache.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith {
namespace {

/// m, n and k: a layer's token count is any of them, in its forward product or one of its two gradients.
constexpr std::size_t kTokenSizes = 3;

std::uint64_t line_through(const Problem& problem, std::size_t along) {
  GemmSizes others = sizes_of(problem);
  others[along] = 0;
  return mix_hash(hash_sizes(problem.type, others), along);
}

/// Whether every kernel that suits `problem` was open to the tuning. A winner among the kernels for odd leading
/// dimensions says nothing about the same sizes well aligned.
bool was_tuned_as_freely(const Demands& tuned, const Demands& problem) {
  static constexpr int kWidestAccess = 16;
  const auto aligned = [](int then, int now) { return then >= std::min(now, kWidestAccess); };
  const auto has_epilogue = [](const Demands& demands) {
    return !(demands.features - Features{Feature::pointer_arrays, Feature::reads_c}).empty();
  };
  return aligned(tuned.alignment_a, problem.alignment_a) && aligned(tuned.alignment_b, problem.alignment_b) &&
         aligned(tuned.alignment_d, problem.alignment_d) && (!has_epilogue(tuned) || has_epilogue(problem)) &&
         (!tuned.features.has(Feature::pointer_arrays) || problem.features.has(Feature::pointer_arrays)) &&
         problem.features.includes(tuned.features - general_features(DataType::f32));
}

/// The same sizes mean other work in another form of groups, or for groups that are expected to be far smaller.
bool has_like_groups(const Problem& tuned, const Problem& problem) {
  if (!tuned.is_grouped() && !problem.is_grouped()) return true;
  const auto [smaller, larger] = std::minmax({mean_group_size(tuned), mean_group_size(problem)});
  return tuned.batching == problem.batching && larger < 2 * smaller;
}

}  // namespace

std::uint64_t hash_sizes(const ProblemType& type, const GemmSizes& sizes) {
  const unsigned kind = static_cast<unsigned>(type.types.a) << 16 | static_cast<unsigned>(type.types.b) << 10 |
                        static_cast<unsigned>(type.types.d) << 2 | (type.trans_a ? 2U : 0U) | (type.trans_b ? 1U : 0U);
  const auto [m, n, k, batch] = sizes;
  return mix_hash(mix_hash(mix_hash(0, kind), m << 32 | n), k << 32 | batch);
}

TunedIndex::TunedIndex(const Table& table, const KernelsByName& kernels, const Hardware& hardware,
                       const LaunchPlanner& planner)
    : kernels_(kernels), hardware_(hardware), planner_(planner), ranges_(table.ranges), by_sizes_(table.tuned.size()) {
  for (const TunedEntry& entry : table.tuned) {
    const auto kernel = kernels.find(entry.kernel);
    if (kernel == kernels.end()) continue;
    const Tuned tuned{&entry, kernel->second};
    const GemmSizes sizes = sizes_of(entry.problem);
    by_sizes_.emplace(hash_sizes(entry.problem.type, sizes), tuned);
    // An imported entry won with another generator's kernel, which is too little to go on for other sizes.
    for (std::size_t along = 0; along < kTokenSizes && entry.origin != Origin::imported; ++along) {
      neighbours_.push_back({line_through(entry.problem, along), sizes[along], tuned});
    }
  }
  std::ranges::stable_sort(neighbours_, {}, [](const Neighbour& each) { return std::pair(each.line, each.size); });
}

bool TunedIndex::serves(const Tuned& tuned, const Problem& problem, const Demands& demands, std::size_t limit) const {
  return has_like_groups(tuned.entry->problem, problem) &&
         was_tuned_as_freely(Demands(tuned.entry->problem), demands) &&
         mismatch(*tuned.kernel, demands) == Mismatch::none && planner_.allows(tuned.solution(), problem) &&
         planner_.workspace_bytes(tuned.solution(), problem, hardware_) <= limit;
}

Choice TunedIndex::modelled_choice(const Solution& solution, double seconds, const Problem& problem) const {
  return {solution, seconds, planner_.workspace_bytes(solution, problem, hardware_)};
}

std::optional<Choice> TunedIndex::exact(const Problem& problem, const Demands& demands, std::size_t limit) const {
  const auto merit = [&](const TunedEntry& entry) {
    return std::tuple(normalised(entry.problem) == normalised(problem), entry.problem.epilogue == problem.epilogue,
                      entry.problem.reads_c == problem.reads_c, entry.origin, &entry);
  };
  const Tuned* best = nullptr;
  const auto [first, last] = by_sizes_.equal_range(hash_sizes(problem.type, sizes_of(problem)));
  for (const auto& [hash, tuned] : std::ranges::subrange(first, last)) {
    if (sizes_of(tuned.entry->problem) != sizes_of(problem)) continue;
    if ((best == nullptr || merit(*tuned.entry) > merit(*best->entry)) && serves(tuned, problem, demands, limit))
      best = &tuned;
  }
  if (best == nullptr) return std::nullopt;
  return Choice{best->solution(), best->entry->seconds, planner_.workspace_bytes(best->solution(), problem, hardware_),
                best->entry};
}

/// The kernel of the first range that holds the sizes. No one split suits a whole range, so the cost model chooses
/// that, and it passes over a kernel that would be far slower than its own choice.
std::optional<Choice> TunedIndex::in_range(const Problem& problem, std::size_t limit, const Choice& modelled) const {
  constexpr double kFarSlower = 1.5;
  const GemmSizes sizes = sizes_of(problem);
  for (const auto& [entry, largest] : ranges_) {
    if (entry.problem.type != problem.type || !has_like_groups(entry.problem, problem) ||
        !std::ranges::equal(sizes, largest, std::less_equal{}) ||
        !std::ranges::equal(sizes_of(entry.problem), sizes, std::less_equal{})) {
      continue;
    }
    const auto kernel = kernels_.find(entry.kernel);
    if (kernel == kernels_.end() || !accepts(*kernel->second, problem)) continue;
    const Estimate estimate = planner_.best_options(*kernel->second, problem, hardware_, limit);
    if (estimate.seconds > kFarSlower * modelled.seconds) continue;
    Choice choice = modelled_choice({kernel->second, estimate.options}, estimate.seconds, problem);
    choice.tuned = &entry;
    return choice;
  }
  return std::nullopt;
}

/// The entry that differs in one size only, by the smallest factor under two.
const TunedIndex::Tuned* TunedIndex::nearest(const Problem& problem, const Demands& demands, std::size_t limit) const {
  constexpr std::ptrdiff_t kEntriesEachWay = 4;  // bounds the time of a selection
  const Tuned* best = nullptr;
  double best_factor = 2;
  for (std::size_t along = 0; along < kTokenSizes && !neighbours_.empty(); ++along) {
    const std::pair place(line_through(problem, along), sizes_of(problem)[along]);
    const auto key = [](const Neighbour& each) { return std::pair(each.line, each.size); };
    const std::ptrdiff_t at = std::ranges::lower_bound(neighbours_, place, {}, key) - neighbours_.begin();
    const std::ptrdiff_t end = std::min(at + kEntriesEachWay, std::ssize(neighbours_));
    for (std::ptrdiff_t index = std::max<std::ptrdiff_t>(at - kEntriesEachWay, 0); index < end; ++index) {
      const auto& [line, size, tuned] = neighbours_[static_cast<std::size_t>(index)];
      if (line != place.first || place.second == 0 || size == 0) continue;
      const double factor =
          static_cast<double>(std::max(size, place.second)) / static_cast<double>(std::min(size, place.second));
      // On a tie the larger size wins, whose tiles are known to cover this one.
      if (factor > best_factor || factor >= 2 || !serves(tuned, problem, demands, limit)) continue;
      best = &tuned;
      best_factor = factor;
    }
  }
  return best;
}

std::optional<Choice> TunedIndex::approximate(const Problem& problem, const Demands& demands, std::size_t limit,
                                              const Choice& modelled) const {
  if (std::optional<Choice> ranged = in_range(problem, limit, modelled)) return ranged;
  const Tuned* tuned = nearest(problem, demands, limit);
  if (tuned == nullptr) return std::nullopt;

  // The entry's solution beat the cost model's choice at its own size, even if the model thought it slower there. So
  // it is taken here unless the model sees a new reason against it, such as one more round of tiles.
  constexpr double kNearTie = 1.03;
  const Problem& there = tuned->entry->problem;
  double handicap = 1;
  if (accepts(*modelled.solution.kernel, there) && planner_.allows(modelled.solution, there) &&
      planner_.allows(tuned->solution(), there)) {
    handicap = std::max(1.0, planner_.predict_seconds(tuned->solution(), there, hardware_) /
                                 planner_.predict_seconds(modelled.solution, there, hardware_));
  }
  const double seconds = planner_.predict_seconds(tuned->solution(), problem, hardware_);
  if (seconds > kNearTie * handicap * modelled.seconds) return std::nullopt;
  Choice choice = modelled_choice(tuned->solution(), seconds, problem);
  choice.borrowed = tuned->entry;
  return choice;
}

}  // namespace gemmsmith
