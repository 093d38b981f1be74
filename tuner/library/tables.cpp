#include "tuner/library/tables.hpp"

#include <algorithm>
#include <iterator>

#include "logic/base/error.hpp"
#include "logic/library/folder_locks.hpp"

namespace gemmsmith {
namespace {

std::set<std::string> entry_points_of(const std::vector<Kernel>& kernels) {
  std::set<std::string> entry_points;
  for (const Kernel& kernel : kernels) {
    entry_points.insert(kernel.entry_point());
    entry_points.insert(kernel.helpers.begin(), kernel.helpers.end());
  }
  return entry_points;
}

/// Leaves each entry point in one code object, the first that has it. Code that only the `dropped` kernels ran goes.
void tidy_code_objects(Table& table, const std::vector<Kernel>& dropped) {
  const std::set<std::string> needed = entry_points_of(table.kernels);
  std::set<std::string> unlisted = entry_points_of(dropped);
  std::erase_if(unlisted, [&](const std::string& entry_point) { return needed.contains(entry_point); });

  std::vector<CodeObject> kept;
  for (CodeObject& object : table.code_objects) {
    std::erase_if(object.entry_points, [&](const std::string& name) { return !unlisted.insert(name).second; });
    if (object.entry_points.empty()) continue;
    // Two libraries may each list a different part of one file.
    const auto same_file = std::ranges::find(kept, object.file, &CodeObject::file);
    if (same_file == kept.end()) {
      kept.push_back(std::move(object));
    } else {
      std::ranges::move(object.entry_points, std::back_inserter(same_file->entry_points));
    }
  }
  for (CodeObject& object : kept) std::ranges::sort(object.entry_points);
  std::ranges::sort(kept, {}, &CodeObject::file);
  table.code_objects = std::move(kept);
}

}  // namespace

std::set<std::string_view> kernel_names(const Table& table) {
  std::set<std::string_view> names;
  for (const Kernel& kernel : table.kernels) names.insert(kernel.name);
  return names;
}

void remove_repeats(std::vector<Kernel>& kernels) {
  std::set<std::string> seen;
  std::erase_if(kernels, [&](const Kernel& kernel) { return !seen.insert(kernel.name).second; });
}

void add_kernels(Table& table, Table more) {
  std::ranges::move(more.kernels, std::back_inserter(table.kernels));
  std::ranges::move(more.code_objects, std::back_inserter(table.code_objects));
  remove_repeats(table.kernels);
  std::ranges::sort(table.kernels, {}, &Kernel::name);
  tidy_code_objects(table, {});
  add_ranges(table, more.ranges);
}

void add_ranges(Table& table, const std::vector<RangeEntry>& ranges) {
  for (const RangeEntry& range : ranges) {
    const auto has_its_bounds = [&](const RangeEntry& held) {
      return held.largest == range.largest && held.entry.problem == range.entry.problem;
    };
    if (std::ranges::none_of(table.ranges, has_its_bounds)) table.ranges.push_back(range);
  }
}

std::set<std::string> kernels_in_use(const Table& table) {
  std::set<std::string> names;
  for (const TunedEntry& entry : table.tuned) names.insert(entry.kernel);
  for (const RangeEntry& range : table.ranges) names.insert(range.entry.kernel);
  return names;
}

void remove_kernels(Table& table, const std::function<bool(const Kernel&)>& unwanted) {
  std::vector<Kernel> kept, dropped;
  std::ranges::partition_copy(table.kernels, std::back_inserter(dropped), std::back_inserter(kept), unwanted);
  table.kernels = std::move(kept);
  const std::set<std::string_view> names = kernel_names(table);
  std::erase_if(table.tuned, [&](const TunedEntry& entry) { return !names.contains(entry.kernel); });
  std::erase_if(table.ranges, [&](const RangeEntry& range) { return !names.contains(range.entry.kernel); });
  tidy_code_objects(table, dropped);
}

Table library_of_one(const Table& table, const Kernel& kernel) {
  Table library{table.arch, {kernel}};
  const std::set<std::string> needed = entry_points_of(library.kernels);
  const auto is_needed = [&](const std::string& entry_point) { return needed.contains(entry_point); };
  std::ranges::copy_if(table.code_objects, std::back_inserter(library.code_objects),
                       [&](const CodeObject& object) { return std::ranges::any_of(object.entry_points, is_needed); });
  return library;
}

std::vector<Table> read_tables(const std::filesystem::path& folder) {
  std::vector<Table> tables;
  for (const std::string& arch : library_architectures(folder)) tables.push_back(read_table(folder, arch));
  if (tables.empty()) throw Error(ErrorKind::bad_library, "{} is not a library: it has no table", folder.string());
  return tables;
}

void load_code_objects(Table& table, const std::filesystem::path& folder) {
  for (CodeObject& object : table.code_objects) {
    if (object.bytes.empty()) object.bytes = read_code_object(folder, object);
  }
}

Table read_whole_library(const std::filesystem::path& folder, std::string_view arch) {
  const FolderReadLock lock(folder);
  Table table = read_table(folder, arch);
  load_code_objects(table, folder);
  return table;
}

Table read_library_to_update(const std::filesystem::path& folder, std::string_view arch) {
  if (!has_table(folder, arch)) return {std::string(arch)};
  try {
    return read_whole_library(folder, arch);
  } catch (const Error& error) {
    throw Error(error.kind(), "{}\nThe library in {} is left as it is. Choose another folder, or remove its {}.table.",
                error.what(), folder.string(), arch);
  }
}

}  // namespace gemmsmith
