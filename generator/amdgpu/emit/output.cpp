#include "generator/amdgpu/emit/output.hpp"

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

PatchWindow open_destination(Builder& b, DataType d, const LoadedArguments& arguments, const WorkItem& item,
                             const Patch& patch, bool may_split) {
  MatrixArgument matrix(arguments, d, &Arguments::d, &Arguments::stride_d, &Arguments::ldd);
  matrix.follow_pointer(b, item.flags, item.batch);
  const Reg corner = matrix.element(b, item.batch, patch.corner_row, patch.corner_column);
  if (!may_split) return {b, patch, corner, matrix.ld, matrix.size_shift, patch.rows};

  const Reg rows = b.copy(File::sgpr, patch.rows);
  const Reg size_shift = b.copy(File::sgpr, matrix.size_shift);
  b.rarely(has_bit(item.flags, kWritesPartialSums), [&] {
    const MatrixArgument slots = workspace_of(b, arguments, d, patch.cells.rows);
    b.move(corner, slots.element(b, item.slot, b(Op::s_sub_u32, {patch.corner_row, item.row}),
                                 b(Op::s_sub_u32, {patch.corner_column, item.column})));
    b.move(matrix.ld, slots.ld);
    b.move(size_shift, slots.size_shift);
    b.move(rows, patch.padded_rows(b));
  });
  return {b, patch, corner, matrix.ld, size_shift, rows};
}

}  // namespace

MatrixArgument workspace_of(Builder& b, const LoadedArguments& arguments, DataType d, int cell_rows) {
  const DataType compute = compute_type_for(d);
  MatrixArgument slots(arguments, compute, &Arguments::workspace, &Arguments::stride_workspace,
                       &Arguments::ld_workspace);
  if (cell_rows * size_of(compute) <= 16) return slots;
  slots.size_shift = slots.size_shift.constant - 1;
  slots.ld = b(Op::s_lshl_b32, {slots.ld, 1});
  slots.stride = b(Op::s_lshl_b64, {slots.stride, 1});
  return slots;
}

Output::Output(Builder& b, DataType d, const LoadedArguments& arguments, const WorkItem& item, const Patch& patch,
               OutputOptions options)
    : b_(b),
      type_(d),
      options_(options),
      flags_(item.flags),
      patch_(patch),
      destination_(open_destination(b, d, arguments, item, patch_, options.may_split)) {
  b.optionally(has_terms(), [&] { terms_.emplace(b, d, options.features, arguments, item, patch_); });
}

void Output::place_lanes() {
  patch_.place_lanes(b_);
  b_.optionally(has_terms(), [&] { terms_->place_lanes(); });
  destination_.place_lanes();
}

void Output::finish(Reg values, const Strip& strip) {
  Builder& b = b_;
  std::vector<Reg> cells = split_into_cells(values, patch_.cells);

  const int end = b.new_label();
  // Partial sums have no terms. If they are as wide as D's elements, they need no stores of their own either.
  if (options_.may_split && size_of(type_) < 4) {
    b.rarely(
        has_bit(flags_, kWritesPartialSums), [&] { destination_.store_partial_sums(cells, strip.first_column); }, end);
  }
  b.rarely(has_terms(), [&] {
    terms_->apply(values, strip);
    terms_->extended().store_gated(values, strip, end);
  });
  for (Reg& cell : cells) cell = narrow(b, cell, type_);
  b.comment("Store D");
  destination_.store(cells, strip.first_column, options_.nontemporal);
  b.place(end);
}

void Output::close() {
  if (options_.features.has(Feature::amax)) b_.rarely(has_terms(), [&] { terms_->extended().raise_amax(); });
}

}  // namespace gemmsmith::amdgpu
