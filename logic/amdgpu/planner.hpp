#pragma once

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::amdgpu {

/// A split K may take a second launch, of the kernel's one helper, which sums the workspace in order and finishes D.
const LaunchPlanner& launch_planner();

}  // namespace gemmsmith::amdgpu
