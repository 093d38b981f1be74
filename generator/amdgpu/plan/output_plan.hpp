#pragma once

#include <vector>

#include "generator/amdgpu/plan/operand_plan.hpp"

namespace gemmsmith::amdgpu {

/// The elements of D that a lane finishes at once. A cell is a run of consecutive rows in one column, and the lane has
/// `runs` of them in each of `columns` columns. The lanes that work together cover a patch of D, a strip at a time.
struct LaneCells {
  int rows = 1;
  int runs = 1, run_step = 0;
  int columns = 1, column_step = 0;
  /// A lane's first row in the patch, and its first column in the strip.
  Digit first_row, first_column;
  /// Lanes whose first column is this or more have nothing to do.
  int idle_from = 0;
  int patch_rows = 0, patch_columns = 0;

  int count() const { return columns * runs; }
  int values() const { return count() * rows; }
  bool has_idle_columns() const { return first_column.size() * first_column.stride > idle_from; }
};

/// How the accumulators reach D. Either way one loop finishes them strip by strip.
struct OutputPlan {
  /// With A and B swapped in the matrix instruction, neighbouring lanes hold neighbouring rows, and can store straight
  /// from their registers. Otherwise each strip is transposed in LDS, where waves that shared k are summed too.
  bool from_registers = false;
  LaneCells cells;
  /// From a strip's number to its first column. The last digit has no upper end.
  std::vector<Digit> strip_columns;
  int strips = 0;
  int fractions = 1;     // strips that share one instruction's columns
  int instructions = 1;  // whose columns share one strip

  int value_bytes = 0;    // of one real accumulator
  int element_bytes = 0;  // a complex element is still four real accumulators here

  // A wave's strip in LDS.
  int lds_columns = 0;
  int column_bytes = 0;  // with padding
  int lds_bytes() const { return lds_columns * column_bytes; }
};

/// What an output plan starts from.
struct OutputShape {
  const Target& target;
  const LaneMap& lanes;
  const OperandPlan &a, &b;
  DataType d, compute;
  int waves;
  int k_waves;       // of those, how many share each part of the tile
  int lds_to_spare;  // bytes that cost no occupancy
  bool is_extended;
};

/// The consecutive rows that a lane should hold to store straight from registers, or 0 if it cannot.
int rows_for_register_output(const OutputShape& shape);

OutputPlan plan_register_output(const OutputShape& shape);
OutputPlan plan_lds_output(const OutputShape& shape);

}  // namespace gemmsmith::amdgpu
