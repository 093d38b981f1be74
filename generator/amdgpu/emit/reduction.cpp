#include "generator/amdgpu/emit/reduction.hpp"

#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/output.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kRangesInFlight = 8;

/// Adds `ranges` slots, one after another, and uses up that SGPR.
Reg add_slots(Builder& b, DataType compute, int rows, PatchWindow& slot, Reg slot_bytes, Reg ranges) {
  const Reg totals = b.vgpr(rows * registers_of(compute));
  b.move(totals, 0);
  const auto for_each_range = [&](const std::function<void(int)>& body) {
    const int done = b.new_label();
    for (int range = 0; range < kRangesInFlight; ++range) {
      body(range);
      if (range + 1 == kRangesInFlight) break;
      b.test(equal(ranges, range + 1));
      b.branch(Op::s_cbranch_scc1, done);
    }
    b.place(done);
  };
  b.repeat([&] {
    std::array<Reg, kRangesInFlight> parts;
    for (Reg& part : parts) b.emit(Op::declare, {part = b.vgpr(totals.count)});
    for_each_range([&](int range) {
      slot.load_partial_sums({&parts[range], 1});
      slot.advance(slot_bytes);
    });
    for_each_range([&](int range) { add_all(b, compute, totals, parts[range]); });
    b.emit(Op::s_sub_u32, {ranges, ranges, kRangesInFlight});
    return Condition{Op::s_cmp_gt_i32, ranges, 0};
  });
  return totals;
}

}  // namespace

Program emit_reduction(const Target& target, DataType d, int rows, Features features) {
  const int side_bits = log2_of(kReductionSide);
  const LaneCells cells{.rows = rows,
                        .first_row = {0, side_bits, rows},
                        .first_column = {side_bits, side_bits},
                        .idle_from = kReductionSide,
                        .patch_rows = kReductionSide * rows,
                        .patch_columns = kReductionSide};
  Builder b(target);
  LoadedArguments arguments(b);
  arguments.load(b, &Arguments::blocks_per_tile, &Arguments::tile_n);
  b.comment("Find this workgroup's tile, and its block within that");
  const auto [split_tile, block] = divide(b, b.workgroup(), arguments[&Arguments::blocks_per_tile]);
  const auto [block_column, block_row] = divide(b, block, arguments[&Arguments::blocks_along_m]);
  const Reg row = b(Op::s_mul_i32, {block_row, cells.patch_rows});
  const Reg column = b(Op::s_mul_i32, {block_column, cells.patch_columns});
  const Reg tile_m = arguments[&Arguments::tile_m];
  const Reg tile_n = arguments[&Arguments::tile_n];
  const WorkItem item =
      locate_tile(b, arguments, b(Op::s_add_u32, {split_tile, arguments[&Arguments::whole_tiles]}), tile_m, tile_n);
  const auto tile_end = [&](Reg extent, Reg corner, Reg side) {
    return b(Op::s_min_u32, {extent, b(Op::s_add_u32, {corner, side})});
  };
  Patch patch{b,
              cells,
              tile_end(arguments[&Arguments::m], item.row, tile_m),
              tile_end(arguments[&Arguments::n], item.column, tile_n),
              b(Op::s_add_u32, {item.row, row}),
              b(Op::s_add_u32, {item.column, column})};
  patch.place_lanes(b);

  b.comment("Add the partial sums");
  const MatrixArgument slots = workspace_of(b, arguments, d, rows);
  const Reg ranges = arguments[&Arguments::splits];
  PatchWindow slot(b, patch, slots.element(b, b(Op::s_mul_i32, {split_tile, ranges}), row, column), slots.ld,
                   slots.size_shift, patch.padded_rows(b));
  slot.place_lanes();
  const Reg totals =
      add_slots(b, compute_type_for(d), rows, slot, b(Op::s_lshl_b32, {slots.stride[0], slots.size_shift}), ranges);

  b.comment("Epilogue");
  Output output(b, d, arguments, item, patch, {.features = features});
  output.place_lanes();
  output.finish(totals);
  output.close();
  return b.finish();
}

}  // namespace gemmsmith::amdgpu
