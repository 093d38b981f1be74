#include "tuner/measure/sweep.hpp"

#include <algorithm>
#include <set>

#include "logic/library/selection.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/verify/random.hpp"

namespace gemmsmith {
namespace {

/// A case that the kernel accepts. The first is never trivial, so that one case for each kernel already says much.
Job draw_job(const Kernel& kernel, const Hardware& hardware, std::uint64_t seed, bool is_first) {
  constexpr int kMostAttempts = 1000;
  Job job;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    job.test = random_test_case(verification::random_bits(seed, attempt) >> 32, kernel.type, limits_for(kernel));
    const Problem& problem = job.test.problem;
    const bool is_full = problem.m > kernel.tile.m && problem.n > kernel.tile.n && problem.k > 3 * kernel.tile.k &&
                         problem.batch > 0 && !job.test.alpha.is_known_zero();
    if (accepts(kernel, problem) && (is_full || !is_first)) break;
  }
  verification::Dice dice(seed);
  job.options = {.split_k = dice.pick({1, 1, 2, 3}), .tile_group = dice.pick({0, 0, 1, 2})};
  if (!launch_planner(hardware).allows({&kernel, job.options}, job.test.problem)) job.options = {};
  return job;
}

}  // namespace

SweepResult sweep_library(Bench& bench, const Table& table, const std::filesystem::path& folder, int cases_per_kernel,
                          const Budget& budget, const std::function<void(std::size_t, std::size_t)>& progress) {
  Table loaded = table;
  load_code_objects(loaded, folder);
  SweepResult result;
  std::set<std::string_view> failed;
  const std::size_t total = table.kernels.size() * cases_per_kernel;
  for (std::size_t number = 0; number < total && budget.remaining() > 0; ++number) {
    progress(number, total);
    const Kernel& kernel = table.kernels[number % table.kernels.size()];
    if (failed.contains(kernel.name)) continue;
    const bool is_first = number < table.kernels.size();
    const Job job = draw_job(kernel, bench.info().hardware, number, is_first);
    const Outcome outcome = bench.perform(job, library_of_one(loaded, kernel), patience_seconds(job, bench.info()));
    result.kernels += is_first ? 1 : 0;
    ++result.cases;
    if (outcome.ok()) continue;
    failed.insert(kernel.name);
    result.incidents.push_back({solution_name({&kernel, job.options}), to_string(job.test), outcome});
  }
  return result;
}

}  // namespace gemmsmith
