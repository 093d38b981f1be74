#include "logic/amdgpu/cost.hpp"

#include <algorithm>
#include <cmath>

#include "logic/arithmetic.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kSimdsPerUnit = 4;
constexpr int kWidestLoadBytes = 16;
constexpr int kMostSplits = 1024;
/// The reduction keeps about this many partial sums in flight for each element.
constexpr double kReductionLoadsInFlight = 8;

/// The time of two activities that overlap: the longer one's, and a little more where they are alike.
double overlapped(double first, double second) {
  const double a = first * first;
  const double b = second * second;
  return std::sqrt(std::sqrt(a * a + b * b));
}

/// How many times longer than whole 16-byte loads it takes to load columns with this guarantee.
double narrow_load_factor(int alignment, DataType type) {
  const int width = std::max(alignment, size_of(type));
  return width >= 4 && alignment > 1 ? 1 : std::max(1.0, kWidestLoadBytes / 2.0 / width);
}

/// One kernel on one problem, priced for any K split. Times are in cycles.
class Pricing {
 public:
  Pricing(const Kernel& kernel, const Problem& problem, const Hardware& hardware, int tile_group,
          const CostConstants& constants)
      : constants_(constants),
        units_(hardware.compute_units),
        occupancy_(kernel.workgroups_per_unit),
        launch_(constants.launch_seconds * hardware.clock_hz),
        cycles_per_memory_byte_(hardware.clock_hz / (hardware.memory_bytes_per_second * constants.memory_efficiency)) {
    const auto& traits = std::get<Traits>(kernel.traits);
    const GemmTypes& types = problem.type.types;
    const Tile& tile = kernel.tile;
    const auto m = static_cast<double>(problem.m);
    const auto n = static_cast<double>(problem.n);
    const auto batch = static_cast<double>(problem.batch);
    const auto tiles_m = static_cast<double>(ceil_div(problem.m, tile.m));
    const auto tiles_n = static_cast<double>(ceil_div(problem.n, tile.n));
    tiles_ = tiles_m * tiles_n * batch;
    steps_ = static_cast<double>(ceil_div(problem.k, tile.k));

    const double instructions = static_cast<double>(tile.m * tile.n * tile.k) * (is_complex(types.a) ? 4 : 1) /
                                (traits.instruction_m * traits.instruction_n * traits.instruction_k);
    const double multiply = instructions * traits.instruction_cycles / constants.multiply_efficiency;
    const double a_bytes = size_of(types.a) * tile.k * m / tiles_m;
    const double b_bytes = size_of(types.b) * tile.k * n / tiles_n;
    const double load = (a_bytes * narrow_load_factor(kernel.predicates.alignment_a, types.a) +
                         b_bytes * narrow_load_factor(kernel.predicates.alignment_b, types.b)) /
                        constants.load_bytes_per_cycle;
    step_busy_ = overlapped(multiply / kSimdsPerUnit, load);
    step_alone_ = overlapped(std::max(step_busy_, multiply / kernel.waves.count()) + constants.step_cycles,
                             constants.load_cycles / std::max(traits.prefetch, 1));

    const double together = std::max(1.0, std::min(units_ * occupancy_, tiles_) / hardware.dies);
    const double rows = std::clamp(together / std::min<double>(tile_group, tiles_n), 1.0, tiles_m);
    const double columns = std::clamp(together / rows, 1.0, tiles_n);
    input_bytes_ = tiles_ * steps_ * (a_bytes / columns + b_bytes / rows);
    output_bytes_ = m * n * batch * size_of(types.d);
    partial_bytes_ = m * n * batch * size_of(types.compute());
  }

  double tiles() const { return tiles_; }
  double steps() const { return steps_; }
  double partial_bytes() const { return partial_bytes_; }

  /// Past this split, one more K range costs the reduction more than it saves a workgroup.
  double break_even_split() const { return std::sqrt(steps_ * step_alone_ / reduction_per_range()); }

  double cycles(double split) const {
    const double steps = std::ceil(steps_ / split);
    const double stored = split > 1 ? partial_bytes_ : output_bytes_;
    const double store = stored / tiles_ / constants_.store_bytes_per_cycle;
    const double per_unit = std::ceil(tiles_ * split / units_);
    const double busy = per_unit * (steps * step_busy_ + store);
    const double alone = constants_.workgroup_cycles + constants_.load_cycles + steps * step_alone_ + store;
    const double units = std::max(busy + constants_.workgroup_cycles, std::ceil(per_unit / occupancy_) * alone);
    const double gemm = launch_ + overlapped(units, (input_bytes_ + stored * split) * cycles_per_memory_byte_);
    if (split == 1) return gemm;
    return gemm + launch_ + split * reduction_per_range() + output_bytes_ * cycles_per_memory_byte_;
  }

 private:
  double reduction_per_range() const {
    return partial_bytes_ * cycles_per_memory_byte_ + constants_.load_cycles / kReductionLoadsInFlight;
  }

  const CostConstants& constants_;
  double units_, occupancy_, launch_, cycles_per_memory_byte_;
  double tiles_ = 0, steps_ = 0;
  /// A K step occupies the unit's busiest resource for the first, and takes a lone workgroup the second.
  double step_busy_ = 0, step_alone_ = 0;
  double input_bytes_ = 0, output_bytes_ = 0, partial_bytes_ = 0;
};

bool has_empty_output(const Problem& problem) { return problem.m == 0 || problem.n == 0 || problem.batch == 0; }

}  // namespace

int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware) {
  const double together = static_cast<double>(hardware.compute_units * kernel.workgroups_per_unit) / hardware.dies;
  const double square = std::sqrt(together * kernel.tile.m / kernel.tile.n);
  const auto tiles_n = static_cast<double>(ceil_div(problem.n, kernel.tile.n));
  return std::max(1, static_cast<int>(std::min(square + 0.5, tiles_n)));
}

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants) {
  if (has_empty_output(problem)) return 0;
  const auto [split_k, tile_group] = solution.options;
  const int group = tile_group > 0 ? tile_group : default_tile_group(*solution.kernel, problem, hardware);
  return Pricing(*solution.kernel, problem, hardware, group, constants).cycles(split_k) / hardware.clock_hz;
}

Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit) {
  if (has_empty_output(problem)) return {};
  static constexpr CostConstants kConstants;
  const Pricing pricing(kernel, problem, hardware, default_tile_group(kernel, problem, hardware), kConstants);
  const double most = std::floor(std::min({static_cast<double>(workspace_limit) / pricing.partial_bytes(),
                                           pricing.steps(), pricing.break_even_split(), double{kMostSplits}}));
  double best_split = 1;
  double best_cycles = pricing.cycles(1);
  // The splits worth pricing are the largest that give each unit one workgroup, two, and so on.
  double previous = 1;
  for (int per_unit = 1; per_unit <= 4 && previous < most; ++per_unit) {
    const double wanted = std::min(most, std::floor(per_unit * hardware.compute_units / pricing.tiles()));
    if (wanted <= previous) continue;
    previous = wanted;
    const double split = std::ceil(pricing.steps() / std::ceil(pricing.steps() / wanted));
    if (const double cycles = pricing.cycles(split); cycles < best_cycles) {
      best_cycles = cycles;
      best_split = split;
    }
  }
  return {{.split_k = static_cast<int>(best_split)}, best_cycles / hardware.clock_hz};
}

}  // namespace gemmsmith::amdgpu
