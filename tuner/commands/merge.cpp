#include "tuner/library/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "logic/library/folder_locks.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

struct MergeOptions {
  std::vector<std::filesystem::path> libraries;
  std::filesystem::path output;
  bool json = false;
};

using TablesByArch = std::map<std::string, std::vector<Table>>;

/// Everything is read before anything is written, so one damaged library changes nothing.
TablesByArch read_libraries(const MergeOptions& options, std::optional<FolderWriter>& writer) {
  const auto is_output = [&](const std::filesystem::path& input) {
    std::error_code ignored;
    return equivalent(input, options.output, ignored);
  };
  const bool output_is_named = std::ranges::any_of(options.libraries, is_output);
  // The output is read only under the lock, or a merge that runs beside this one would be undone.
  if (output_is_named) writer.emplace(options.output);
  TablesByArch by_arch;
  for (const std::filesystem::path& folder : options.libraries) {
    const FolderReadLock lock(folder);
    for (Table& table : read_tables(folder)) {
      load_code_objects(table, folder);
      by_arch[table.arch].push_back(std::move(table));
    }
  }
  if (output_is_named) return by_arch;
  writer.emplace(options.output);
  // What the output holds competes too, or a measured entry could be lost to a modelled one.
  for (auto& [arch, tables] : by_arch) tables.push_back(read_library_to_update(options.output, arch));
  return by_arch;
}

void merge_folders(const MergeOptions& options) {
  std::optional<FolderWriter> writer;
  TablesByArch by_arch = read_libraries(options, writer);
  Json written = Json::array();
  for (auto& [arch, tables] : by_arch) {
    const auto [table, incomparable] = merge_libraries(std::move(tables));
    if (incomparable > 0) {
      note(fmt::format(
          "{}: {} measured on unlike devices, whose times do not compare: the earlier library's entry stands.", arch,
          counted(incomparable, "problem")));
    }
    writer->write(table);
    written.push_back({{"arch", arch}, {"kernels", table.kernels.size()}, {"tuned_entries", table.tuned.size()}});
    if (options.json) continue;
    fmt::print("Wrote {} and {} for {} to {}\n", counted(table.kernels.size(), "kernel"),
               counted(table.tuned.size(), "tuned size"), arch, options.output.string());
  }
  if (options.json) print_json(written);
}

}  // namespace

Command merge_command() {
  const auto options = std::make_shared<MergeOptions>();
  return {
      "merge",
      "Join libraries, keeping each problem's best entry",
      "gemmsmith merge shard-0 shard-1 -o my-library",
      {{"DIR", &options->libraries, "The libraries; what the output already holds joins them last", Presence::required},
       output_folder_option(options->output),
       json_option(options->json)},
      [options] { merge_folders(*options); }};
}

}  // namespace gemmsmith
