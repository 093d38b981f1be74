#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "generator/amdgpu/isa/opcodes.hpp"
#include "generator/plan/layout.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::amdgpu {

/// Which lane holds what in one multiplication of a wave. The order of k is free, as long as A and B agree on it.
struct LaneMap {
  Digit a_row, b_column;
  Digit k_group;  // lanes that differ here hold different parts of k
  Digit d_row, d_column;
  int d_values;    // in each lane
  int d_row_step;  // between them

  int m() const { return a_row.size(); }
  int n() const { return b_column.size(); }
};

/// An instruction that the main loop can multiply with. A vector instruction is a matrix one of very small k.
struct MatrixInstruction {
  unsigned families;  // a bit for each Family
  DataType a, b;      // as it takes them
  const LaneMap* lanes;
  int k;
  int cycles;
  Op op = Op::matrix;
  std::string_view name;
  std::string_view modifiers;
  /// Wait states before anything but the same multiplication may touch the result.
  int settling = 0;
  /// It takes a register of MX scales for each operand.
  bool scaled = false;

  int k_per_lane() const { return k / lanes->k_group.size(); }
};

/// What happens to an element on its way into LDS, for the matrix instruction to take it.
enum class Conversion {
  none,
  pad_mantissa,  // with zero bytes: a bf16 is the upper half of its f32
  f16_to_f32,
  i8_to_i32,
};

/// The conversion that gives an instruction its operand from elements of the stored type, if there is one.
std::optional<Conversion> find_conversion(DataType stored, DataType operand);

/// The instructions that can multiply stored A and B on a target, the deepest first. They need a conversion only if
/// the target has none for the types themselves. Complex types get those of their parts.
std::vector<const MatrixInstruction*> matrix_instructions(const Target& target, DataType a, DataType b,
                                                          bool scaled = false);

/// f32 for c32, f64 for c64, and any other type itself.
DataType part_type(DataType type);

}  // namespace gemmsmith::amdgpu
