#include "tuner/library/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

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

void merge_folders(const MergeOptions& options) {
  // Everything is read before anything is written, so one damaged input changes nothing.
  std::map<std::string, std::vector<Table>> by_arch;
  for (const std::filesystem::path& folder : options.libraries) {
    for (Table& table : read_tables(folder)) {
      load_code_objects(table, folder);
      by_arch[table.arch].push_back(std::move(table));
    }
  }
  Json written = Json::array();
  for (auto& [arch, tables] : by_arch) {
    const auto is_output = [&](const std::filesystem::path& input) {
      std::error_code ignored;
      return equivalent(input, options.output, ignored);
    };
    // What the output holds competes too, or a measured entry could be lost to a modelled one.
    if (std::ranges::none_of(options.libraries, is_output)) {
      if (auto earlier = read_library_to_replace(options.output, arch, note)) tables.push_back(std::move(*earlier));
    }
    const auto [table, incomparable] = merge_libraries(std::move(tables));
    if (incomparable > 0) {
      note(fmt::format(
          "{}: {} measured on unlike devices, whose times do not compare: the earlier library's entry stands.", arch,
          counted(incomparable, "problem")));
    }
    write_library(options.output, table);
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
