// Gemmsmith, through its public API and default library, against cuBLASLt on the rows of a workload.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "bench/cublaslt/results.hpp"
#include "bench/cublaslt/terms.hpp"
#include "bench/cublaslt/track.hpp"
#include "generator/files.hpp"
#include "logic/base/error.hpp"
#include "tuner/measure/median.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::bench {
namespace {

constexpr const char* kDeviceId = "cuda:0";
constexpr std::size_t kTheirPicks = 8;
constexpr std::string_view kUsage = R"(usage: bench_cublaslt WORKLOAD.csv [option...] [--benchmark_filter=REGEX]
  --types=T        such as bf16 (the default), f16:f32, f8:bf16, i8, xf32, f32 or f64
  --terms=NAME     in place of the rows' own: plain, beta (of 1), bias, gelu (with a bias), scales (of rows and
                   columns), gelu_aux, dgelu, dgelu_bgrad, bgrada, bgradb or amax (with a scale for each matrix)
  --workspace=MIB  what each side may use (32)
  --back-to-back   run no foreign kernel between the calls
  --rounds=N       timings of each side, of which the median counts (7)
  --candidates=N   also time our next best solutions, N in all, to show what selection loses (1)
  --output=PREFIX  write PREFIX.csv, PREFIX.md and PREFIX.svg)";

struct Options {
  std::string workload, output, terms;
  Conditions conditions;
  GemmTypes types{DataType::bf16, DataType::bf16, DataType::bf16};
  std::size_t rounds = 7, candidates = 1;
};

std::size_t parse_count(std::string_view text, std::size_t least = 1) {
  std::size_t count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || text.empty() || count < least) {
    throw Error(ErrorKind::bad_input, "'{}' is not a count from {}\n{}", text, least, kUsage);
  }
  return count;
}

Options parse_options(std::span<char*> arguments) {
  Options options;
  for (const std::string_view argument : arguments) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--types=")) {
      options.types = parse_gemm_types(value, Fp8Encoding::ocp);
    } else if (argument.starts_with("--terms=")) {
      options.terms = value;
    } else if (argument.starts_with("--workspace=")) {
      options.conditions.workspace_bytes = parse_count(value, 0) << 20;
    } else if (argument == "--back-to-back") {
      options.conditions.back_to_back = true;
    } else if (argument.starts_with("--rounds=")) {
      options.rounds = parse_count(value);
    } else if (argument.starts_with("--candidates=")) {
      options.candidates = parse_count(value);
    } else if (argument.starts_with("--output=")) {
      options.output = value;
    } else if (!argument.starts_with('-') && options.workload.empty()) {
      options.workload = argument;
    } else {
      throw Error(ErrorKind::bad_input, "unexpected '{}'\n{}", argument, kUsage);
    }
  }
  if (options.workload.empty()) throw Error(ErrorKind::bad_input, "{}", kUsage);
  return options;
}

/// A contender in the timed rounds.
struct Finalist {
  const Contender* contender;
  std::vector<double> seconds;

  double median() const { return gemmsmith::median(seconds); }
};

class Comparison {
 public:
  Comparison(Options options, const std::vector<WorkloadRow>& rows)
      : options_(std::move(options)),
        device_(open_device(kDeviceId)),
        context_(kDeviceId),
        track_(*device_, rows, options_.conditions) {}

  void run(benchmark::State& state, const WorkloadRow& row) {
    const Problem& problem = row.problem;
    const std::vector<Contender> ours =
        our_contenders(context_, problem, options_.conditions.workspace_bytes, options_.candidates);
    const std::vector<Contender> theirs = cublas_.contenders(problem, options_.conditions.workspace_bytes, kTheirPicks);
    if (theirs.empty()) {
      state.SkipWithError("cuBLASLt cannot do this problem");
      ++skipped_;
      return;
    }
    const int calls = track_.warm_up(ours[0], problem);
    track_.warm_up(theirs[0], problem);
    Finalist selected{&ours[0]}, our_other{fastest_alternative(ours, problem, calls)};
    Finalist first_pick{&theirs[0]}, their_other{fastest_alternative(theirs, problem, calls)};
    Trial trial(*device_, {.problem = problem, .beta = {problem.reads_c ? 1.0 : 0.0}, .in_place = true});
    verify(trial, problem, *selected.contender);

    // The chip throttles on power, so whoever runs later runs slower: each round reverses the order.
    std::vector order{&selected, &first_pick, &our_other, &their_other};
    std::erase_if(order, [](const Finalist* finalist) { return finalist->contender == nullptr; });
    for ([[maybe_unused]] const auto round : state) {
      track_.seconds_per_call(*order.back()->contender, problem, calls);  // so that the first has no rested chip
      for (Finalist* next : order) next->seconds.push_back(track_.seconds_per_call(*next->contender, problem, calls));
      std::ranges::reverse(order);
      state.SetIterationTime(selected.seconds.back());
    }

    const auto faster = [](Finalist& first, Finalist& other) -> Finalist& {
      return other.contender != nullptr && other.median() < first.median() ? other : first;
    };
    Finalist& our_best = faster(selected, our_other);
    if (&our_best != &selected) verify(trial, problem, *our_best.contender);
    const Result& result =
        results_.emplace_back(Result{row, ours[0].name, our_best.contender->name, selected.median(), our_best.median(),
                                     first_pick.median(), faster(first_pick, their_other).median()});
    state.counters["ratio"] = result.ratio();
    state.counters["to_best"] = result.ratio_to_best();
    if (options_.candidates > 1) state.counters["to_our_best"] = result.our_best / result.ours;
    state.SetLabel(result.solution);
  }

  void report() const {
    if (results_.empty()) return;
    std::string summary = fmt::format(
        "{} {} on {}, {}, with {} MiB of workspace, against cuBLASLt {}.\nGeometric means; every result of ours was "
        "verified.\n\n{}",
        to_string(options_.types), options_.terms.empty() ? "rows" : options_.terms, device_->info().name,
        options_.conditions.back_to_back ? "back to back" : "between foreign kernels",
        options_.conditions.workspace_bytes >> 20, CublasLt::version(), summary_markdown(results_));
    if (skipped_ > 0) summary += fmt::format("\nRows left out, which cuBLASLt cannot do: {}.\n", skipped_);
    if (options_.candidates > 1) {
      double loss = 0;
      for (const Result& result : results_) loss += result.ours / result.our_best - 1;
      summary += fmt::format("\nOn average the selected solution takes {:.1f}% longer than the best of our first {}.\n",
                             100 * loss / static_cast<double>(results_.size()), options_.candidates);
    }
    fmt::print("\n{}", summary);
    if (options_.output.empty()) return;
    write_file(options_.output + ".csv", results_csv(results_));
    write_file(options_.output + ".md", summary + "\n" + rows_markdown(results_));
    write_file(options_.output + ".svg", results_svg(results_));
  }

 private:
  /// The fastest after the first, by one sample of each, or null. The rounds time it afresh, so luck does not count.
  const Contender* fastest_alternative(std::span<const Contender> contenders, const Problem& problem, int calls) {
    const Contender* fastest = nullptr;
    for (double least = HUGE_VAL; const Contender& contender : contenders.subspan(1)) {
      const double seconds =
          track_.seconds_per_call(contender, problem, std::min(calls, track_.warm_up(contender, problem)));
      if (seconds >= least) continue;
      least = seconds;
      fastest = &contender;
    }
    return fastest;
  }

  static void verify(Trial& trial, const Problem& problem, const Contender& contender) {
    const Verdict verdict =
        trial.run(contender.workspace_bytes, [&](const Operands& operands) { contender.enqueue(operands, nullptr); });
    if (verdict.passed()) return;
    throw Error(ErrorKind::wrong_result, "{} on {}: {}", contender.name, to_string(problem), verdict.failure);
  }

  Options options_;
  std::shared_ptr<Device> device_;
  api::Context context_;
  CublasLt cublas_;
  Track track_;
  std::vector<Result> results_;
  int skipped_ = 0;
};

void compare(const Options& options) {
  std::vector<WorkloadRow> rows = read_workload(options.workload, options.types);
  if (!options.terms.empty()) {
    for (WorkloadRow& row : rows) row.problem = with_terms(row.problem, options.terms);
  }
  Comparison comparison(options, rows);
  for (const WorkloadRow& row : rows) {
    std::string name = fmt::format("{}/{}", row.set, shape_text(row.problem));
    std::ranges::replace(name, ' ', '/');
    benchmark::RegisterBenchmark(name.c_str(), [&](benchmark::State& state) { comparison.run(state, row); })
        ->Iterations(static_cast<benchmark::IterationCount>(options.rounds))
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  comparison.report();
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) try {
  using namespace gemmsmith::bench;
  benchmark::Initialize(&argc, argv, [] { fmt::print("{}\n", kUsage); });
  compare(parse_options(std::span(argv + 1, argv + argc)));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  const auto* ours = dynamic_cast<const gemmsmith::Error*>(&error);
  return ours != nullptr && ours->kind() == gemmsmith::ErrorKind::bad_input ? 2 : 1;
}
