#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "logic/library/table.hpp"

namespace gemmsmith {

/// Views into the table.
std::set<std::string_view> kernel_names(const Table& table);
/// Keeps the first kernel of each name.
void remove_repeats(std::vector<Kernel>& kernels);

/// Adds another table's kernels, code and ranges, but not its tuned entries. Where both have a name, `table`'s stands.
/// The kernels end up in one order, whichever table they came from.
void add_kernels(Table& table, Table more);
/// Adds those whose type and bounds the table has no range for.
void add_ranges(Table& table, const std::vector<RangeEntry>& ranges);
/// The kernels that a tuned entry or a range names.
std::set<std::string> kernels_in_use(const Table& table);
/// Removes the kernels that `unwanted` picks, with their tuned entries and their code.
void remove_kernels(Table& table, const std::function<bool(const Kernel&)>& unwanted);

/// The kernel alone, with the code objects that it runs from.
Table library_of_one(const Table& table, const Kernel& kernel);

/// Every architecture's table. Throws if there is none.
std::vector<Table> read_tables(const std::filesystem::path& folder);
/// Reads the bytes of the code objects that hold none.
void load_code_objects(Table& table, const std::filesystem::path& folder);
/// A table with its code.
Table read_whole_library(const std::filesystem::path& folder, std::string_view arch);
/// What an output folder already holds, with its code: an empty table if nothing. Throws for a library that is damaged
/// or of a newer format, since writing over it would lose its results.
Table read_library_to_update(const std::filesystem::path& folder, std::string_view arch);

}  // namespace gemmsmith
