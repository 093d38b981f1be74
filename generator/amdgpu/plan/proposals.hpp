#pragma once

#include <vector>

#include "generator/amdgpu/plan/kernel_plan.hpp"
#include "generator/backend.hpp"

namespace gemmsmith::amdgpu {

/// The kernels that a library ships for a type, or all that a search should consider.
std::vector<KernelPlan> propose_plans(const Target& target, const ProblemType& type, Breadth breadth);

}  // namespace gemmsmith::amdgpu
