#pragma once

#include "logic/nvidia/wgmma/schedule.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// The cost model's constants, as `bench_hopper_costs` fits them to timings on an H100. They count nanoseconds, except
/// for the factors and shares. A *line* is 128 bytes, and a *column* is 64 rows of the tile by one line of K.
struct WgmmaCosts {
  // Beginning a launch. One that finds no idle SMs cannot prepare while the one before it runs.
  double launch = 931, launch_block = 6.83, launch_box = 17.5, launch_sharer = 8.34, launch_without_room = 127;
  // The tensor cores: in one SM, and in all at once, where power lowers the clock.
  double column = 1.02, narrow_row_block = 43.7, narrow_column = 0.515, powered_column = 0.945;
  double promotion_share = 0.147, crowding_share = 0.3;
  // One SM's loads. A row of a box may straddle two lines, and begin within a sector.
  double step = 20.1, box = 5.26, received_line = 0.799;
  double box_row = 0.321, straddling_row = 1.24, split_sector = 0.819, zero_row = 0.989;
  double latency = 295, multicast_latency = 779;
  // L2. Requests for the same line merge on their way, the more so the more clusters make them.
  double l2_row = 0.0135, l2_straddling_factor = 0.576, merged_a_share = 0.0255, merged_b_share = 0.0653;
  // Memory, in units of its peak.
  double read_factor = 1.05, write_factor = 0.939, reread_share = 0.167, scattered_share = 0.0792;
  double idle_sm_share = 0.315, idle_sm_share_in_fours = 0.208, memory_line_of_sm = 0.297;
  // Each tile's end. Lines of D count in one of three ways.
  double tile = 522, rounded_line = 0.71, store_box = 26.3;
  double mapped_line = 2.59, straddling_line = 2.56, unmapped_line = 13.8, wide_line = 6.03;
  double last_subtile = 56.2, last_line_of_all = 0.00723;
  // Split K.
  double exchange = 276, exchanged_line = 5.94, exchange_split = 81.9;
  double reduction = 294, partial_line = 1.58, reduced_line = 0.06, reduction_split = 36.5, reduction_sharer = 37.1;
  // Repacking.
  double repack = 1310, copied_line = 0.0842, transposed_line = 0.106;
};

/// Predicts one kernel's time on one problem, among other executions of its kind, with its operands in memory.
class WgmmaModel {
 public:
  /// All the arguments must outlive it.
  WgmmaModel(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const WgmmaCosts& costs = kFitted);

  /// Of all the launches of one execution.
  double seconds(int split_k) const;

 private:
  static const WgmmaCosts kFitted;

  /// Nanoseconds that one block's K step takes from each resource.
  struct Step {
    double tensor = 0, power = 0, receiving = 0, requesting = 0, l2_a = 0, l2_b = 0;
  };

  /// Returns L2's part.
  double add_loads(const OperandGeometry& operand, int alignment, std::int64_t length);
  double memory_lines(const Schedule& schedule) const;
  double output_lines(const Schedule& schedule) const;
  double l2_step(const Schedule& schedule) const;
  double beginning(double blocks) const;
  double round(const Schedule& schedule, double blocks, double block_memory_lines) const;
  double ending(const Schedule& schedule, double blocks) const;
  double repacking() const;

  const WgmmaCosts& costs_;
  const Problem& problem_;
  const Hardware& hardware_;
  int blocks_per_sm_;
  Geometry geometry_;
  Repacking part_;
  double boxes_, accumulator_lines_;
  Step step_;
};

}  // namespace gemmsmith::hopper
