#include <algorithm>
#include <memory>

#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/kernel_check.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/commands/tuning_output.hpp"
#include "tuner/measure/worker.hpp"

namespace gemmsmith {
namespace {

struct TuneOptions {
  std::vector<std::filesystem::path> configs;
  std::filesystem::path output;
  std::string device, budget, shard;
  bool exhaustive = false;
  int jobs = 0;
  CsvOptions csv;
  bool json = false;
};

Shard shard_of(const TuneOptions& options) {
  if (!options.shard.empty()) return parse_shard(options.shard);
  const Shard shard = shard_from_slurm().value_or(Shard{});
  if (shard.count > 1) note(fmt::format("Tuning shard {}/{}, as this is a Slurm job array.", shard.index, shard.count));
  return shard;
}

Config load_workload(const TuneOptions& options, const Backend& backend) {
  Config config;
  for (const std::filesystem::path& file : options.configs) merge_into(config, load_config(file, backend, options.csv));
  const auto has_sizes = [](const ProblemGroup& group) { return !group.problems.empty() || !group.winners.empty(); };
  if (std::ranges::none_of(config.groups, has_sizes)) {
    throw Error(ErrorKind::bad_input, "{}: there are no sizes to tune", config.groups.front().location);
  }
  return config;
}

void tune_workload(const TuneOptions& options) {
  TuningOptions tuning{.folder = options.output,
                       .shipped_library = shipped_library_folder(),
                       .budget = options.budget.empty() ? Budget() : Budget(parse_duration(options.budget)),
                       .shard = shard_of(options),
                       .exhaustive = options.exhaustive,
                       .jobs = job_count(options.jobs),
                       .warn = note};
  const std::unique_ptr<Bench> bench = open_bench(device_id(options.device, {}));
  const DeviceInfo& device = bench->info();
  const std::unique_ptr<Backend> backend = make_backend(hardware_for(device.hardware.arch));
  const Config config = load_workload(options, *backend);
  if (tuning.budget.remaining() <= 0) {
    note(fmt::format("Reading the input took {:.1f} s, which is all of the budget.", tuning.budget.elapsed()));
  }
  tuning.own_kernels = assemble_own_kernels(*backend, config, check_own_kernel);
  if (device.emulated) note("The emulator cannot measure: these times are modelled.");

  TuningResult result;
  {
    Progress progress(fmt::format("Tuning on {}", device.id));
    tuning.progress = [&](std::size_t done, std::size_t total, const Problem& problem) {
      progress.update(done, total, to_string(problem));
    };
    result = tune(*backend, *bench, config, tuning);
  }
  if (options.json) {
    Json json{
        {"library", options.output.string()}, {"device", device.id}, {"elapsed_seconds", tuning.budget.elapsed()}};
    json.update(to_json(result));
    print_json(json);
  } else {
    print_tuning(result);
    fmt::print("Wrote {} and {} for {} to {}\n", counted(result.kernels, "kernel"),
               counted(result.tuned_sizes, "tuned size"), device.hardware.arch, options.output.string());
  }

  const auto count = [&](Standing standing) {
    return static_cast<std::size_t>(std::ranges::count(result.problems, standing, &ProblemResult::standing));
  };
  if (count(Standing::not_reached) + count(Standing::cut_short) > 0) {
    note(fmt::format("The budget left {} untuned and {} cut short. The same command carries on from here.",
                     counted(count(Standing::not_reached), "problem"), count(Standing::cut_short)));
  }
  if (const std::size_t failed = count(Standing::no_right_kernel)) {
    throw Error(ErrorKind::wrong_result, "no kernel gave a right result for {}", counted(failed, "problem"));
  }
  if (const std::size_t failed = count(Standing::no_memory); failed > 0 && failed == result.problems.size()) {
    throw Error(ErrorKind::device, "{} has too little memory for any of the problems", device.id);
  }
}

}  // namespace

Command tune_command() {
  const auto options = std::make_shared<TuneOptions>();
  return {
      "tune",
      "Find the fastest kernels for a workload, and write them as a library",
      "gemmsmith tune examples/small.yaml -o my-library --budget 10m",
      {{"CONFIG", &options->configs, "Our YAML, Tensile's, logs of GEMM calls or a CSV of shapes", Presence::required},
       output_folder_option(options->output),
       device_option(options->device),
       {"--budget TIME", &options->budget, "Stop after this long, such as 90s, 10m or 1h30m (default: when done)"},
       {"--shard I/N", &options->shard, "Tune one of N parts, for merge (default: a Slurm array task's own)"},
       {"--exhaustive", &options->exhaustive, "Time every candidate, not only the promising ones"},
       csv_types_option(options->csv),
       linear_option(options->csv),
       jobs_option(options->jobs),
       json_option(options->json)},
      [options] { tune_workload(*options); }};
}

}  // namespace gemmsmith
