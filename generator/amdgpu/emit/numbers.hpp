#pragma once

#include <vector>

#include "generator/amdgpu/emit/builder.hpp"

namespace gemmsmith::amdgpu {

/// Registers for one value of the type. Smaller types take a whole one.
inline int registers_of(DataType type) { return (size_of(type) + 3) / 4; }

/// Sets `to` from element `index` of packed data: as f32 if the type is narrower, else as it is.
void widen(Builder& b, Reg to, Reg packed, int index, DataType type);
/// Packs f32 values, to nearest even. 8-bit types saturate, and NaN stays NaN or, in i8, is zero. Wider types come back
/// as they are.
Reg narrow(Builder& b, Reg values, DataType type);
/// Likewise a pair, to 16 bits. It is quicker, since no NaN made from narrow numbers has bits in its lower half.
void narrow_weights(Builder& b, Reg packed, Reg pair, DataType type);

/// Arithmetic on single values of f32, f64, c32, c64 or i32. `to` may be any of the inputs.
void add(Builder& b, DataType type, Reg to, Reg left, Reg right);
/// Adds each value of `terms` to its place in `totals`.
void add_all(Builder& b, DataType type, Reg totals, Reg terms);
void multiply(Builder& b, DataType type, Reg to, Reg factor, Reg other_factor);
/// sum += factor * other_factor
void multiply_add(Builder& b, DataType type, Reg sum, Reg factor, Reg other_factor);

/// An SGPR that is zero exactly if the scalar in `value` is, of either sign.
Reg magnitude_bits(Builder& b, DataType type, Reg value);

}  // namespace gemmsmith::amdgpu
