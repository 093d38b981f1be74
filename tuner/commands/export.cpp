#include <algorithm>
#include <memory>

#include "logic/base/error.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/library/own_kernels.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/library/winners.hpp"

namespace gemmsmith {
namespace {

struct ExportOptions {
  std::filesystem::path library, output;
  std::string arch;
  bool json = false;
};

Table table_to_export(const ExportOptions& options) {
  if (!options.arch.empty()) return read_table(options.library, hardware_for(options.arch).arch);
  std::vector<Table> tables = read_tables(options.library);
  if (tables.size() > 1) {
    throw Error(ErrorKind::bad_input, "{} holds several architectures: choose one with --arch",
                options.library.string());
  }
  return std::move(tables.front());
}

void export_winners(const ExportOptions& options) {
  Table table = table_to_export(options);
  if (std::ranges::any_of(table.kernels, is_own_kernel)) load_code_objects(table, options.library);
  const auto [config, sources] = winners_of(*make_backend(hardware_for(table.arch)), table);
  for (const std::string& line : config.notes) note(line);
  std::size_t winners = 0;
  for (const ProblemGroup& group : config.groups) winners += group.winners.size();
  if (winners == 0) throw Error(ErrorKind::bad_input, "{} has no tuned entries to export", options.library.string());
  for (const auto& [name, text] : sources) {
    write_output_file(options.output.parent_path() / name, text);
    note(fmt::format("Wrote {} beside it: the source of a hand-edited kernel.", name));
  }
  write_output_file(options.output, write_config(config));
  if (options.json) return print_json({{"config", options.output.string()}, {"tuned_entries", winners}});
  fmt::print("Wrote {} for {} to {}\n", counted(winners, "tuned size"), table.arch, options.output.string());
}

}  // namespace

Command export_command() {
  const auto options = std::make_shared<ExportOptions>();
  return {"export",
          "Write a library's tuned entries as a config, from which any release generates them again",
          "gemmsmith export my-library -o winners.yaml",
          {{"DIR", &options->library, "A tuned library", Presence::required},
           {"-o,--output CONFIG", &options->output, "The YAML file to write", Presence::required},
           {"--arch ARCH", &options->arch, "Which table, if the library has several"},
           json_option(options->json)},
          [options] { export_winners(*options); }};
}

}  // namespace gemmsmith
