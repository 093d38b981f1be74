#pragma once

#include <cstddef>

#include "logic/amdgpu/cost_constants.hpp"
#include "logic/gemm/chooser.hpp"

namespace gemmsmith::amdgpu {

/// Groups are priced as a batch of their mean size, and are never split.
double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware);
/// With other constants than the family's own, for fitting them.
double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                       const CostConstants& constants);

/// The K split predicted fastest within the workspace. It leaves no K range empty, and the tile group at 0.
Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                      std::size_t workspace_limit);

/// Without a reduction among its helpers, a kernel cannot split K.
inline std::size_t usable_workspace(const Kernel& kernel, std::size_t limit) {
  return kernel.helpers.empty() ? 0 : limit;
}

/// It prices the kernels in the order of the times that they cannot beat, until those rule out the rest.
std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware);

/// The tile group that makes the tiles which share an L2 cache load the least: what a group of 0 stands for.
int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
