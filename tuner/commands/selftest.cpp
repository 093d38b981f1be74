#include <algorithm>
#include <memory>

#include "generator/files.hpp"
#include "logic/base/error.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/commands/tuning_output.hpp"
#include "tuner/measure/sweep.hpp"
#include "tuner/measure/worker.hpp"

namespace gemmsmith {
namespace {

struct SelftestOptions {
  std::filesystem::path output, library;
  std::string device;
  std::string budget = "10m";
  int cases = 8;
  bool no_tuning = false;
  int jobs = 0;
};

constexpr double kSweepShare = 0.7;

/// Large, small, skinny and deep problems in the library's commonest types.
Config sample_workload(const Table& table) {
  constexpr std::int64_t kSizes[][3] = {{4096, 4096, 4096}, {1031, 1031, 1031}, {4096, 16, 4096}, {128, 128, 32768}};
  Config config;
  for (const DataType input : {DataType::f16, DataType::f32}) {
    const ProblemType type{{input, input, input}, input == DataType::f16, false};
    if (std::ranges::count(table.kernels, type, &Kernel::type) > 0) config.groups.push_back({type});
  }
  if (config.groups.empty()) config.groups.push_back({table.kernels.at(0).type});
  for (ProblemGroup& group : config.groups) {
    for (const auto& [m, n, k] : kSizes) group.problems.push_back({packed_problem(group.type, m, n, k)});
  }
  return config;
}

Json describe_device(const DeviceInfo& device) {
  return {{"name", device.name},
          {"arch", device.hardware.arch},
          {"compute_units", device.hardware.compute_units},
          {"emulated", device.emulated}};
}

Json run_sweep(Bench& bench, const Table& table, const SelftestOptions& options, const Budget& budget,
               std::vector<Incident>& incidents) {
  std::optional<Progress> progress("Verifying");
  const SweepResult sweep = sweep_library(bench, table, library_folder(options.library), options.cases, budget,
                                          [&](std::size_t done, std::size_t total) { progress->update(done, total); });
  progress.reset();
  Json failures = Json::array();
  for (const Incident& incident : sweep.incidents) {
    note(to_string(incident));
    failures.push_back(to_json(incident));
  }
  incidents = sweep.incidents;
  fmt::print("Ran {} on {} of {}: {} failed.\n", counted(sweep.cases, "case"), sweep.kernels,
             counted(table.kernels.size(), "kernel"), sweep.incidents.size());
  return {{"kernels_in_library", table.kernels.size()},
          {"kernels_run", sweep.kernels},
          {"cases", sweep.cases},
          {"failures", failures}};
}

Json run_tuning(Bench& bench, const Table& table, const SelftestOptions& options, const Budget& budget,
                std::vector<Incident>& incidents) {
  const TemporaryDirectory scratch;
  std::optional<Progress> progress("Tuning");
  const TuningOptions tuning{
      .folder = scratch.path(),
      .shipped_library = library_folder(options.library),
      .budget = budget,
      .jobs = job_count(options.jobs),
      .warn = note,
      .progress = [&](std::size_t done, std::size_t total, const Problem&) { progress->update(done, total); }};
  const TuningResult result = tune(*make_backend(hardware_for(table.arch)), bench, sample_workload(table), tuning);
  progress.reset();
  incidents.insert(incidents.end(), result.incidents.begin(), result.incidents.end());
  print_tuning(result);
  return to_json(result);
}

void run_selftest(const SelftestOptions& options) {
  if (options.cases < 1) throw Error(ErrorKind::bad_input, "--cases is {}, but must be at least 1", options.cases);
  const double seconds = parse_duration(options.budget);
  const Budget budget(seconds);
  const Budget sweep_budget(options.no_tuning ? seconds : kSweepShare * seconds);
  const std::unique_ptr<Bench> bench = open_bench(device_id(options.device, library_folder(options.library)));
  const Table table = read_table(library_folder(options.library), bench->info().hardware.arch);

  // The report is written at each stage: a bad path shows at once, and a missing assembler does not lose the sweep.
  Json report{{"gemmsmith", GEMMSMITH_VERSION}, {"device", describe_device(bench->info())}};
  const auto save = [&] { write_output_file(options.output, json_text(report)); };
  save();
  std::vector<Incident> incidents;
  report.emplace("verification", run_sweep(*bench, table, options, sweep_budget, incidents));
  save();
  if (!options.no_tuning) report.emplace("tuning", run_tuning(*bench, table, options, budget, incidents));
  save();
  fmt::print("Wrote the report to {}\n", options.output.string());
  if (!incidents.empty()) throw Error(ErrorKind::wrong_result, "{} failed", counted(incidents.size(), "kernel"));
}

}  // namespace

Command selftest_command() {
  const auto options = std::make_shared<SelftestOptions>();
  return {"selftest",
          "Verify every kernel of a library on a device, tune a few sizes, and write a report",
          "gemmsmith selftest --device hip:0 -o report.json",
          {{"-o,--output FILE", &options->output, "The JSON report to write", Presence::required},
           library_option(options->library),
           device_option(options->device),
           {"--budget TIME", &options->budget, "Stop after this long (default: 10m)"},
           {"--cases N", &options->cases, "Random problems for each kernel (default: 8)"},
           {"--no-tuning", &options->no_tuning, "Only verify, which needs no assembler"},
           jobs_option(options->jobs)},
          [options] { run_selftest(*options); }};
}

}  // namespace gemmsmith
