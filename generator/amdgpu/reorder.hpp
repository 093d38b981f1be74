#pragma once

#include "generator/amdgpu/isa/target.hpp"
#include "generator/backend.hpp"
#include "logic/reorder/kernels.hpp"

namespace gemmsmith::amdgpu {

Planned<Source> emit_reorder(const ReorderKernel& kernel, const Target& target);

}  // namespace gemmsmith::amdgpu
