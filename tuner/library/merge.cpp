#include "tuner/library/merge.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

using Names = std::set<std::string>;

/// The kernels that are only some of a problem's several.
Names alternative_kernels(const EntriesByProblem& entries) {
  Names names;
  for (const auto& [problem, alternatives] : entries) {
    if (alternatives.size() == 1) continue;
    for (const TunedEntry& entry : alternatives) names.insert(entry.kernel);
  }
  return names;
}

/// The best of a problem's entries that use one of the kernels.
const TunedEntry* served_by(const std::vector<TunedEntry>& alternatives, const Names& kernels) {
  for (const TunedEntry& entry : std::views::reverse(alternatives)) {
    if (kernels.contains(entry.kernel)) return &entry;
  }
  return nullptr;
}

/// Set cover: takes the kernels that some problem must have, then the most useful until all are served, and then gives
/// back any that later ones made needless.
Names cover(const EntriesByProblem& entries, Names chosen) {
  for (const auto& [problem, alternatives] : entries) {
    if (alternatives.size() == 1) chosen.insert(alternatives.front().kernel);
  }
  const auto unserved_uses = [&] {
    std::map<std::string, int> uses;
    for (const auto& [problem, alternatives] : entries) {
      if (served_by(alternatives, chosen) != nullptr) continue;
      for (const TunedEntry& entry : alternatives) ++uses[entry.kernel];
    }
    return uses;
  };
  std::vector<std::string> picked;
  for (auto uses = unserved_uses(); !uses.empty(); uses = unserved_uses()) {
    picked.push_back(std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; })->first);
    chosen.insert(picked.back());
  }
  for (const std::string& kernel : picked) {
    chosen.erase(kernel);
    if (!unserved_uses().empty()) chosen.insert(kernel);
  }
  return chosen;
}

bool are_comparable(const TunedEntry& left, const TunedEntry& right) {
  return left.origin == right.origin && left.device == right.device && left.seconds > 0 && right.seconds > 0;
}

}  // namespace

EntriesByProblem entries_by_problem(const Table& table) {
  EntriesByProblem entries;
  for (const TunedEntry& entry : table.tuned) entries[entry.problem].push_back(entry);
  return entries;
}

void set_entries(Table& table, const EntriesByProblem& entries) {
  table.tuned.clear();
  for (const auto& [problem, alternatives] : entries) std::ranges::copy(alternatives, std::back_inserter(table.tuned));
}

void overlay(EntriesByProblem& entries, const EntriesByProblem& newer) {
  for (const auto& [problem, offered] : newer) {
    std::vector<TunedEntry>& held = entries[problem];
    if (held.empty() || offered.back().origin >= held.back().origin) held = offered;
  }
}

std::size_t keep_earlier_entries(Table& table, Table earlier) {
  EntriesByProblem kept = entries_by_problem(earlier);
  for (const TunedEntry& entry : table.tuned) {
    const auto held = kept.find(entry.problem);
    if (held != kept.end() && entry.origin >= held->second.back().origin) kept.erase(held);
  }
  if (kept.empty() && earlier.ranges.empty()) return 0;
  set_entries(earlier, kept);

  // A type that only the earlier library has keeps all of its kernels, since they serve its other sizes.
  const Names in_use = kernels_in_use(earlier);
  std::set<ProblemType> whole_types;
  for (const Kernel& kernel : earlier.kernels) {
    if (in_use.contains(kernel.name)) whole_types.insert(kernel.type);
  }
  for (const Kernel& kernel : table.kernels) whole_types.erase(kernel.type);
  remove_kernels(earlier, [&](const Kernel& kernel) {
    return !in_use.contains(kernel.name) && !whole_types.contains(kernel.type);
  });
  add_kernels(table, std::move(earlier));

  const std::size_t count = kept.size();
  kept.merge(entries_by_problem(table));
  set_entries(table, kept);
  return count;
}

void keep_fewest_kernels(Table& table, const Names& kept_anyway) {
  const EntriesByProblem entries = entries_by_problem(table);
  table.tuned.clear();
  Names needed = kernels_in_use(table);
  needed.insert(kept_anyway.begin(), kept_anyway.end());
  const Names chosen = cover(entries, std::move(needed));
  for (const auto& [problem, alternatives] : entries) table.tuned.push_back(*served_by(alternatives, chosen));
  const Names candidates = alternative_kernels(entries);
  remove_kernels(
      table, [&](const Kernel& kernel) { return candidates.contains(kernel.name) && !chosen.contains(kernel.name); });
}

MergedLibrary merge_libraries(std::vector<Table> tables) {
  MergedLibrary merged{{tables.at(0).arch}};
  EntriesByProblem best;
  Names settled_kernels;
  for (Table& table : tables) {
    const EntriesByProblem entries = entries_by_problem(table);
    for (const auto& [problem, offered] : entries) {
      std::vector<TunedEntry>& held = best.try_emplace(problem, offered).first->second;
      const TunedEntry& challenger = offered.back();
      const TunedEntry& holder = held.back();
      const bool both_measured = challenger.origin == Origin::measured && holder.origin == Origin::measured;
      if (both_measured && challenger.device != holder.device) ++merged.incomparable;
      const bool is_faster = are_comparable(challenger, holder) && challenger.seconds < holder.seconds;
      if (challenger.origin > holder.origin || is_faster) held = offered;
    }
    const Names alternatives = alternative_kernels(entries);
    for (const Kernel& kernel : table.kernels) {
      if (!alternatives.contains(kernel.name)) settled_kernels.insert(kernel.name);
    }
    add_kernels(merged.table, std::move(table));
  }
  set_entries(merged.table, best);
  keep_fewest_kernels(merged.table, settled_kernels);
  return merged;
}

}  // namespace gemmsmith
