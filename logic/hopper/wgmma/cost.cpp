#include "logic/hopper/wgmma/cost.hpp"

#include "logic/hopper/wgmma/schedule.hpp"

namespace gemmsmith::hopper {

double wgmma_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) {
  const Geometry geometry(*solution.kernel);
  const Schedule schedule =
      make_schedule(geometry, solution.kernel->workgroups_per_unit, {problem.m, problem.n, problem.k, problem.batch},
                    solution.options.split_k, hardware);
  if (schedule.items == 0) return 0;
  const auto real = [](auto value) { return static_cast<double>(value); };
  const double blocks = real(schedule.items * schedule.cluster_blocks);
  const double rounds = std::max(real(ceil_div(schedule.items, schedule.clusters)),
                                 real(ceil_div(schedule.items * schedule.cluster_blocks, hardware.compute_units)));
  const double steps = real(ceil_div(schedule.steps, schedule.splits()));
  const double loaded = 1.0 * geometry.a.bytes() / geometry.a.sharers + 1.0 * geometry.b.bytes() / geometry.b.sharers;
  const double matrix = geometry.a.bytes() * std::max(1.0 * geometry.tile.n, 32 + geometry.tile.n / 2.0) / 2048;
  const double cycles = std::max(rounds * (steps * std::max(matrix, geometry.stage_bytes() / 50.0) + 400),
                                 blocks * steps * loaded / 3500);
  const double bytes = real(problem.batch) * real((problem.m + problem.n) * problem.k * geometry.a.element_bytes +
                                                  problem.m * problem.n * size_of(problem.type.types.d));
  const double reduction = schedule.workspace_splits > 1 ? 2e-6 + real(schedule.partial_sum_bytes) / 1.5e12
                           : schedule.cluster_splits > 1 ? 0.5e-6 + geometry.tile.m * geometry.tile.n * 1e-10
                                                         : 0;
  return 2e-6 + reduction + std::max(cycles / hardware.clock_hz, bytes / hardware.memory_bytes_per_second) +
         0.1 * cycles / hardware.clock_hz + blocks * steps * loaded / 1e14;
}

}  // namespace gemmsmith::hopper
