#include "generator/amdgpu/emit/patch.hpp"

namespace gemmsmith::amdgpu {

Patch::Patch(Builder& b, const LaneCells& lane_cells, Reg m, Reg n, Reg row, Reg column)
    : cells(lane_cells), corner_row(row), corner_column(column) {
  const auto present = [&](Reg extent, Reg corner, int span) {
    return b(Op::s_max_i32, {b(Op::s_min_i32, {b(Op::s_sub_u32, {extent, corner}), span}), 0});
  };
  rows = b.named("rows to store", present(m, row, cells.patch_rows));
  columns = b.named("columns to store", present(n, column, cells.patch_columns));
}

void Patch::place_lanes(Builder& b) {
  lane_column = b.named("lane's column", b.evaluate({{cells.first_column}}));
  lane_row = b.named("lane's row", b.evaluate({{cells.first_row}}));
  if (!cells.has_idle_columns()) return;
  lane_row = b(Op::v_cndmask_b32, {cells.patch_rows, lane_row, b(Op::v_cmp_lt_u32, {lane_column, cells.idle_from})});
}

Reg Patch::padded_rows(Builder& b) const {
  return b(Op::s_and_b32, {b(Op::s_add_u32, {rows, cells.rows - 1}), -cells.rows});
}

Patch Patch::with_half_the_rows(Builder& b) const {
  Patch half = *this;
  for (int* count : {&half.cells.rows, &half.cells.run_step, &half.cells.first_row.stride, &half.cells.patch_rows})
    *count /= 2;
  half.corner_row = b(Op::s_lshr_b32, {corner_row, 1});
  half.rows = b(Op::s_lshr_b32, {rows, 1});
  half.lane_row = b(Op::v_lshrrev_b32, {1, lane_row});
  return half;
}

void Patch::load_columns(Builder& b, Reg values, Reg vector, int element_bytes, Operand first_column) const {
  const Reg descriptor = open_vector(b, vector, corner_column, columns, element_bytes);
  const Reg offset = b(Op::v_lshlrev_b32, {log2_of(element_bytes), b(Op::v_add_u32, {first_column, lane_column})});
  for (int column = 0; column < values.count; ++column) {
    b.memory(Op::buffer_load, {values[column], offset, descriptor}, element_bytes,
             element_bytes * column * cells.column_step);
  }
}

Reg open_vector(Builder& b, Reg vector, Reg first, Reg count, int element_bytes) {
  const Reg address = b.scalar_product(first, element_bytes);
  b.scalar_add(address, address, vector);
  const Reg descriptor = b.buffer_descriptor(address);
  b.emit(Op::s_mul_i32, {descriptor[2], count, element_bytes});
  return descriptor;
}

std::vector<Reg> split_into_cells(Reg strip, const LaneCells& cells) {
  const int size = strip.count / cells.count();
  std::vector<Reg> parts;
  for (int first = 0; first < strip.count; first += size) parts.push_back(strip.slice(first, size));
  return parts;
}

void for_each_piece(Reg tuple, const std::function<void(Reg, int)>& move) {
  for (int first = 0; first < tuple.count; first += 4)
    move(tuple.slice(first, std::min(4, tuple.count - first)), 4 * first);
}

PatchWindow::PatchWindow(Builder& b, const Patch& patch, Reg corner, Reg ld, Operand size_shift, Reg rows)
    : b_(b),
      patch_(patch),
      ld_(ld),
      ld_bytes_(b(Op::s_lshl_b32, {ld, size_shift})),
      rows_(rows),
      size_shift_(size_shift) {
  // Offsets must not wrap, even those of the strip after the last, which is prefetched.
  const Reg longest_ld = b(Op::s_lshr_b32, {(1 << 30) / patch.cells.patch_columns, size_shift});
  is_awkward_ = b.select(above(ld, longest_ld), 1, b(Op::s_and_b32, {rows, patch.cells.rows - 1}));
  descriptor_ = b.named("C's or D's buffer descriptor", b.buffer_descriptor(corner));
  const Reg bytes = b(Op::s_mul_i32, {patch.columns, ld_bytes_});
  b.test(equal(is_awkward_, 0));
  b.emit(Op::s_cselect_b32, {descriptor_[2], bytes, 0});
}

void PatchWindow::place_lanes() {
  Builder& b = b_;
  const Reg column = b(Op::v_mul_lo_u32, {patch_.lane_column, ld_bytes_});
  for (int run = 0; run < patch_.cells.runs; ++run) {
    const Reg row = run == 0 ? patch_.lane_row : b(Op::v_add_u32, {run * patch_.cells.run_step, patch_.lane_row});
    const Reg exists = b(Op::v_cmp_lt_u32, {row, rows_});
    const Reg offset = b(Op::v_add_u32, {column, b(Op::v_lshlrev_b32, {size_shift_, row})});
    run_offsets_.push_back(b(Op::v_cndmask_b32, {kOutOfRange, offset, exists}));
  }
}

void PatchWindow::start_load(std::span<const Reg> cells, Operand first_column) {
  move_plainly(Op::buffer_load, cells, first_column, Pieces::together);
}

void PatchWindow::finish_load(std::span<const Reg> cells, Operand first_column) {
  move_if_awkward(Transfer::load, cells, first_column);
}

void PatchWindow::store(std::span<const Reg> cells, Operand first_column, bool nontemporal) {
  move_plainly(Op::buffer_store, cells, first_column, Pieces::together, nontemporal);
  move_if_awkward(Transfer::store, cells, first_column);
}

void PatchWindow::store_partial_sums(std::span<const Reg> cells, Operand first_column) {
  b_.comment("Store this K range's share in the workspace");
  move_plainly(Op::buffer_store, cells, first_column, Pieces::in_halves_of_column);
}

void PatchWindow::load_partial_sums(std::span<const Reg> cells) {
  move_plainly(Op::buffer_load, cells, 0, Pieces::in_halves_of_column);
}

void PatchWindow::advance(Reg bytes) { b_.scalar_add(descriptor_.slice(0, 2), descriptor_.slice(0, 2), bytes); }

void PatchWindow::move_plainly(Op op, std::span<const Reg> cells, Operand first_column, Pieces pieces,
                               bool nontemporal) {
  Builder& b = b_;
  const LaneCells& shape = patch_.cells;
  Operand distance = first_column.is_reg() ? Operand(b(Op::s_mul_i32, {first_column, ld_bytes_})) : 0;
  const bool skips = shape.columns > 1 && shape.column_step > 1;
  const Reg step = skips ? b(Op::s_mul_i32, {ld_bytes_, shape.column_step}) : ld_bytes_;
  const bool has_halves = pieces == Pieces::in_halves_of_column && cells[0].count > 4;
  const Reg half_column = has_halves ? b(Op::s_lshr_b32, {ld_bytes_, 1}) : Reg{};
  std::vector<Reg> offsets = run_offsets_;
  for (int column = 0; column < shape.columns; ++column, distance = step) {
    for (int run = 0; run < shape.runs; ++run) {
      if (distance.is_reg()) offsets[run] = b(Op::v_add_u32, {distance, offsets[run]});
      for_each_piece(cells[column * shape.runs + run], [&](Reg piece, int offset) {
        const Reg at = has_halves && offset != 0 ? b(Op::v_add_u32, {half_column, offsets[run]}) : offsets[run];
        b.memory(op, {piece, at, descriptor_}, 4 * piece.count, has_halves ? 0 : offset).nontemporal = nontemporal;
      });
    }
  }
}

void PatchWindow::move_if_awkward(Transfer transfer, std::span<const Reg> cells, Operand first_column) {
  Builder& b = b_;
  const LaneCells& shape = patch_.cells;
  const int element_bytes = 4 * cells[0].count / shape.rows;
  const auto move_cell = [&](Reg cell, Reg address, int run, Reg rows_left) {
    const int row = run * shape.run_step;
    const Reg is_whole = b(Op::v_cmp_lt_i32, {row + shape.rows - 1, rows_left});
    b.masked(is_whole, [&] {
      for_each_piece(cell, [&](Reg piece, int offset) {
        if (transfer == Transfer::load) {
          b.memory(Op::global_load, {piece, address}, 4 * piece.count, row * element_bytes + offset);
        } else {
          b.memory(Op::global_store, {address, piece}, 4 * piece.count, row * element_bytes + offset);
        }
      });
    });
    if (shape.rows == 1) return;
    b.masked(b(Op::s_xor, {is_whole, b(Op::v_cmp_lt_i32, {row, rows_left})}),
             [&] { move_cut_cell(transfer, cell, address, row * element_bytes); });
  };
  b.rarely(differs(is_awkward_, 0), [&] {
    const Reg in_first_column = b.vector_multiply_add(patch_.lane_row, element_bytes, descriptor_.slice(0, 2));
    const Reg lane_rows = b(Op::v_sub_u32, {rows_, patch_.lane_row});
    Reg column = b(Op::v_add_u32, {first_column, patch_.lane_column});
    for (int index = 0; index < shape.columns; ++index) {
      if (index > 0) column = b(Op::v_add_u32, {shape.column_step, column});
      const Reg address =
          b.vector_multiply_add(b(Op::v_lshlrev_b32, {log2_of(element_bytes), column}), ld_, in_first_column);
      const Reg rows_left = b(Op::v_cndmask_b32, {0, lane_rows, b(Op::v_cmp_lt_u32, {column, patch_.columns})});
      for (int run = 0; run < shape.runs; ++run) move_cell(cells[index * shape.runs + run], address, run, rows_left);
    }
  });
}

void PatchWindow::move_cut_cell(Transfer transfer, Reg cell, Reg address, int offset) {
  Builder& b = b_;
  const int rows = patch_.cells.rows;
  const int bytes = 4 * cell.count / rows;
  const Reg rows_in_cell = b(Op::s_and_b32, {rows_, rows - 1});
  const int done = b.new_label();
  for (int row = 0; row + 1 < rows; ++row) {
    const Reg word = cell.slice(row * bytes / 4, ceil_div(bytes, 4));
    const int shift = row * bytes % 4 * 8;
    if (transfer == Transfer::store) {
      const Reg element = shift == 0 ? word : b(Op::v_lshrrev_b32, {shift, word});
      b.memory(Op::global_store, {address, element}, bytes, offset + row * bytes);
    } else {
      const Reg element = shift == 0 ? word : b.vgpr();
      b.memory(Op::global_load, {element, address}, bytes, offset + row * bytes);
      if (shift != 0) b.emit(Op::v_lshl_or_b32, {word, element, shift, word});
    }
    if (row + 2 == rows) break;
    b.test(equal(rows_in_cell, row + 1));
    b.branch(Op::s_cbranch_scc1, done);
  }
  b.place(done);
}

}  // namespace gemmsmith::amdgpu
