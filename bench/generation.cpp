// What it costs to plan, emit, assemble and link a tuner's whole search space.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "generator/library_builder.hpp"

namespace gemmsmith {
namespace {

struct Usage {
  double cpu_seconds = 0;
  double peak_megabytes = 0;
};

Usage usage_of(int who) {
  rusage usage{};
  getrusage(who, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), static_cast<double>(usage.ru_maxrss) * 1024 / 1e6};
}

/// The assembler and the linker are child processes, which the benchmark library's own CPU time leaves out.
double cpu_seconds_with_children() { return usage_of(RUSAGE_SELF).cpu_seconds + usage_of(RUSAGE_CHILDREN).cpu_seconds; }

Table build_search_space(const Backend& backend, DataType type, int jobs) {
  std::vector<Kernel> kernels;
  for (const bool trans_a : {false, true}) {
    for (const bool trans_b : {false, true}) {
      const std::vector<Kernel> proposed = backend.propose({{type, type, type}, trans_a, trans_b}, Breadth::search);
      kernels.insert(kernels.end(), proposed.begin(), proposed.end());
    }
  }
  return build_library(backend, kernels, {.jobs = jobs}).table;
}

std::vector<std::uint64_t> checksums(const Table& table) {
  std::vector<std::uint64_t> sums;
  std::ranges::transform(table.code_objects, std::back_inserter(sums), &CodeObject::checksum);
  return sums;
}

void generate(benchmark::State& state, std::string_view arch, DataType type) {
  const std::unique_ptr<Backend> backend = make_backend(hardware_for(arch));
  const int jobs = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  const double cpu_before = cpu_seconds_with_children();
  std::vector<std::uint64_t> first_checksums;
  double kernels = 0;
  while (state.KeepRunning()) {
    const Table table = build_search_space(*backend, type, jobs);
    kernels += static_cast<double>(table.kernels.size());
    if (first_checksums.empty()) first_checksums = checksums(table);
    if (checksums(table) != first_checksums) state.SkipWithError("two builds gave different bytes");
  }
  state.counters["kernels"] = {kernels, benchmark::Counter::kAvgIterations};
  state.counters["jobs"] = jobs;
  state.counters["cpu_ms_per_kernel"] = 1e3 * (cpu_seconds_with_children() - cpu_before) / kernels;
  // A bound: every job's child may be at its largest while this process is.
  state.counters["peak_MB"] = usage_of(RUSAGE_SELF).peak_megabytes + jobs * usage_of(RUSAGE_CHILDREN).peak_megabytes;
}

BENCHMARK_CAPTURE(generate, gfx942_f16, "gfx942", DataType::f16)
    ->Iterations(2)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace gemmsmith
