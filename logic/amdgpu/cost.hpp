#pragma once

#include <cstddef>
#include <limits>

#include "logic/amdgpu/cost_constants.hpp"
#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::amdgpu {

double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware);
/// With other constants than the family's own, for fitting them.
double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants);

/// The K split predicted fastest within the workspace. It leaves no K range empty, and the tile group at 0.
/// It skips whatever cannot take less than `to_beat` seconds.
Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit, double to_beat = std::numeric_limits<double>::infinity());

/// The tile group that makes the tiles which share an L2 cache load the least: what a group of 0 stands for.
int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
