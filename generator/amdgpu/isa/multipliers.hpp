#pragma once

#include <limits>
#include <string_view>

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
struct Multiplier {
  unsigned families;  // a bit for each Family
  DataType a, b;
  const LaneMap* lanes;
  int k;
  int cycles;
  Op op = Op::matrix;
  std::string_view name;
  std::string_view modifiers;
  /// Wait states before anything but the same multiplication may touch the result.
  int settling = 0;
  /// It takes f32, and the elements are widened on their way into LDS.
  bool widens = false;

  int k_per_lane() const { return k / lanes->k_group.size(); }
};

/// The deepest multiplier no deeper than `max_k`, or null. Complex types get that of their parts.
const Multiplier* find_multiplier(Family family, DataType a, DataType b, int max_k = std::numeric_limits<int>::max());

/// f32 for c32, f64 for c64, and any other type itself.
DataType part_type(DataType type);

}  // namespace gemmsmith::amdgpu
