#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "logic/base/error.hpp"
#include "runtime/library/call_log.hpp"
#include "runtime/library/library.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/commands/choice_output.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/problem_options.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/measure/median.hpp"
#include "tuner/measure/stopwatch.hpp"
#include "tuner/verify/matrix.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

struct RunOptions {
  ProblemOptions problem;
  std::filesystem::path library;
  std::string device, solution;
  std::string data = "random";
  std::int64_t seed = 1;
  bool verify = false;
  bool json = false;
};

struct RunResult {
  std::optional<Verdict> verdict;
  std::optional<double> seconds;  // only a real GPU gives a time
};

TestCase test_case_of(const RunOptions& options, const Hardware& hardware) {
  if (options.data != "random" && options.data != "integers") {
    throw Error(ErrorKind::bad_input, "--data is '{}', but must be random or integers", options.data);
  }
  const Problem problem = options.problem.problem(hardware);
  const DataType compute = problem.type.types.compute();
  return {problem, parse_scalar("--alpha", options.problem.alpha, compute),
          parse_scalar("--beta", options.problem.beta, compute),
          options.data == "integers" ? DataKind::integers : DataKind::random, static_cast<std::uint64_t>(options.seed)};
}

std::optional<Verdict> run_once(const Library& library, const Choice& choice, const TestCase& test,
                                const RunOptions& options) {
  const Progress progress(
      fmt::format("Running {:.3g} GFLOP on {}", test.problem.flops() / 1e9, library.device().info().id));
  Trial trial(library.device(), test, options.problem.group_values(test.problem));
  CallLog(library.table().arch).append(choice.solution, test.problem, trial.operands());
  const auto launch = [&](const Operands& operands) { library.run(choice.solution, test.problem, operands); };
  if (options.verify) return trial.run(choice.workspace_bytes, launch);
  const DeviceBuffer workspace(library.device(), choice.workspace_bytes);
  Operands operands = trial.operands();
  operands.workspace = workspace.address();
  launch(operands);
  library.device().synchronize();
  return std::nullopt;
}

double median_seconds(const Library& library, const Choice& choice, const TestCase& test) {
  constexpr double kSampleSeconds = 10e-3;
  Stopwatch stopwatch(library.device());
  const auto sample = [&](int launches) {
    return stopwatch.time(library, choice.solution, test.problem, launches, test.alpha, test.beta);
  };
  const int launches = launches_to_fill(kSampleSeconds, sample(1));
  std::vector<double> samples(5);
  for (double& seconds : samples) seconds = sample(launches);
  return median(samples);
}

Json describe_run(const DeviceInfo& device, const Problem& problem, const Choice& choice, const RunResult& result) {
  Json json{{"problem", to_json(problem)}, {"device", device.id}, {"emulated", device.emulated}};
  json.update(to_json(choice));
  json.emplace("seconds", result.seconds ? Json(*result.seconds) : Json());
  json.emplace("tflops", result.seconds ? Json(problem.flops() / *result.seconds / 1e12) : Json());
  json.emplace("verified", result.verdict ? Json(result.verdict->passed()) : Json());
  if (result.verdict) json.emplace("exact", result.verdict->passed() && result.verdict->exact);
  if (result.verdict && !result.verdict->passed()) json.emplace("failure", result.verdict->failure);
  return json;
}

void print_run(const DeviceInfo& device, const Problem& problem, const Choice& choice, const RunResult& result) {
  fmt::print("problem   {}\ndevice    {} ({})\nkernel    {} ({})\n", describe_fully(problem), device.id, device.name,
             solution_name(choice.solution), time_and_origin(choice));
  if (result.seconds) {
    fmt::print("time      {}, {:.1f} TFLOP/s\n", format_seconds(*result.seconds),
               problem.flops() / *result.seconds / 1e12);
  }
  if (result.verdict && result.verdict->passed()) {
    fmt::print("result    verified: all {} elements {} the f64 reference\n",
               problem.rows_d() * problem.n * matrix_operand(problem, Role::d).matrices,
               result.verdict->exact ? "equal" : "are within rounding of");
  }
}

/// The emulator offers as much memory as its board has, but takes it from the host.
void check_host_memory(const Problem& problem) {
  double bytes = 0;
  for (const verification::MatrixShape& shape : verification::shapes_of(problem).all()) {
    bytes += static_cast<double>(shape.rows * shape.columns) * static_cast<double>(shape.distinct_matrices()) *
             bits_of(shape.type) / 8;
  }
  const double host_bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (bytes > host_bytes) {
    throw Error(ErrorKind::bad_input, "the matrices take {:.0f} GB, and the emulator has only this machine's {:.0f} GB",
                bytes / 1e9, host_bytes / 1e9);
  }
}

void run_problem(const RunOptions& options) {
  const std::shared_ptr<Device> device = open_device(device_id(options.device, library_folder(options.library)));
  const TestCase test = test_case_of(options, device->info().hardware);
  const Problem& problem = test.problem;
  const std::shared_ptr<const Library> library = open_library(device, options.library, problem);
  const Selector& selector = library->selector();
  const std::size_t limit = options.problem.workspace_limit();
  const Choice choice =
      options.solution.empty() ? selector.select(problem, limit) : selector.force(options.solution, problem, limit);

  if (device->info().emulated) check_host_memory(problem);
  RunResult result{run_once(*library, choice, test, options)};
  const bool is_wrong = result.verdict && !result.verdict->passed();
  if (!is_wrong && !device->info().emulated && problem.flops() > 0)
    result.seconds = median_seconds(*library, choice, test);
  options.json ? print_json(describe_run(device->info(), problem, choice, result))
               : print_run(device->info(), problem, choice, result);
  if (is_wrong) throw Error(ErrorKind::wrong_result, "wrong result: {}", result.verdict->failure);
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  return {"run", "Run one problem, and time it on a real GPU",
          "gemmsmith run --types f16 --trans TN -m 300 -n 200 -k 100 --alpha 1.5 --beta 0.5 --verify",
          options->problem.options({
              library_option(options->library),
              device_option(options->device),
              {"--verify", &options->verify, "Check every element against an f64 reference"},
              {"--data KIND", &options->data, "random (the default), or integers, whose sums are exact"},
              {"--seed N", &options->seed, "The seed of the data (default: 1)"},
              {"--solution NAME", &options->solution, "Run this one of those that select --explain lists"},
              json_option(options->json),
          }),
          [options] { run_problem(*options); }};
}

}  // namespace gemmsmith
