#include "logic/gemm/launch_plan.hpp"

#include "logic/amdgpu/planner.hpp"
#include "logic/gemm/chooser.hpp"
#include "logic/nvidia/planner.hpp"

namespace gemmsmith {

std::unique_ptr<const Chooser> LaunchPlanner::make_chooser(std::span<const Kernel* const> /*kernels*/,
                                                           const Hardware& /*hardware*/) const {
  return nullptr;
}

const LaunchPlanner& launch_planner(const Hardware& hardware) {
  return hardware.vendor() == Vendor::amd ? amdgpu::launch_planner() : hopper::launch_planner();
}

}  // namespace gemmsmith
