#pragma once

#include "generator/amdgpu/isa/ir.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

Program emit_gemm(const KernelPlan& plan);

}  // namespace gemmsmith::amdgpu
