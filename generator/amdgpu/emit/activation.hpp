#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/gemm/epilogue.hpp"

namespace gemmsmith::amdgpu {

/// Applies an activation to f32 values, in place. NaN stays NaN.
void emit_activation(Builder& b, Activation activation, Reg values);
/// The same for whichever Activation an SGPR holds.
void emit_activation(Builder& b, Reg activation, Reg values);

}  // namespace gemmsmith::amdgpu
