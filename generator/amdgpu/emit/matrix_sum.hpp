#pragma once

#include "generator/amdgpu/isa/target.hpp"
#include "generator/backend.hpp"

namespace gemmsmith::amdgpu {

/// The helper that takes SumArguments.
Source emit_matrix_sum(const Target& target);

}  // namespace gemmsmith::amdgpu
