#pragma once

#include <cstddef>

#include "logic/launch_plan.hpp"

namespace gemmsmith::amdgpu {

/// What the cost model cannot take from a data sheet. Cycles are those of the shader clock.
struct CostConstants {
  double launch_seconds = 5e-6;
  /// From a workgroup's start to its first load, and from its last sum to its first store.
  double workgroup_cycles = 2000;
  /// A global load's round trip.
  double load_cycles = 700;
  /// The barriers and LDS round trip of a K step, which only other workgroups can hide.
  double step_cycles = 150;
  /// The share of their peak that the multipliers and the memory sustain.
  double multiply_efficiency = 0.97;
  double memory_efficiency = 0.8;
  /// What one compute unit loads from the L2 cache, and stores to it, in a cycle.
  double load_bytes_per_cycle = 32;
  double store_bytes_per_cycle = 16;
};

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants = {});

/// The K split predicted fastest within the workspace. It leaves no K range empty, and the tile group at 0.
Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit);

/// The tile group that makes the tiles which share an L2 cache load the least: what a group of 0 stands for.
int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
