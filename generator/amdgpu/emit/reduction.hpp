#pragma once

#include "generator/amdgpu/isa/ir.hpp"
#include "logic/gemm/features.hpp"

namespace gemmsmith::amdgpu {

/// Adds the partial sums of a split K, in the order of their ranges, and finishes a D of this type. Each lane takes
/// `rows` consecutive rows.
Program emit_reduction(const Target& target, DataType d, int rows, Features features);

}  // namespace gemmsmith::amdgpu
