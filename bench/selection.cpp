// The host's cost of opening a library and of choosing a kernel from it. The device, emu:gfx942 unless
// GEMMSMITH_DEVICE says otherwise, only names the architecture: nothing is launched.

#include <benchmark/benchmark.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <random>

#include "runtime/library/installation.hpp"
#include "runtime/library/library.hpp"

namespace gemmsmith {
namespace {

constexpr ProblemType kHalfTn{{DataType::f16, DataType::f16, DataType::f16}, true, false};
constexpr ProblemType kSingleNn{};
constexpr std::size_t kQueries = 256;

std::shared_ptr<Device> chosen_device() {
  return open_device(environment_variable("GEMMSMITH_DEVICE").value_or("emu:gfx942"));
}

const Library& default_library() {
  static const Library library(chosen_device(), default_library_folder());
  return library;
}

/// Sides from 8 to 16,384, evenly spread in their logarithm. A longer list starts with a shorter one.
std::vector<Problem> random_problems(const ProblemType& type, std::size_t count) {
  std::mt19937_64 random(1);
  const auto side = [&] { return 8 * std::llround(std::exp2(std::uniform_real_distribution(0.0, 11.0)(random))); };
  std::vector<Problem> problems;
  while (problems.size() < count) {
    const std::array<std::int64_t, 3> sides{side(), side(), side()};
    problems.push_back(packed_problem(type, sides[0], sides[1], sides[2]));
  }
  return problems;
}

void time_in_turn(benchmark::State& state, const std::vector<Problem>& problems, const auto& select) {
  std::size_t next = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(select(problems[next]));
    if (++next == problems.size()) next = 0;
  }
}

double resident_bytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

double peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

/// It runs first, so that the process's peak memory is its own.
void open_and_select(benchmark::State& state) {
  const std::shared_ptr<Device> device = chosen_device();
  static const double bytes_before = resident_bytes();
  for ([[maybe_unused]] const auto iteration : state) {
    std::optional<Library> library(std::in_place, device, default_library_folder());
    benchmark::DoNotOptimize(library->selector().select(packed_problem(kHalfTn, 1000, 2000, 3000)));
    state.PauseTiming();
    state.counters["kernels"] = static_cast<double>(library->table().kernels.size());
    library.reset();
    malloc_trim(0);  // the next round must fetch its pages anew, as a new process does
    state.ResumeTiming();
  }
  state.counters["peak_MB"] = (peak_resident_bytes() - bytes_before) / 1e6;
}
BENCHMARK(open_and_select)->Unit(benchmark::kMillisecond);

void cached(benchmark::State& state) {
  const Selector& selector = default_library().selector();
  time_in_turn(state, random_problems(kHalfTn, kQueries),
               [&](const Problem& problem) { return selector.select(problem); });
}
BENCHMARK(cached);

void uncached(benchmark::State& state, const ProblemType& type) {
  const Selector& selector = default_library().selector();
  time_in_turn(state, random_problems(type, kQueries),
               [&](const Problem& problem) { return selector.select_uncached(problem); });
  state.counters["kernels"] = static_cast<double>(selector.kernels_of(type).size());
}
BENCHMARK_CAPTURE(uncached, f16_TN, kHalfTn);
BENCHMARK_CAPTURE(uncached, f32_NN, kSingleNn);

/// Uncached lookups of the same tuned sizes, in tables of more and more of them.
void tuned_lookup(benchmark::State& state) {
  Table table = default_library().table();
  table.tuned.clear();
  for (const Problem& problem : random_problems(kHalfTn, static_cast<std::size_t>(state.range(0)))) {
    const Solution solution = default_library().selector().select_uncached(problem).solution;
    table.tuned.push_back({problem, solution.kernel->name, solution.options});
  }
  const Selector selector(table, default_library().selector().hardware());
  time_in_turn(state, random_problems(kHalfTn, kQueries),
               [&](const Problem& problem) { return selector.select_uncached(problem); });
}
BENCHMARK(tuned_lookup)->Arg(1'000)->Arg(10'000)->Arg(100'000);

}  // namespace
}  // namespace gemmsmith
