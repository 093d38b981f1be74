#pragma once

#include <optional>
#include <unordered_map>

#include "logic/library/selection.hpp"

namespace gemmsmith {

using KernelsByName = std::unordered_map<std::string_view, const Kernel*>;

std::uint64_t hash_sizes(const ProblemType& type, const GemmSizes& sizes);

/// Finds the tuned entry that serves a problem. All that it is given must outlive it, and lookups allocate nothing.
class TunedIndex {
 public:
  TunedIndex(const Table& table, const KernelsByName& kernels, const Hardware& hardware, const LaunchPlanner& planner);

  /// Of the entries for these sizes that fit: the one for this very problem, then one with its epilogue, then one with
  /// its beta, then the most trusted, then the last.
  std::optional<Choice> exact(const Problem& problem, const Demands& demands, std::size_t limit) const;
  /// What a range of sizes, or else a nearby size, offers in place of the cost model's choice.
  std::optional<Choice> approximate(const Problem& problem, const Demands& demands, std::size_t limit,
                                    const Choice& modelled) const;

 private:
  struct Tuned {
    const TunedEntry* entry;
    const Kernel* kernel;

    Solution solution() const { return {kernel, entry->options}; }
  };
  /// An entry on a line along m, n or k. The hash is of its other sizes.
  struct Neighbour {
    std::uint64_t line;
    std::int64_t size;
    Tuned tuned;
  };

  bool serves(const Tuned& tuned, const Problem& problem, const Demands& demands, std::size_t limit) const;
  Choice modelled_choice(const Solution& solution, double seconds, const Problem& problem) const;
  std::optional<Choice> in_range(const Problem& problem, std::size_t limit, const Choice& modelled) const;
  const Tuned* nearest(const Problem& problem, const Demands& demands, std::size_t limit) const;

  const KernelsByName& kernels_;
  const Hardware& hardware_;
  const LaunchPlanner& planner_;
  std::span<const RangeEntry> ranges_;
  std::unordered_multimap<std::uint64_t, Tuned> by_sizes_;
  std::vector<Neighbour> neighbours_;  // sorted by line and size
};

}  // namespace gemmsmith
