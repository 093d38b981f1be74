#include "logic/gemm/launch_plan.hpp"

#include "logic/amdgpu/planner.hpp"
#include "logic/nvidia/planner.hpp"

namespace gemmsmith {

const LaunchPlanner& launch_planner(const Hardware& hardware) {
  return hardware.vendor() == Vendor::amd ? amdgpu::launch_planner() : hopper::launch_planner();
}

}  // namespace gemmsmith
