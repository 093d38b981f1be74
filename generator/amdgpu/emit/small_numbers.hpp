#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/types/data_type.hpp"

// The elements and the scales of quantised operands, as f32, on any target.

namespace gemmsmith::amdgpu {

/// The element that starts at this bit of a VGPR. The bit may be a VGPR for a type of 4 bits.
Reg decode_element(Builder& b, Reg word, Operand bit, DataType type);

/// A scale or an offset that was loaded alone.
Reg decode_scale(Builder& b, Reg word, DataType type);

/// The bits of a scale of one.
unsigned unit_scale(DataType type);

}  // namespace gemmsmith::amdgpu
