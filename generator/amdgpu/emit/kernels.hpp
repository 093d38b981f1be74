#pragma once

#include "generator/amdgpu/isa/ir.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

Program emit_gemm(const KernelPlan& plan);

/// Sums the partial results of a split K, in the order of their ranges, and finishes a D of this type.
Program emit_reduction(const Target& target, DataType d);

}  // namespace gemmsmith::amdgpu
