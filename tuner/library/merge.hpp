#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "logic/library/table.hpp"

namespace gemmsmith {

/// A problem has one entry, except in a shard's library. There it has one for each kernel that is as good as the best,
/// with the best last, because which of them the whole library needs is known only when the shards are merged.
using EntriesByProblem = std::map<Problem, std::vector<TunedEntry>>;

EntriesByProblem entries_by_problem(const Table& table);
void set_entries(Table& table, const EntriesByProblem& entries);

/// Takes the newer entries, unless they are less trusted.
void overlay(EntriesByProblem& entries, const EntriesByProblem& newer);

/// Gives a newly generated library the entries of the one that it replaces, with their kernels, and returns how many.
/// Where both have one for a problem, the new one stands unless it is less trusted.
std::size_t keep_earlier_entries(Table& table, Table earlier);

/// Leaves each problem one entry, such that few kernels serve them all, and removes the kernels that lost.
void keep_fewest_kernels(Table& table, const std::set<std::string>& kept_anyway = {});

struct MergedLibrary {
  Table table;
  /// Problems whose entries were measured on different devices, so that the earlier library's stood.
  std::size_t incomparable = 0;
};

/// The union of one architecture's libraries, whose code objects hold their bytes. For each problem the most trusted
/// origin wins; within an origin and a device, the shorter time; else the earlier library.
MergedLibrary merge_libraries(std::vector<Table> tables);

}  // namespace gemmsmith
