#pragma once

#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

/// Chooses whatever the request leaves out. If nothing fits, the reason is that of the most natural choice.
Planned<KernelPlan> plan_request(const Target& target, const KernelRequest& request);

KernelPlan plan_fallback(const Target& target, const ProblemType& type);
/// One kernel's code serves all quantised problems with this type of D.
KernelPlan plan_dequantising_fallback(const Target& target, DataType d);

bool multiplies_with_matrices(const Target& target, const ProblemType& type);

/// The bytes of k in a step that suit a tile's area, where `usual` would suit a matrix unit with registers to spare.
int wanted_k_bytes(const Target& target, const ProblemType& type, Grid shape, int usual);

}  // namespace gemmsmith::amdgpu
