#pragma once

#include <vector>

#include "generator/amdgpu/plan/kernel_plan.hpp"
#include "generator/backend.hpp"

namespace gemmsmith::amdgpu {

/// Chooses whatever the request leaves out. If nothing fits, the reason is that of the most natural choice.
Planned<KernelPlan> plan_request(const Target& target, const KernelRequest& request);

KernelPlan plan_fallback(const Target& target, const ProblemType& type);

std::vector<KernelPlan> propose_plans(const Target& target, const ProblemType& type, Breadth breadth);

}  // namespace gemmsmith::amdgpu
