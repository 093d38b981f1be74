#pragma once

#include <cstddef>

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::amdgpu {

/// What the cost model cannot take from a data sheet, as `bench_cost_model --fit` finds it on gfx90a recordings.
struct CostConstants {
  double launch_seconds = 7.89e-6;
  /// A workgroup's start and end: its arguments, its first load and its last store.
  double workgroup_cycles = 1110;
  /// What a wave issues there, which takes its SIMD's time however many workgroups are resident.
  double end_instructions = 222;
  /// A global load's round trip.
  double load_cycles = 876;
  /// The share of its LDS time that a workgroup spends around barriers, where only other workgroups can hide it.
  double exposed_lds_share = 0.424;
  /// The share of its peak that each resource sustains.
  double cache_load_efficiency = 0.815;
  double cache_store_efficiency = 0.203;
  double memory_efficiency = 0.887;
};

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants = {});

/// Adds the launches, the memory traffic and any reduction to the cycles of the fullest compute unit, for a caller that
/// knows those better.
double seconds_given_unit_cycles(double unit_cycles, const Solution& solution, const Problem& problem,
                                 const Hardware& hardware);

/// The K split predicted fastest within the workspace. It leaves no K range empty, and the tile group at 0.
Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit);

/// The tile group that makes the tiles which share an L2 cache load the least: what a group of 0 stands for.
int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
