#include <memory>

#include "logic/base/error.hpp"
#include "logic/library/folder_locks.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/kernel_check.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/library/merge.hpp"
#include "tuner/library/recipe.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

struct GenerateOptions {
  std::filesystem::path config, output, assembly;
  std::string arch;
  bool dry_run = false, replace = false;
  int jobs = 0;
  CsvOptions csv;
  bool json = false;
};

Json describe_recipe(const Recipe& recipe, const GenerateOptions& options) {
  Json kernels = Json::array();
  for (const Kernel& kernel : recipe.table.kernels) kernels.emplace_back(kernel.name);
  const auto listed = [](const std::vector<RejectedKernel>& omitted) {
    Json all = Json::array();
    for (const auto& [name, reason] : omitted) {
      all.push_back({{"candidate", name}, {"reason", reason}});
    }
    return all;
  };
  return {{"arch", recipe.table.arch},
          {"library", options.dry_run ? Json() : Json(options.output.string())},
          {"kernels", kernels},
          {"tuned_entries", recipe.table.tuned.size()},
          {"ranges", recipe.table.ranges.size()},
          {"rejected", listed(recipe.omissions.rejected)},
          {"replaced", listed(recipe.omissions.replaced)}};
}

void print_recipe(const Recipe& recipe, const GenerateOptions& options) {
  const Table& table = recipe.table;
  if (options.dry_run) {
    for (const Kernel& kernel : table.kernels) fmt::print("{}\n", kernel.name);
  }
  fmt::print("{} {}{}{} for {}{}\n", options.dry_run ? "Would generate" : "Generated",
             counted(table.kernels.size(), "kernel"),
             table.tuned.empty() ? "" : " and " + counted(table.tuned.size(), "tuned size"),
             table.ranges.empty() ? "" : " and " + counted(table.ranges.size(), "range"), table.arch,
             options.dry_run ? "" : " in " + options.output.string());
}

void write_over_earlier(Table& table, const GenerateOptions& options) {
  const FolderWriter writer(options.output);
  const std::size_t kept =
      options.replace ? 0 : keep_earlier_entries(table, read_library_to_update(options.output, table.arch));
  writer.write(table);
  if (kept == 0) return;
  note(fmt::format("Kept {} that {} already held; --replace would drop them.", counted(kept, "tuned size"),
                   options.output.string()));
}

void generate(const GenerateOptions& options) {
  if (options.output.empty() && !options.dry_run) {
    throw Error(ErrorKind::bad_input, "--output is required, unless this is a --dry-run");
  }
  BuildOptions build{.jobs = job_count(options.jobs), .source_folder = options.assembly};
  const std::unique_ptr<Backend> backend = make_backend(hardware_for(options.arch));
  const Config config = load_config(options.config, *backend, options.csv);
  const std::string_view arch = backend->hardware().arch;
  if (!options.dry_run && !options.replace) read_library_to_update(options.output, arch);  // to refuse before the work
  const KernelCheck no_check = [](const Table&) { return std::string(); };
  Recipe recipe = plan_library(*backend, config,
                               assemble_own_kernels(*backend, config, options.dry_run ? no_check : check_own_kernel));
  if (!options.dry_run) {
    Progress progress(fmt::format("Generating kernels for {}", recipe.table.arch));
    build.progress = [&](std::size_t done, std::size_t total) { progress.update(done, total); };
    recipe = build_recipe(*backend, config, std::move(recipe), build);
    write_over_earlier(recipe.table, options);
  }
  for (const std::string& text : notes_on(recipe.omissions)) note(text);
  options.json ? print_json(describe_recipe(recipe, options)) : print_recipe(recipe, options);
}

}  // namespace

Command generate_command() {
  const auto options = std::make_shared<GenerateOptions>();
  return {"generate",
          "Generate an untuned library: a table and code objects",
          "gemmsmith generate examples/small.yaml --arch gfx942 -o my-library",
          {{"CONFIG", &options->config, "Our YAML, Tensile's, or a log of GEMM calls", Presence::required},
           {"--arch ARCH", &options->arch, "Such as gfx942, gfx1100 or sm_90a", Presence::required},
           output_folder_option(options->output, Presence::optional),
           {"--dry-run", &options->dry_run, "List the kernels, and build nothing"},
           {"--replace", &options->replace, "Discard what the folder holds for this architecture, tuned entries too"},
           {"--save-assembly DIR", &options->assembly, "Also save each kernel's assembly or PTX in this folder"},
           csv_types_option(options->csv),
           linear_option(options->csv),
           jobs_option(options->jobs),
           json_option(options->json)},
          [options] { generate(*options); }};
}

}  // namespace gemmsmith
