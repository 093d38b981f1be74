#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/gemm/epilogue.hpp"

namespace gemmsmith::amdgpu {

/// Applies an activation to f32 values, in place. NaN stays NaN.
void emit_activation(Builder& b, Activation activation, Reg values);
/// The same for whichever Activation an SGPR holds.
void emit_activation(Builder& b, Reg activation, Reg values);

// The activations that take more than one number. NaN stays NaN.
void emit_clamp(Builder& b, Reg values, Operand lowest, Operand highest);
/// The derivative of GELU at one value.
Reg emit_gelu_slope(Builder& b, Reg x);
/// The values alternate gate and value. Both of a pair get its result.
void emit_gated(Builder& b, Activation activation, Reg values);

}  // namespace gemmsmith::amdgpu
