#pragma once

#include <algorithm>
#include <cstddef>

#include "logic/amdgpu/step_costs.hpp"
#include "logic/gemm/launch_plan.hpp"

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

/// A kernel, with what its price starts from on any problem that is neither empty nor grouped.
class Candidate {
 public:
  /// Times that a kernel cannot beat, which are quick to find and rule out most kernels for most problems.
  struct Floors {
    double unsplit, split;

    double lowest() const { return std::min(unsplit, split); }
  };

  Candidate(const Kernel& kernel, const Hardware& hardware);

  const Kernel& kernel() const { return kernel_; }
  Floors floors(const Problem& problem) const;
  /// It skips whatever cannot take less than `to_beat` seconds.
  Estimate best_options(const Problem& problem, const Floors& floors, std::size_t workspace_limit,
                        double to_beat) const;

 private:
  const Kernel& kernel_;
  const Hardware& hardware_;
  const FamilyCosts& costs_;
  StepCosts step_;
  double joining_seconds_;
};

/// The tile group that makes the tiles which share an L2 cache load the least: what a group of 0 stands for.
int default_tile_group(const Kernel& kernel, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
