#pragma once

#include "logic/nvidia/wgmma/schedule.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// The cost model's constants, as `bench_hopper_costs` fits them to timings on an H100. They count nanoseconds, except
/// for the factors and shares. A *line* is 128 bytes, and a *column* is 64 rows of the tile by one line of K.
struct WgmmaCosts {
  // Beginning a launch.
  double launch = 1360, launch_block = 5.19, launch_consumer = 163, launch_cluster = 148;
  double first_request_factor = 0.219;
  // The tensor cores: in one SM, and in all at once, where power lowers the clock. A narrow tile waits for shared
  // memory, which its operands are read from and its stages written to.
  double column = 1.04, narrow_row_block = 8.7, narrow_column = 0.448, filled_line = 0.459, powered_column = 0.924;
  double tensor_step = 12.4, promotion_share = 0.168, crowding_share = 0.189;
  // One SM's loads. A row of a box may straddle two lines, and begin within a sector.
  double step = 10.8, box = 6.37, received_line = 0.485, multicast_line_factor = 1.68;
  double box_row = 0.524, straddling_row = 0.521, split_sector = 1.16, zero_row = 1.17;
  double edge_row = 2.09, edge_box_row = 0.65, straddling_across_k = 0.771;
  double latency = 16.2, multicast_latency = 646;
  // L2. Requests for the same line merge on their way, the more so the more clusters make them.
  double l2_row = 0.017, l2_straddling_factor = 0.253, merged_a_share = 0.143, merged_b_share = 0.167;
  double merged_straddling_factor = 0.485, merged_in_clusters_factor = 0.328, multicast_l2_factor = 0.907;
  // Memory, in units of its peak.
  double read_factor = 1.1, write_factor = 1.17, reread_share = 0.00664, scattered_share = 0.0242;
  double idle_sm_share = 0.0609, idle_sm_share_in_fours = 0.109, memory_line_of_sm = 1.22;
  // Each tile's end. Lines of D count by the way that they are stored.
  double tile = 544, rounded_line = 0.722, store_box = 63.2;
  double mapped_line = 1.27, straddling_line = 0.342, unmapped_line = 18.9, wide_line = 4.44;
  double transposed_store_line = 1.55, last_subtile = 89.5;
  // The epilogue's terms, for each line of accumulators or of C.
  double vector_line = 1.13, activation_line = 1.87, staged_line = 3.03, unstaged_line = 32.9, loop_subtile = 153;
  // Split K.
  double exchange = 25.4, exchanged_line = 3.5, exchange_split = 140;
  double reduction = 728, partial_line = 0.812, reduced_line = 0.0618, reduction_split = 15.3, reduction_sharer = 2.15;
  // A realigning loader.
  double realigning_step = 293, copied_row = 0.0166, shifted_row = 3.24, realigning_tile = 516, copied_l2_row = 0.0194,
         realigning_launch = 356;
  // Repacking.
  double repack = 623, copied_line = 0.0679, transposed_line = 0.0831;
};

/// What block scales change, in the same units.
struct ScalingCosts {
  double tensor_factor = 1;
  /// The vector units' part of a step, for each thousand weights that are widened or products that are scaled.
  double thousand = 0, unswapped_thousand = 0;
  /// What only another block on the SM can hide: of each step, and of each thousand that one consumer has.
  double exposed_step = 0, exposed_thousand = 0;
  /// These add to their namesakes, except that the share replaces its own.
  double launch = 0, tile = 0, exchange_split = 0, crowding_share = 0, reduction = 0;
};

/// As `bench_hopper_costs` fits them to timings on an H100.
struct BlockScaleCosts {
  ScalingCosts weights{.tensor_factor = 0.715,
                       .thousand = 17.2,
                       .exposed_step = 97.7,
                       .exposed_thousand = 0.43,
                       .tile = 99.9,
                       .exchange_split = 63.4,
                       .crowding_share = 0.508,
                       .reduction = 43.8};
  ScalingCosts products{.tensor_factor = 0.842,
                        .thousand = 0.633,
                        .unswapped_thousand = 11.4,
                        .exposed_step = 69.8,
                        .exposed_thousand = 8.44,
                        .launch = 698,
                        .tile = 7.44,
                        .exchange_split = 2.85,
                        .crowding_share = 0.065,
                        .reduction = 384};
};

/// Predicts one kernel's time on one problem, between other kernels of a program, with its operands in memory.
class WgmmaModel {
 public:
  /// The hardware and the costs must outlive it.
  WgmmaModel(const Kernel& kernel, const Problem& problem, const Hardware& hardware, const WgmmaCosts& costs = kFitted,
             const BlockScaleCosts& of_scales = kFittedForScales);

  /// Nanoseconds that a round takes from each resource. In a round, each resident block computes one work item.
  struct Round {
    double tensor_cores, power_limit, tma_stores, tma_requests, arriving_data, loader_instructions, load_latency;
    double l2_bandwidth, memory, memory_of_one_sm;

    double time() const;
  };

  /// The nanoseconds of all the launches of one execution, and of some of their parts.
  struct Account {
    Schedule schedule;
    Round first_round{};
    double beginning = 0, ending = 0, repacking = 0, nanoseconds = 0;
  };

  Account account(int split_k) const;
  double seconds(int split_k) const { return 1e-9 * account(split_k).nanoseconds; }

  /// As the kernel computes it.
  const Problem& problem() const { return problem_; }
  const Geometry& geometry() const { return geometry_; }
  const Hardware& hardware() const { return hardware_; }

 private:
  static const WgmmaCosts kFitted;
  static const BlockScaleCosts kFittedForScales;

  /// What one operand asks of L2 in a step, and how much of that can merge with other blocks' requests.
  struct Requests {
    double time = 0, merging = 0;
  };
  /// Nanoseconds that one block's K step takes from each resource.
  struct Step {
    double tensor = 0, exposed = 0, power = 0, receiving = 0, requesting = 0, realigning = 0;
    Requests l2_a, l2_b;
  };

  /// The same for a whole work item.
  struct Item {
    double steps, tile_end, storing, requesting, l2, memory_lines;
  };

  void add_scaling(const BlockScaleCosts& costs);
  Item item_of(const Schedule& schedule) const;
  /// Returns L2's part.
  Requests add_loads(const OperandGeometry& operand, int alignment, std::int64_t length);
  double edge_step(const Schedule& schedule) const;
  double exposed_epilogue(const Schedule& schedule) const;
  double memory_lines(const Schedule& schedule) const;
  double output_lines(const Schedule& schedule) const;
  double l2_step(const Schedule& schedule) const;
  double beginning(const Schedule& schedule) const;
  Round round(const Schedule& schedule, const Item& item, double blocks) const;
  double ending(const Schedule& schedule) const;
  double repacking() const;

  const WgmmaCosts& costs_;
  /// Null without block scales.
  const ScalingCosts* scaling_ = nullptr;
  Problem problem_;
  const Hardware& hardware_;
  int blocks_per_sm_;
  Geometry geometry_;
  Repacking part_;
  double boxes_, accumulator_lines_;
  bool stores_by_tma_, stages_c_, has_activation_, straddles_;
  Step step_;
};

}  // namespace gemmsmith::hopper
