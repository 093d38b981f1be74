#include "logic/amdgpu/cost.hpp"

#include <algorithm>
#include <cmath>

#include "logic/amdgpu/arguments.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/base/bottleneck.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr CostConstants kConstants;
constexpr int kSimdsPerUnit = 4;
constexpr double kMostSplits = 1024;
/// The reduction keeps about this many partial sums in flight for each element.
constexpr double kReductionLoadsInFlight = 8;

/// The data paths of one compute unit, or workgroup processor.
struct UnitPaths {
  Family family;
  int wave_size;
  int lanes_per_cycle;  // of one SIMD
  int line_bytes;
  double cache_bytes_per_cycle;  // its share of the L2 cache's
  double lds_bytes_per_cycle;
  int operand_copies;  // how often a matrix instruction wants each value in the wave's registers
  /// The clock that a chip at its power limit loses to loading at full rate while it multiplies. It is not fitted: it
  /// makes near ties go to the larger tile, as they do in AMD's own tuning for these chips.
  double load_throttling = 0;
};

constexpr UnitPaths kUnitPaths[] = {
    {Family::cdna2, 64, 16, 64, 37, 128, 1},       {Family::cdna3, 64, 16, 128, 54, 128, 1, 0.1},
    {Family::cdna4, 64, 16, 128, 64, 256, 1, 0.1}, {Family::rdna2, 32, 32, 128, 51, 256, 1},
    {Family::rdna3, 32, 32, 128, 64, 256, 2},      {Family::rdna4, 32, 32, 128, 64, 256, 1},
};

const UnitPaths& unit_paths(const Hardware& hardware) {
  const UnitPaths* paths = std::ranges::find(kUnitPaths, hardware.family, &UnitPaths::family);
  if (paths == std::end(kUnitPaths)) throw Error(ErrorKind::unsupported, "{} has no AMD cost model", hardware.arch);
  return *paths;
}

/// The SIMD cycles in which a far kernel loads one K step, element by element.
double far_load_cycles(const Kernel& kernel, const UnitPaths& paths) {
  constexpr double kInstructionsPerElement = 12;
  return (kernel.tile.m + kernel.tile.n) * kernel.tile.k * kInstructionsPerElement / paths.lanes_per_cycle;
}

/// The SIMD cycles that multiply one K step of a tile, summed over the waves.
double multiply_cycles(const Kernel& kernel, const Traits& traits) {
  const double products = static_cast<double>(kernel.tile.m * kernel.tile.n) * kernel.tile.k;
  const int real_products = is_complex(kernel.type.types.a) ? 4 : 1;
  return products * real_products * traits.instruction_cycles /
         (traits.instruction_m * traits.instruction_n * traits.instruction_k);
}

/// One K step is written to LDS once, and read by each wave that needs it.
double lds_cycles(const Kernel& kernel, const Traits& traits, const UnitPaths& paths) {
  // In a vector kernel each lane holds its own operands.
  const bool vector = traits.instruction_m * traits.instruction_n <= paths.wave_size;
  const int a_reads = kernel.waves.n * (vector ? traits.instruction_n : paths.operand_copies);
  const int b_reads = kernel.waves.m * (vector ? traits.instruction_m : paths.operand_copies);
  const GemmTypes& types = kernel.type.types;
  const int bytes_per_k =
      kernel.tile.m * (1 + a_reads) * size_of(types.a) + kernel.tile.n * (1 + b_reads) * size_of(types.b);
  return bytes_per_k * kernel.tile.k / paths.lds_bytes_per_cycle;
}

/// One K step's tile of A or B, as it is stored.
struct StoredTile {
  double rows, columns;

  /// Caches move whole lines, so short or misaligned columns cost more than their bytes.
  double fetched_bytes(const MatrixLayout& matrix, DataType type, std::int64_t batch, int line_bytes) const {
    const double size = size_of(type);
    const int overhang = line_bytes - std::min(column_alignment(matrix, type, batch), line_bytes);
    const double lines = std::max<double>(rows * size + overhang, line_bytes);
    return columns * std::min(lines, static_cast<double>(matrix.ld) * size);
  }
};

double tiles_along(std::int64_t extent, int tile) { return ceil_div(static_cast<std::uint32_t>(extent), tile); }

/// As many columns as make the tiles that run together on a die a square of D.
double square_tile_group(const Kernel& kernel, const Hardware& hardware, double tiles_n) {
  const double together = hardware.compute_units * kernel.workgroups_per_unit;
  const double side = std::sqrt(together * kernel.tile.m / (kernel.tile.n * hardware.dies));
  return std::max(1.0, std::min(std::floor(side + 0.5), tiles_n));
}

/// One kernel on one problem, priced for any K split. Times are in cycles of the shader clock.
class Pricing {
 public:
  Pricing(const Kernel& kernel, const Problem& problem, const Hardware& hardware, int tile_group,
          const CostConstants& constants)
      : constants_(constants),
        units_(hardware.compute_units),
        occupancy_(kernel.workgroups_per_unit),
        launch_(constants.launch_seconds * hardware.clock_hz),
        per_memory_byte_(hardware.clock_hz / (hardware.memory_bytes_per_second * constants.memory_efficiency)),
        steps_(tiles_along(problem.k, kernel.tile.k)) {
    const GemmTypes& types = problem.type.types;
    const auto m = static_cast<double>(problem.m);
    const auto n = static_cast<double>(problem.n);
    const auto batch = static_cast<double>(problem.batch);
    const double tiles_m = tiles_along(problem.m, kernel.tile.m);
    const double tiles_n = tiles_along(problem.n, kernel.tile.n);
    tiles_ = tiles_m * tiles_n * batch;
    output_bytes_ = m * n * batch * size_of(types.d);
    partial_bytes_ = static_cast<double>(round_up(problem.m, kWorkspaceRows)) * n * batch * size_of(types.compute());

    // The rows that an edge tile lacks are multiplied, but not loaded.
    const double tile_m = m / tiles_m;
    const double tile_n = n / tiles_n;
    const double tile_k = kernel.tile.k;
    const StoredTile a = problem.type.trans_a ? StoredTile{tile_k, tile_m} : StoredTile{tile_m, tile_k};
    const StoredTile b = problem.type.trans_b ? StoredTile{tile_n, tile_k} : StoredTile{tile_k, tile_n};
    const UnitPaths& paths = unit_paths(hardware);
    price_unit(kernel, paths,
               a.fetched_bytes(problem.a, types.a, problem.batch, paths.line_bytes) +
                   b.fetched_bytes(problem.b, types.b, problem.batch, paths.line_bytes));
    per_stored_byte_ *= kernel.tile.m / tile_m;  // a short column takes as many instructions as a whole one

    // The tiles that run together on a die form a block, whose rows share B and whose columns share A.
    const double group = tile_group > 0 ? tile_group : square_tile_group(kernel, hardware, tiles_n);
    const double together = std::min(units_ * occupancy_, tiles_) / hardware.dies;
    const double rows = std::clamp(together / std::min(group, tiles_n), 1.0, tiles_m);
    const double columns = std::clamp(together / rows, 1.0, tiles_n);
    missed_bytes_ = tiles_ * static_cast<double>(problem.k) *
                    (size_of(types.a) * tile_m / columns + size_of(types.b) * tile_n / rows);
  }

  double tiles() const { return tiles_; }
  double steps() const { return steps_; }
  double partial_bytes() const { return partial_bytes_; }

  /// The split past which one more K range costs the reduction more than it saves a workgroup.
  double break_even_split() const { return std::sqrt(steps_ * step_alone_ / reduction_per_range()); }
  /// No split takes less than this.
  double split_floor() const { return 2 * (launch_ + reduction_per_range()) + tiles_ * steps_ * step_busy_ / units_; }

  double cycles(double split, double steps_per_range) const {
    return whole_cycles(split, unit_cycles(split, steps_per_range));
  }

  double whole_cycles(double split, double unit_cycles) const {
    const double memory = (missed_bytes_ + stored_bytes(split) * split) * per_memory_byte_;
    const double gemm = launch_ + bottleneck(unit_cycles * throttling_, memory);
    if (split == 1) return gemm;
    return gemm + launch_ + split * reduction_per_range() + output_bytes_ * per_memory_byte_;
  }

 private:
  double stored_bytes(double split) const { return split > 1 ? partial_bytes_ : output_bytes_; }

  /// The time of the fullest unit, whose resident workgroups fill each other's idle cycles.
  double unit_cycles(double split, double steps_per_range) const {
    const double store = stored_bytes(split) / tiles_ * per_stored_byte_;
    const double busy = steps_per_range * step_busy_ + bottleneck(store, ends_busy_);
    const double alone = steps_per_range * step_alone_ + bottleneck(store, ends_busy_) + constants_.workgroup_cycles;
    const double workgroups = std::ceil(tiles_ * split / units_);
    const double resident = std::min(workgroups, occupancy_);
    const double idle = (alone - busy) / (resident * resident);
    return std::max(workgroups * (busy + idle), std::ceil(workgroups / resident) * alone);
  }

  void price_unit(const Kernel& kernel, const UnitPaths& paths, double step_bytes) {
    const auto& traits = std::get<Traits>(kernel.traits);
    const double simd = multiply_cycles(kernel, traits) + (traits.far ? far_load_cycles(kernel, paths) : 0);
    const double load = step_bytes / (paths.cache_bytes_per_cycle * constants_.cache_load_efficiency);
    const double lds = lds_cycles(kernel, traits, paths);
    step_busy_ = bottleneck(simd / kSimdsPerUnit, std::max(load, lds));
    throttling_ = 1 + paths.load_throttling * load / step_busy_ * simd / kSimdsPerUnit / step_busy_;
    step_alone_ = bottleneck(std::max(step_busy_, simd / kernel.waves.count()) + lds * constants_.exposed_lds_share,
                             constants_.load_cycles / traits.prefetch);
    const double cycles_per_instruction = 1.0 * paths.wave_size / paths.lanes_per_cycle;
    ends_busy_ = constants_.end_instructions * cycles_per_instruction * kernel.waves.count() / kSimdsPerUnit;
    // The whole tile's accumulators pass through LDS, however few of them are stored.
    ends_busy_ +=
        2.0 * kernel.tile.m * kernel.tile.n * size_of(kernel.type.types.compute()) / paths.lds_bytes_per_cycle;
    per_stored_byte_ = 1 / (paths.cache_bytes_per_cycle * constants_.cache_store_efficiency);
  }

  double reduction_per_range() const {
    return partial_bytes_ * per_memory_byte_ + constants_.load_cycles / kReductionLoadsInFlight;
  }

  const CostConstants& constants_;
  double units_, occupancy_, launch_, per_memory_byte_, steps_;
  double tiles_ = 0;
  double step_busy_ = 0;   // how long a K step holds the unit's busiest resource
  double step_alone_ = 0;  // how long it takes a workgroup that has the unit to itself
  double ends_busy_ = 0;   // how long a workgroup's start and end hold the unit
  double throttling_ = 1;
  double per_stored_byte_ = 0;
  double missed_bytes_ = 0;  // of A and B, that the L2 caches fetch
  double output_bytes_ = 0;
  double partial_bytes_ = 0;  // of one K range's sums
};

bool has_empty_output(const Problem& problem) { return problem.m == 0 || problem.n == 0 || problem.batch == 0; }

}  // namespace

int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware) {
  return static_cast<int>(square_tile_group(kernel, hardware, tiles_along(problem.n, kernel.tile.n)));
}

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants) {
  if (has_empty_output(problem)) return 0;
  const Pricing pricing(*solution.kernel, problem, hardware, solution.options.tile_group, constants);
  const double split = solution.options.split_k;
  return pricing.cycles(split, std::ceil(pricing.steps() / split)) / hardware.clock_hz;
}

double seconds_given_unit_cycles(double unit_cycles, const Solution& solution, const Problem& problem,
                                 const Hardware& hardware) {
  if (has_empty_output(problem)) return 0;
  const Pricing pricing(*solution.kernel, problem, hardware, solution.options.tile_group, kConstants);
  return pricing.whole_cycles(solution.options.split_k, unit_cycles) / hardware.clock_hz;
}

Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit) {
  if (has_empty_output(problem)) return {};
  const Pricing pricing(kernel, problem, hardware, 0, kConstants);
  double best_split = 1;
  double best_cycles = pricing.cycles(1, pricing.steps());
  if (best_cycles <= pricing.split_floor()) return {{}, best_cycles / hardware.clock_hz};

  const double most = std::floor(std::min({static_cast<double>(workspace_limit) / pricing.partial_bytes(),
                                           pricing.steps(), pricing.break_even_split(), kMostSplits}));
  // Worth pricing are the largest splits that give each unit one workgroup, two, and so on; or, where the tiles
  // outnumber the units, the first few, which even out the last round.
  const double fill = hardware.compute_units / pricing.tiles();
  double previous = 1;
  for (const int per_unit : {1, 2, 3, 4, 8}) {
    if (previous >= most) break;
    const double wanted = std::clamp(std::floor(per_unit * fill), previous + 1, most);
    previous = wanted;
    const double steps_per_range = std::ceil(pricing.steps() / wanted);
    const double split = std::ceil(pricing.steps() / steps_per_range);
    if (const double cycles = pricing.cycles(split, steps_per_range); cycles < best_cycles) {
      best_cycles = cycles;
      best_split = split;
    }
  }
  return {{.split_k = static_cast<int>(best_split)}, best_cycles / hardware.clock_hz};
}

}  // namespace gemmsmith::amdgpu
