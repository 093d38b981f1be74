#pragma once

#include "generator/amdgpu/emit/builder.hpp"

namespace gemmsmith::amdgpu {

/// Applies the Activation in the SGPR `activation` to f32 values, in place. NaN stays NaN.
void emit_activation(Builder& b, Reg activation, Reg values);

}  // namespace gemmsmith::amdgpu
