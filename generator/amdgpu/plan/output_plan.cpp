#include "generator/amdgpu/plan/output_plan.hpp"

#include <bit>

#include "logic/amdgpu/arguments.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Shifts each column of a strip to other banks.
constexpr int kStripPadding = 16;
constexpr int kFewestStripColumns = 2;
/// Each row that a lane holds also takes registers for its scale and its bias.
constexpr int kMostLaneRows = 8;
/// Waves that shared k have a small tile, so short runs keep more of their lanes at work.
constexpr int kSharedLaneRows = 4;
constexpr int kStripNumberBits = 16;

/// The most registers of values in a strip. More of them share each branch, but cost occupancy, and in an
/// extended kernel much code.
int strip_registers(const OutputShape& shape) {
  return shape.target.one_wave_fills_simd() && !shape.is_extended ? 32 : 16;
}

/// A cell fills whole registers, also when a gated activation has halved it.
int fewest_cell_rows(const OutputShape& shape) { return ceil_div(shape.is_extended ? 8 : 4, size_of(shape.d)); }

OutputPlan start_plan(const OutputShape& shape) {
  OutputPlan plan;
  plan.value_bytes = size_of(part_type(shape.compute));
  plan.element_bytes = plan.value_bytes * parts_of(shape.compute) * parts_of(shape.compute);
  plan.cells.patch_rows = shape.a.wave_rows();
  plan.cells.patch_columns = shape.b.wave_rows();
  return plan;
}

/// Numbers the strips in the order of their first columns. The fractions of an instruction lie `step` columns apart.
void number_strips(OutputPlan& plan, const OperandPlan& b, int step) {
  const int interleaved_bits = log2_of(b.spacing());
  const int fraction_bits = log2_of(plan.fractions);
  plan.strips = b.instructions() * plan.fractions / plan.instructions;
  plan.strip_columns = {
      {0, interleaved_bits},
      {interleaved_bits, fraction_bits, step * b.spacing()},
      {interleaved_bits + fraction_bits, kStripNumberBits, b.lane_row.size() * b.spacing() * plan.instructions}};
}

}  // namespace

int rows_for_register_output(const OutputShape& shape) {
  const OperandPlan& a = shape.a;
  const DataType d = shape.d;
  // Loads straight into LDS cannot reorder rows that are neighbours in memory.
  const bool can_interleave = a.k_contiguous || !a.direct;
  const int rows = can_interleave ? std::min(rows_per_lane(d), lowest_bit(a.instructions())) : a.chunk.free;
  // No swizzle spares the writes their bank conflicts if a thread's block spreads over more than two lanes' rows.
  if (rows > a.chunk.free && a.block.free > 2 * rows) return 0;
  const bool fits = rows >= a.chunk.free && rows <= rows_per_lane(d) && a.instructions() <= kMostLaneRows;
  return fits && rows >= fewest_cell_rows(shape) ? rows : 0;
}

OutputPlan plan_register_output(const OutputShape& shape) {
  const LaneMap& lanes = shape.lanes;
  OutputPlan plan = start_plan(shape);
  plan.from_registers = true;
  const int column_registers = shape.a.instructions() * plan.value_bytes / 4;
  while (lanes.d_values / plan.fractions * column_registers > strip_registers(shape)) plan.fractions *= 2;

  // The instruction's rows are D's columns, and its columns are D's rows.
  LaneCells& cells = plan.cells;
  cells.rows = shape.a.interleave;
  cells.runs = shape.a.instructions() / cells.rows;
  cells.run_step = lanes.n() * cells.rows;
  cells.first_row = lanes.d_column * cells.rows;
  cells.columns = lanes.d_values / plan.fractions;
  cells.column_step = lanes.d_row_step * shape.b.spacing();
  cells.first_column = lanes.d_row * shape.b.spacing();
  cells.idle_from = cells.first_column.size() * cells.first_column.stride;
  number_strips(plan, shape.b, cells.columns * lanes.d_row_step);
  return plan;
}

OutputPlan plan_lds_output(const OutputShape& shape) {
  OutputPlan plan = start_plan(shape);
  LaneCells& cells = plan.cells;
  const bool is_shared = shape.k_waves > 1;
  cells.rows =
      std::min(rows_per_lane(shape.d), is_shared ? std::max(kSharedLaneRows, fewest_cell_rows(shape)) : kMostLaneRows);
  const int row_bits = std::bit_width(static_cast<unsigned>(cells.patch_rows / cells.rows - 1));
  const Digit lane_column{row_bits, std::max(log2_of(shape.target.wave_size * shape.k_waves) - row_bits, 0)};
  const auto rounds = [&] { return ceil_div(plan.lds_columns, lane_column.size()); };

  plan.column_bytes = cells.patch_rows * plan.element_bytes + kStripPadding;
  plan.lds_columns = shape.lanes.n() * (is_shared ? lowest_bit(shape.b.instructions()) : 1);
  // Narrower strips take more passes, which is better than costing the main loop its occupancy.
  while (plan.lds_columns > kFewestStripColumns &&
         (shape.waves * plan.lds_bytes() > shape.lds_to_spare ||
          rounds() * cells.rows * size_of(shape.compute) / 4 > strip_registers(shape))) {
    plan.lds_columns /= 2;
  }
  plan.fractions = std::max(shape.lanes.n() / plan.lds_columns, 1);
  plan.instructions = std::max(plan.lds_columns / shape.lanes.n(), 1);

  cells.first_row = {0, row_bits, cells.rows};
  cells.first_column = lane_column * shape.b.spacing();
  cells.columns = rounds();
  cells.column_step = lane_column.size() * shape.b.spacing();
  cells.idle_from = plan.lds_columns * shape.b.spacing();
  number_strips(plan, shape.b, plan.lds_columns);
  return plan;
}

}  // namespace gemmsmith::amdgpu
