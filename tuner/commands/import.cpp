#include <memory>
#include <set>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"
#include "logic/base/error.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"

namespace gemmsmith {
namespace {

struct ImportOptions {
  std::vector<std::filesystem::path> files;
  std::filesystem::path output;
  std::string arch;
  CsvOptions csv;
  bool json = false;
};

Config read_files(const ImportOptions& options, const Hardware& hardware) {
  const std::vector<GemmTypes> all_types =
      options.arch.empty() ? std::vector<GemmTypes>{} : make_backend(hardware)->supported_types();
  const CsvMeaning csv = options.csv.meaning(hardware);
  Config config;
  for (const std::filesystem::path& file : options.files) {
    if (std::error_code ignored; equivalent(file, options.output, ignored)) {
      throw Error(ErrorKind::bad_input, "{} is an input too: choose another output", options.output.string());
    }
    const Progress progress("Reading " + file.string());
    try {
      merge_into(config, read_config(file, hardware, all_types, csv));
    } catch (const Error& error) {
      // A mistake can be mended, but a file that asks for what we lack cannot, and must not cost the others.
      if (error.kind() != ErrorKind::unsupported || options.files.size() == 1) throw;
      config.notes.push_back(fmt::format("Left out {}", error.what()));
    }
  }
  return config;
}

void print_summary(const Config& config, const ImportOptions& options) {
  std::set<ProblemType> types;
  std::size_t sizes = 0, winners = 0;
  double calls = 0;
  for (const ProblemGroup& group : config.groups) {
    types.insert(group.type);
    sizes += group.problems.size();
    winners += group.winners.size();
    for (const WeightedProblem& weighted : group.problems) calls += weighted.calls;
  }
  if (options.json) {
    return print_json({{"config", options.output.string()},
                       {"problem_types", types.size()},
                       {"sizes", sizes},
                       {"calls", calls},
                       {"tuned_entries", winners},
                       {"notes", config.notes}});
  }
  std::string contents = counted(types.size(), "problem type");
  if (sizes > 0)
    contents += fmt::format(", {} to tune from {:.0f} call{}", counted(sizes, "size"), calls, calls == 1 ? "" : "s");
  if (winners > 0) contents += fmt::format(", {} already tuned", counted(winners, "size"));
  fmt::print("Wrote {}: {}\n", options.output.string(), contents);
}

void import_files(const ImportOptions& options) {
  // Without --arch, 8-bit types are written back as plain f8, which each target reads as its own.
  const Hardware& hardware = hardware_for(options.arch.empty() ? "gfx942" : options.arch);
  const auto plain_fp8 = options.arch.empty() ? std::optional(hardware.fp8_encoding()) : std::nullopt;
  Config config = read_files(options, hardware);
  relocate(config, options.output.parent_path());
  for (const std::string& text : config.notes) note(text);
  if (config.groups.empty()) throw Error(ErrorKind::bad_input, "there is nothing to import for {}", hardware.arch);
  write_output_file(options.output, write_config(config, plain_fp8));
  print_summary(config, options);
}

}  // namespace

Command import_command() {
  const auto options = std::make_shared<ImportOptions>();
  return {"import",
          "Turn logs, CSV files and Tensile's configs or logic into one config",
          "gemmsmith import rocblas.log shapes.csv --types bf16 -o workload.yaml",
          {{"FILE", &options->files, "The format of each is recognised by its content", Presence::required},
           {"-o,--output CONFIG", &options->output, "The YAML file to write", Presence::required},
           csv_types_option(options->csv),
           linear_option(options->csv),
           {"--arch ARCH", &options->arch, "Settles plain f8, 'types: all' and 'arch:' for one architecture"},
           json_option(options->json)},
          [options] { import_files(*options); }};
}

}  // namespace gemmsmith
