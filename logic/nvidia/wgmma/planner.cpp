#include "logic/nvidia/planner.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "logic/nvidia/wgmma/correction.hpp"
#include "logic/nvidia/wgmma/launch.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"

namespace gemmsmith::hopper {
namespace {

constexpr int kMostSplits = 1024;

/// The m and n of the kernel's code.
std::pair<std::int64_t, std::int64_t> computed_sizes(const Kernel& kernel, const Problem& problem) {
  return is_swapped(kernel) ? std::pair(problem.n, problem.m) : std::pair(problem.m, problem.n);
}

/// Whether half of a cluster's tile would cover the problem's m or n. A smaller kernel then splits K better, and
/// selection is quicker for not asking this one.
bool is_oversized(const Kernel& kernel, const Problem& problem) {
  const Geometry geometry(kernel);
  const auto [m, n] = computed_sizes(kernel, problem);
  return geometry.tile.m * geometry.cluster.m >= 2 * std::max<std::int64_t>(m, kBlockRows) ||
         geometry.tile.n * geometry.cluster.n > 2 * std::max<std::int64_t>(n, 32);
}

int cluster_size(const Kernel& kernel) {
  const auto& traits = std::get<Traits>(kernel.traits);
  return traits.cluster_m * traits.cluster_n;
}

class WgmmaPlanner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    const auto [split_k, tile_group] = solution.options;
    if (split_k < 1 || tile_group < 0) return false;
    if (split_k == 1) return true;
    // Kernels number their work, and the reduction its fragments, in 31 bits.
    const auto [m, n] = computed_sizes(*solution.kernel, problem);
    const double fragments =
        static_cast<double>(ceil_div(m, kBlockRows) * ceil_div(n, 8)) * static_cast<double>(problem.batch);
    return split_k <= kMostSplits && split_k <= ceil_div(problem.k, solution.kernel->tile.k) &&
           fragments * split_k <= kMaxExtent;
  }

  std::size_t workspace_bytes(const Solution& solution, const Problem& problem,
                              const Hardware& hardware) const override {
    return wgmma_workspace_bytes(solution, problem, hardware);
  }

  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    return fitted_correction().seconds({*solution.kernel, problem, hardware}, solution.options.split_k);
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
    Estimate best{.seconds = std::numeric_limits<double>::infinity()};
    const WgmmaModel model(kernel, problem, hardware);
    const auto consider = [&](std::int64_t split_k) {
      const Solution solution{&kernel, {.split_k = static_cast<int>(split_k)}};
      if (!allows(solution, problem)) return;
      const double seconds = fitted_correction().seconds(model, solution.options.split_k);
      if (seconds < best.seconds && workspace_bytes(solution, problem, hardware) <= workspace_limit) {
        best = {solution.options, seconds};
      }
    };
    consider(1);
    if (is_oversized(kernel, problem)) return best;
    // Splitting pays only until the GPU is full a few times over.
    const std::int64_t blocks =
        std::max<std::int64_t>(ceil_div(problem.m, kernel.tile.m) * ceil_div(problem.n, kernel.tile.n), 1) *
        std::max<std::int64_t>(problem.batch, 1);
    const std::int64_t sms = hardware.compute_units;
    // Large clusters leave SMs over, so the split below the largest may be the one that stays within a cluster.
    const std::int64_t filling = sms * kernel.workgroups_per_unit / blocks;
    const std::int64_t steps = ceil_div(problem.k, kernel.tile.k);
    const std::int64_t largest = std::min<std::int64_t>({filling, steps, kLargestCluster / cluster_size(kernel)});
    std::array<std::int64_t, 6> splits{
        2, largest / 2, largest - 1, largest, filling, filling > kLargestCluster ? filling / 2 : 2 * sms / blocks};
    std::ranges::sort(splits);
    for (std::int64_t last = 1; const std::int64_t split_k : splits) {
      if (split_k > last && split_k * blocks <= 4 * sms) consider(last = split_k);
    }
    return best;
  }

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    launch_wgmma(solution, problem, operands, hardware, sink);
  }
};

}  // namespace

const LaunchPlanner& wgmma_planner() {
  static const WgmmaPlanner planner;
  return planner;
}

}  // namespace gemmsmith::hopper
