#pragma once

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::hopper {

/// Hands each kernel to the planner of its family.
const LaunchPlanner& launch_planner();

const LaunchPlanner& wgmma_planner();
const LaunchPlanner& grouped_wgmma_planner();
const LaunchPlanner& simt_planner();

}  // namespace gemmsmith::hopper
