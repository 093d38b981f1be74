#include "generator/amdgpu/emit/output.hpp"

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

PatchWindow open_destination(Builder& b, DataType d, const LoadedArguments& arguments, const WorkItem& item,
                             const Patch& patch, bool may_split) {
  MatrixArgument matrix(arguments, d, &Arguments::d, &Arguments::stride_d, &Arguments::ldd);
  matrix.follow_pointer(b, item.flags, item.batch);
  Reg index = item.batch;
  Reg rows = patch.rows;
  if (may_split) {
    index = b.copy(File::sgpr, index);
    rows = b.copy(File::sgpr, rows);
    matrix.size_shift = b.copy(File::sgpr, matrix.size_shift);
    b.rarely(has_bit(item.flags, kWritesPartialSums), [&] {
      const MatrixArgument workspace(arguments, info(d).accumulator, &Arguments::workspace,
                                     &Arguments::stride_workspace, &Arguments::ld_workspace);
      b.move(matrix.address, workspace.address);
      b.move(matrix.stride, workspace.stride);
      b.move(matrix.ld, workspace.ld);
      b.move(matrix.size_shift.reg, workspace.size_shift);
      b.emit(Op::s_add_u32, {index, b(Op::s_mul_i32, {index, arguments[&Arguments::splits]}), item.split});
      b.emit(Op::s_and_b32, {rows, b(Op::s_add_u32, {rows, patch.cells.rows - 1}), -patch.cells.rows});
    });
  }
  return {b,   patch, matrix.element(b, index, patch.corner_row, patch.corner_column), matrix.ld, matrix.size_shift,
          rows};
}

}  // namespace

Output::Output(Builder& b, DataType d, const LoadedArguments& arguments, const WorkItem& item, const Patch& patch,
               OutputOptions options)
    : b_(b),
      type_(d),
      options_(options),
      flags_(item.flags),
      patch_(patch),
      destination_(open_destination(b, d, arguments, item, patch_, options.may_split)) {
  b.optionally(has_terms(), [&] { terms_.emplace(b, d, arguments, item, patch_); });
}

void Output::place_lanes() {
  patch_.place_lanes(b_);
  b_.optionally(has_terms(), [&] { terms_->place_lanes(); });
  destination_.place_lanes();
}

void Output::finish(Reg values, Operand first_column, std::optional<Operand> next_column) {
  Builder& b = b_;
  const int size = values.count / patch_.cells.count();
  std::vector<Reg> cells;
  for (int first = 0; first < values.count; first += size) cells.push_back(values.slice(first, size));

  const int end = b.new_label();
  // Partial sums have no terms. If they are as wide as D's elements, they need no stores of their own either.
  if (options_.may_split && size_of(type_) < 4) {
    b.rarely(has_bit(flags_, kWritesPartialSums), [&] { destination_.store_padded(cells, first_column); }, end);
  }
  b.rarely(has_terms(), [&] { terms_->apply(values, first_column, next_column); });
  for (Reg& cell : cells) cell = narrow(b, cell, type_);
  destination_.store(cells, first_column, options_.nontemporal);
  b.place(end);
}

}  // namespace gemmsmith::amdgpu
