#pragma once

#include "logic/nvidia/wgmma/schedule.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// The cost model's constants, as `bench_hopper_costs` fits them to timings on an H100. They count nanoseconds, except
/// for the factors and shares. A *line* is 128 bytes, and a *column* is 64 rows of the tile by one line of K.
struct WgmmaCosts {
  // Beginning a launch.
  double launch = 1280, launch_block = 5.35, launch_consumer = 138, launch_cluster = 96;
  // The tensor cores: in one SM, and in all at once, where power lowers the clock.
  double column = 1.03, narrow_row_block = 48.9, narrow_column = 0.436, powered_column = 0.912;
  double tensor_step = 14.3, promotion_share = 0.145, crowding_share = 0.222;
  // One SM's loads. A row of a box may straddle two lines, and begin within a sector.
  double step = 16.5, box = 4.56, received_line = 0.505, multicast_line_factor = 1.5;
  double box_row = 0.406, straddling_row = 0.946, split_sector = 0.933, zero_row = 1.9;
  double edge_row = 1.16, edge_box_row = 0.661, straddling_across_k = 1.33;
  double latency = 16, multicast_latency = 914;
  // L2. Requests for the same line merge on their way, the more so the more clusters make them.
  double l2_row = 0.0143, l2_straddling_factor = 0.423, merged_a_share = 0.0502, merged_b_share = 0.0848;
  double merged_in_clusters_factor = 0.357, multicast_l2_factor = 1.03;
  // Memory, in units of its peak.
  double read_factor = 1.13, write_factor = 1.07, reread_share = 0.0973, scattered_share = 0.0469;
  double idle_sm_share = 0.102, idle_sm_share_in_fours = 0.0679, memory_line_of_sm = 1.3;
  // Each tile's end. Lines of D count in one of three ways.
  double tile = 734, rounded_line = 0.709, store_box = 31.1;
  double mapped_line = 1.55, straddling_line = 2.76, unmapped_line = 17.7, wide_line = 4.9;
  double last_subtile = 151;
  // The epilogue's terms, for each line of accumulators or of C.
  double vector_line = 0.529, activation_line = 2.11, last_activation_line = 0.0575, staged_line = 3.65,
         unstaged_line = 23.2, loop_subtile = 160;
  // Split K.
  double exchange = 124, exchanged_line = 3.09, exchange_split = 131;
  double reduction = 835, partial_line = 0.132, reduced_line = 0.0526, reduction_split = 21.5, reduction_sharer = 4.31;
  // A realigning loader.
  double realigning_step = 246, copied_row = 0.12, shifted_row = 3.63, realigning_tile = 434, copied_l2_row = 0.0174,
         realigning_launch = 333;
  // Repacking.
  double repack = 637, copied_line = 0.0741, transposed_line = 0.0756;
};

/// Predicts one kernel's time on one problem, between other kernels of a program, with its operands in memory.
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
    double tensor = 0, power = 0, receiving = 0, requesting = 0, l2_a = 0, l2_b = 0, realigning = 0;
  };

  /// Returns L2's part.
  double add_loads(const OperandGeometry& operand, int alignment, std::int64_t length);
  double edge_step(const Schedule& schedule) const;
  double exposed_epilogue(const Schedule& schedule) const;
  double memory_lines(const Schedule& schedule) const;
  double output_lines(const Schedule& schedule) const;
  double l2_step(const Schedule& schedule) const;
  double beginning(const Schedule& schedule) const;
  double round(const Schedule& schedule, double blocks, double block_memory_lines) const;
  double ending(const Schedule& schedule) const;
  double repacking() const;

  const WgmmaCosts& costs_;
  const Problem& problem_;
  const Hardware& hardware_;
  int blocks_per_sm_;
  Geometry geometry_;
  Repacking part_;
  double boxes_, accumulator_lines_;
  bool stores_by_tma_, stages_c_, has_activation_, straddles_;
  Step step_;
};

}  // namespace gemmsmith::hopper
