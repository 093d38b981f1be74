#include "logic/amdgpu/cost.hpp"

#include <algorithm>
#include <cmath>

#include "logic/amdgpu/arguments.hpp"
#include "logic/amdgpu/work_split.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr double kMostSplits = 1024;
/// The reduction keeps this many partial sums in flight for each element.
constexpr double kReductionLoadsInFlight = 8;
constexpr double kNever = std::numeric_limits<double>::infinity();

/// Takes numbers from 0 to 2^63, and is several times faster than std::floor without SSE4.1.
double rounded_down(double value) { return static_cast<double>(static_cast<std::int64_t>(value)); }
double parts_needed(double whole, double part) { return rounded_down((whole + part - 1) / part); }
double tiles_along(std::int64_t extent, int tile) { return parts_needed(static_cast<double>(extent), tile); }

/// As many columns as make the tiles that run together on a die a square of D.
double square_tile_group(const Kernel& kernel, const Hardware& hardware, double tiles_m, double tiles_n) {
  const double together = std::min(1.0 * hardware.compute_units * kernel.workgroups_per_unit, tiles_m * tiles_n);
  const double side = std::sqrt(together * kernel.tile.m / (kernel.tile.n * hardware.dies));
  return std::max(1.0, std::min(rounded_down(side + 0.5), tiles_n));
}

/// What it takes at least to join the ranges of a split K.
double least_joining_seconds(const Kernel& kernel, const Hardware& hardware, const CostConstants& constants) {
  const double bytes = 2.0 * std::get<Traits>(kernel.traits).hand_over_bytes;
  if (bytes == 0) return constants.reduction_seconds;
  return std::min(constants.reduction_seconds,
                  (constants.hand_over_cycles + bytes / constants.hand_over_bytes_per_cycle) / hardware.clock_hz);
}

/// The work of some rounds of workgroups.
struct Load {
  double cycles = 0;  // of the fullest unit
  double steps = 0;   // of all workgroups
  double missed_bytes = 0, stored_bytes = 0;

  void add(const Load& other, double times = 1) {
    cycles += times * other.cycles;
    steps += times * other.steps;
    missed_bytes += times * other.missed_bytes;
    stored_bytes += times * other.stored_bytes;
  }
};

/// One kernel on one problem, priced for any K split.
class Pricing {
 public:
  Pricing(const Kernel& kernel, const Problem& problem, const Hardware& hardware, int tile_group,
          const UnitPaths& paths, const CostConstants& constants, const StepCosts& step)
      : kernel_(kernel),
        hardware_(hardware),
        paths_(paths),
        constants_(constants),
        step_(step),
        units_(hardware.compute_units),
        round_(units_ * kernel.workgroups_per_unit),
        tiles_m_(tiles_along(problem.m, kernel.tile.m)),
        tiles_n_(tiles_along(problem.n, kernel.tile.n)),
        steps_(tiles_along(problem.k, kernel.tile.k)),
        group_(tile_group > 0 ? std::min<double>(tile_group, tiles_n_)
                              : square_tile_group(kernel, hardware, tiles_m_, tiles_n_)) {
    const GemmTypes& types = problem.type.types;
    const Tile& tile = kernel.tile;
    const auto batch = static_cast<double>(problem.batch);
    const double tiles = tiles_m_ * tiles_n_ * batch;
    // The first release's kernels split every tile.
    whole_rounds_ = kernel.declares.argument_version == 1 ? 0 : rounded_down((tiles - 1) / round_);
    last_tiles_ = tiles - whole_rounds_ * round_;

    // The rows that an edge tile lacks are multiplied, but neither loaded nor stored.
    const double rows = static_cast<double>(problem.m) / tiles_m_;
    const double columns = static_cast<double>(problem.n) / tiles_n_;
    const double depth = static_cast<double>(problem.k) / std::max(steps_, 1.0);
    a_bytes_ = rows * depth * step_.element.a;
    b_bytes_ = columns * depth * step_.element.b;
    fetched_bytes_ = with_lines(a_bytes_, problem.type.trans_a ? depth : rows, problem.a, types.a, problem.batch) +
                     with_lines(b_bytes_, problem.type.trans_b ? columns : depth, problem.b, types.b, problem.batch);
    input_bytes_ = (a_bytes_ * tiles_m_ + b_bytes_ * tiles_n_) * steps_ * batch;
    output_bytes_ = rows * columns * size_of(types.d) * (problem.reads_c ? 2 : 1);
    const bool has_slots = kernel.declares.argument_version > 1;
    slot_bytes_ = static_cast<double>(size_of(types.compute())) *
                  (has_slots ? static_cast<double>(std::min<std::int64_t>(round_up(problem.m, kWorkspaceRows), tile.m) *
                                                   std::min<std::int64_t>(problem.n, tile.n))
                             : static_cast<double>(round_up(problem.m, kWorkspaceRows)) / tiles_m_ * columns);

    const auto& traits = std::get<Traits>(kernel.traits);
    handed_over_bytes_ = traits.hand_over_bytes;
    most_handed_over_ = std::min<double>(most_ranges_handed_over(traits), rounded_down(round_ / last_tiles_));
    idle_share_ = runs_persistently(kernel, problem.k) ? constants.persistent_share : 1;
    if (whole_rounds_ > 0) whole_.add(price_round(round_, steps_, output_bytes_, false), whole_rounds_);
  }

  double steps() const { return steps_; }
  /// How often the tiles of the last round would fit on the units, and into a round.
  double unit_fill() const { return units_ / last_tiles_; }
  double most_useful_split() const { return whole_rounds_ > 0 ? round_ / last_tiles_ : kMostSplits; }
  double most_handed_over() const { return most_handed_over_; }
  double workspace_per_range() const { return last_tiles_ * slot_bytes_; }
  double workspace(double split) const {
    return split * last_tiles_ * (hands_over(split) ? kSlotHeaderBytes + handed_over_bytes_ : slot_bytes_);
  }
  /// No split takes less than this, where memory bounds the problem.
  double split_floor() const {
    return constants_.launch_seconds + least_joining_seconds(kernel_, hardware_, constants_) +
           constants_.workgroup_cycles / hardware_.clock_hz +
           input_bytes_ / (hardware_.memory_bytes_per_second * constants_.memory_efficiency);
  }

  double seconds(double split, double steps_per_range) const {
    const double stored = hands_over(split) ? handed_over_bytes_ : split > 1 ? slot_bytes_ : output_bytes_;
    const double workgroups = last_tiles_ * split;
    const double more_rounds = workgroups > round_ ? rounded_down((workgroups - 1) / round_) : 0;
    Load load = whole_;
    if (more_rounds > 0) load.add(price_round(round_, steps_per_range, stored, false), more_rounds);
    load.add(price_round(workgroups - more_rounds * round_, steps_per_range, stored, true));
    return constants_.launch_seconds + chip_seconds(load) +
           (hands_over(split) ? hand_over_seconds(split)
            : split > 1       ? reduction_seconds(split)
                              : 0);
  }

 private:
  bool hands_over(double split) const { return split > 1 && split <= most_handed_over_; }

  /// Caches move whole lines, so short or misaligned columns cost more than their bytes.
  double with_lines(double bytes, double column_length, const MatrixLayout& matrix, DataType type,
                    std::int64_t batch) const {
    const double size = bits_of(type) / 8.0;
    const int overhang = paths_.line_bytes - std::min(column_alignment(matrix, type, batch), paths_.line_bytes);
    const double column = column_length * size;
    if (bytes == 0 || (overhang == 0 && column >= paths_.line_bytes)) return bytes;
    const double lines =
        std::min(std::max<double>(column + overhang, paths_.line_bytes), static_cast<double>(matrix.ld) * size);
    return bytes * (1 + constants_.short_line_share * (lines / column - 1));
  }

  /// The time of the busiest of three resources, which hides nearly all of the others'.
  double overlapped(double first, double second, double third) const {
    const double busiest = std::max({first, second, third});
    return busiest + constants_.unhidden_share * (first + second + third - busiest);
  }

  Load price_round(double workgroups, double steps, double stored_bytes, bool is_last) const {
    // The tiles that run together on a die form a block, whose rows share B and whose columns share A.
    const double together = workgroups / hardware_.dies;
    const double rows = std::clamp(together / group_, 1.0, tiles_m_);
    const double columns = std::clamp(together / rows, 1.0, tiles_n_);
    const double missed = (a_bytes_ * rows + b_bytes_ * columns) / (rows * columns);
    const double waiting =
        constants_.follower_share + (1 - constants_.follower_share) * missed / (a_bytes_ + b_bytes_ + 1);
    const double latency = constants_.hit_cycles + waiting * constants_.miss_cycles;

    const double resident = parts_needed(workgroups, units_);
    const double of_l2 = workgroups / (units_ * paths_.l2_bytes_per_cycle);
    const double loading = std::max({resident * step_.address, fetched_bytes_ * of_l2,
                                     resident * fetched_bytes_ * latency / constants_.bytes_in_flight});
    const double busy = overlapped(resident * step_.simd, resident * step_.lds, loading);
    const double simds_left_idle = std::max(1.0, kUnitSimds * paths_.wave_size / kernel_.threads);
    const double alone = std::max(step_.simd * simds_left_idle, step_.lds) + step_.exposed;
    const double step = overlapped(std::max(busy, alone), latency / step_.lead, 0);

    const double storing =
        stored_bytes * std::max(of_l2 / constants_.store_efficiency, resident / paths_.l1_bytes_per_cycle);
    const double idle = constants_.workgroup_cycles + latency;
    // Over many rounds, the workgroups of a unit drift apart and cover each other's idle ends.
    const double ends = overlapped(resident * step_.ends, storing, 0) +
                        (is_last ? idle : (idle + constants_.dispatch_cycles) * idle_share_ / resident);
    return {steps * step + ends, workgroups * steps, workgroups * steps * missed, workgroups * stored_bytes};
  }

  double last_cache_rate() const {
    const bool has_one = last_cache_bytes_ > 0;
    return hardware_.memory_bytes_per_second * (has_one ? constants_.last_cache_speedup : constants_.memory_efficiency);
  }

  double chip_seconds(const Load& load) const {
    const double evicted = std::max(0.0, 1 - last_cache_bytes_ / (input_bytes_ + load.stored_bytes));
    const double reread = std::max(0.0, load.missed_bytes - input_bytes_) * constants_.reread_share;
    const double beyond_l2 = (load.missed_bytes + load.stored_bytes) / last_cache_rate();
    const double memory = std::max(beyond_l2, (input_bytes_ + (reread + load.stored_bytes) * evicted) /
                                                  (hardware_.memory_bytes_per_second * constants_.memory_efficiency));

    // A chip at its power limit loses clock by the power to the 3/4, as in the timing model.
    const double per_step =
        constants_.matrix_power * step_.matrix + constants_.l2_power * fetched_bytes_ / paths_.l2_bytes_per_cycle;
    const double power =
        (load.steps * per_step / units_ + constants_.miss_power * beyond_l2 * hardware_.clock_hz) / load.cycles;
    const double slowdown = 1 + std::sqrt(power * std::sqrt(power));
    // Memory idles while the first workgroups start and the last end.
    return overlapped(load.cycles * slowdown / hardware_.clock_hz,
                      memory + constants_.workgroup_cycles / hardware_.clock_hz, 0);
  }

  double hand_over_seconds(double split) const {
    const double bytes = parts_needed(last_tiles_ * split, units_) * split * handed_over_bytes_;
    // A launch that hands over is not persistent.
    const double gaps = whole_rounds_ * (1 - idle_share_) * (constants_.workgroup_cycles + constants_.dispatch_cycles);
    return (constants_.hand_over_cycles + bytes / constants_.hand_over_bytes_per_cycle + gaps) / hardware_.clock_hz;
  }

  double reduction_seconds(double split) const {
    constexpr double kBlockBytes = kReductionSide * kReductionSide * 16;
    const double workgroups = last_tiles_ * parts_needed(slot_bytes_, kBlockBytes);
    const double cycles = workgroups / units_ * constants_.reduction_workgroup_cycles +
                          split / kReductionLoadsInFlight * (constants_.hit_cycles + constants_.miss_cycles);
    return constants_.reduction_seconds + cycles / hardware_.clock_hz +
           last_tiles_ * (split * slot_bytes_ + output_bytes_) / last_cache_rate();
  }

  const Kernel& kernel_;
  const Hardware& hardware_;
  const UnitPaths& paths_;
  const CostConstants& constants_;
  const StepCosts& step_;
  double units_, round_;  // the workgroups that the chip holds
  double tiles_m_, tiles_n_, steps_, group_;
  double whole_rounds_ = 0, last_tiles_ = 0;
  double a_bytes_ = 0, b_bytes_ = 0, fetched_bytes_ = 0;  // in a workgroup's step
  double input_bytes_ = 0;                                // of the problem
  double output_bytes_ = 0, slot_bytes_ = 0;              // of a tile
  double handed_over_bytes_ = 0, most_handed_over_ = 0;
  double idle_share_ = 1;
  double last_cache_bytes_ = static_cast<double>(info(hardware_.family).last_cache_bytes);
  Load whole_;
};

/// Of the splits from 2 to `most`.
Estimate best_split(const Pricing& pricing, double most, double workspace_limit) {
  Estimate best{.seconds = kNever};
  const auto improves = [&](double wanted, double factor = 1) {
    const double steps_per_range = parts_needed(pricing.steps(), wanted);
    const double split = parts_needed(pricing.steps(), steps_per_range);
    if (pricing.workspace(split) > workspace_limit) return false;
    const double seconds = pricing.seconds(split, steps_per_range);
    if (seconds * factor >= best.seconds) return false;
    best = {{.split_k = static_cast<int>(split)}, seconds};
    return true;
  };
  // Worth pricing are the largest splits that give each unit one workgroup, two, and so on; or, where the tiles
  // outnumber the units, the first few, which even them out.
  double wanted = 1;
  for (const double per_unit : {1, 2, 3, 4, 8}) {
    if (wanted >= most) break;
    wanted = std::clamp(rounded_down(per_unit * pricing.unit_fill()), wanted + 1, most);
    if (!improves(wanted) && pricing.unit_fill() >= 4) break;
  }
  // A hand-over saves a launch, but takes longer with each range.
  for (wanted = std::min<double>(pricing.most_handed_over(), best.options.split_k - 1);
       wanted >= 2 && improves(wanted);)
    wanted = rounded_down(wanted / 2);
  // With very few tiles, the reduction may cost more than the last units are worth. Leaving them idle must gain
  // more than the model's usual error.
  constexpr double kClearGain = 1.09;
  for (bool gained = true; gained && best.options.split_k >= 2 * kReductionLoadsInFlight;)
    gained = improves(rounded_down(best.options.split_k / 2.0), kClearGain);
  return best;
}

}  // namespace

Candidate::Candidate(const Kernel& kernel, const Hardware& hardware)
    : kernel_(kernel),
      hardware_(hardware),
      costs_(costs_of(hardware)),
      step_(kernel, costs_.paths, costs_.constants),
      joining_seconds_(least_joining_seconds(kernel, hardware, costs_.constants)) {}

Candidate::Floors Candidate::floors(const Problem& problem) const {
  const CostConstants& constants = costs_.constants;
  const auto batch = static_cast<double>(problem.batch);
  const double tiles_m = tiles_along(problem.m, kernel_.tile.m);
  const double tiles_n = tiles_along(problem.n, kernel_.tile.n);
  const double tiles = tiles_m * tiles_n * batch;
  const double steps = tiles_along(problem.k, kernel_.tile.k);
  const double per_unit = 1.0 / hardware_.compute_units;
  const double latency = constants.hit_cycles + constants.follower_share * constants.miss_cycles;
  const double loaded = (static_cast<double>(problem.m) * tiles_n * step_.element.a +
                         static_cast<double>(problem.n) * tiles_m * step_.element.b) *
                        static_cast<double>(problem.k) * batch;
  const double loading = loaded * per_unit * latency / constants.bytes_in_flight;
  const double busy = steps * std::max({step_.simd, step_.lds, step_.address});
  // The matrix unit's power alone costs this many cycles' worth of clock, since x^(3/4) >= x for a share x.
  const double throttled = std::min(constants.matrix_power, 1.0) * tiles * per_unit * steps * step_.matrix;
  const double fixed = throttled + constants.workgroup_cycles + latency + step_.ends;
  const auto seconds = [&](double cycles) { return constants.launch_seconds + (fixed + cycles) / hardware_.clock_hz; };
  return {
      seconds(std::max({parts_needed(tiles, hardware_.compute_units) * busy, loading, steps * latency / step_.lead})),
      seconds(std::max(tiles * per_unit * busy, loading)) + joining_seconds_};
}

Estimate Candidate::best_options(const Problem& problem, const Floors& floors, std::size_t workspace_limit,
                                 double to_beat) const {
  const Pricing pricing(kernel_, problem, hardware_, 0, costs_.paths, costs_.constants, step_);
  const Estimate best{{}, floors.unsplit >= to_beat ? to_beat : pricing.seconds(1, pricing.steps())};
  if (std::min(best.seconds, to_beat) <= std::max(floors.split, pricing.split_floor())) return best;

  const auto room = static_cast<double>(workspace_limit);
  const double most = rounded_down(
      std::min({room / pricing.workspace_per_range(), pricing.steps(), pricing.most_useful_split(), kMostSplits}));
  const Estimate split = best_split(pricing, most, room);
  return split.seconds < best.seconds ? split : best;
}

int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware) {
  return static_cast<int>(square_tile_group(kernel, hardware, tiles_along(problem.m, kernel.tile.m),
                                            tiles_along(problem.n, kernel.tile.n)));
}

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) {
  return predict_seconds(solution, problem, hardware, costs_of(hardware).constants);
}

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants) {
  if (problem.is_grouped()) return predict_seconds(solution, as_equal_batch(problem), hardware, constants);
  if (problem.has_empty_output()) return 0;
  const UnitPaths& paths = costs_of(hardware).paths;
  const StepCosts step(*solution.kernel, paths, constants);
  const Pricing pricing(*solution.kernel, problem, hardware, solution.options.tile_group, paths, constants, step);
  const double steps_per_range = parts_needed(pricing.steps(), solution.options.split_k);
  return pricing.seconds(pricing.steps() == 0 ? 1 : parts_needed(pricing.steps(), steps_per_range), steps_per_range);
}

Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit) {
  if (problem.is_grouped()) return best_options(kernel, as_equal_batch(problem), hardware, 0);
  if (problem.has_empty_output()) return {};
  const Candidate candidate(kernel, hardware);
  return candidate.best_options(problem, candidate.floors(problem), workspace_limit, kNever);
}

}  // namespace gemmsmith::amdgpu
