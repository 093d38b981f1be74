#include "generator/amdgpu/emit/kernels.hpp"

#include <fmt/core.h>

#include "generator/amdgpu/emit/epilogue.hpp"
#include "generator/amdgpu/emit/main_loop.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/streaming_loop.hpp"

namespace gemmsmith::amdgpu {

Program emit_gemm(const KernelPlan& plan) {
  Builder b(*plan.target, plan.matrix_instruction);
  b.comment("Load the arguments");
  schedule_tiles(b, plan, [&](const LoadedArguments& arguments, const WorkItem& item, const KRange& range) {
    const Accumulators accumulators(b, plan);
    const OperandSources sources(b, plan, arguments, item, range);
    std::optional<Epilogue> epilogue;
    // A streaming kernel is short, and has the registers to prepare all of its epilogue while it waits for memory.
    const auto prepare_epilogue = [&] {
      epilogue.emplace(b, plan, arguments, item);
      if (plan.streams()) epilogue->place_lanes();
    };
    (plan.streams() ? emit_streaming_loop : emit_main_loop)(b, plan, sources, accumulators, prepare_epilogue);
    b.comment("Epilogue");
    if (!plan.streams()) epilogue->place_lanes();
    epilogue->store(accumulators);
  });
  return b.finish();
}

Program emit_reduction(const Target& target, DataType d) {
  constexpr int kRangesInFlight = 8;
  const DataType compute = info(d).accumulator;
  const int row_bits = log2_of(kReductionThreads / kReductionColumns);
  const LaneCells cells{.rows = rows_per_lane(d),
                        .first_row = {0, row_bits, rows_per_lane(d)},
                        .first_column = {row_bits, log2_of(kReductionColumns)},
                        .idle_from = kReductionColumns,
                        .patch_rows = reduction_rows(d),
                        .patch_columns = kReductionColumns};
  Builder b(target);
  const LoadedArguments arguments(b);
  const WorkItem item = locate_workgroup(b, arguments, cells.patch_rows, cells.patch_columns);
  Output output(b, d, arguments, item,
                {b, cells, arguments[&Arguments::m], arguments[&Arguments::n], item.row, item.column}, {});
  output.place_lanes();

  const Patch& patch = output.patch();
  const MatrixArgument workspace(arguments, compute, &Arguments::workspace, &Arguments::stride_workspace,
                                 &Arguments::ld_workspace);
  const Reg ranges_left = arguments[&Arguments::splits];
  const Reg corner = workspace.element(b, b(Op::s_mul_i32, {item.batch, ranges_left}), item.row, item.column);
  const Reg address =
      b.vector_multiply_add(b(Op::v_lshlrev_b32, {workspace.size_shift, patch.lane_column}), workspace.ld,
                            b.vector_multiply_add(patch.lane_row, size_of(compute), corner));
  const Reg range_bytes = b(Op::s_lshl_b64, {workspace.stride, workspace.size_shift});
  const Reg totals = b.vgpr(cells.rows * registers_of(compute));
  b.move(totals, 0);
  const auto add_ranges = [&](int count) {
    std::vector<Reg> parts;
    for (int range = 0; range < count; ++range) {
      for_each_piece(parts.emplace_back(b.vgpr(totals.count)), [&](Reg piece, int offset) {
        b.memory(Op::global_load, {piece, address}, 4 * piece.count, offset);
      });
      const Reg next = b.vector_multiply_add(range_bytes[0], 1, address);
      b.move(address[0], next[0]);
      b.emit(Op::v_add_u32, {address[1], range_bytes[1], next[1]});
    }
    for (const Reg part : parts) add_all(b, compute, totals, part);
    b.emit(Op::s_sub_u32, {ranges_left, ranges_left, count});
    return above(ranges_left, count - 1);
  };
  const Reg has_row = b(Op::v_cmp_lt_u32, {patch.lane_row, patch.rows});
  b.masked(b(Op::s_and, {has_row, b(Op::v_cmp_lt_u32, {patch.lane_column, patch.columns})}), [&] {
    for (int count = kRangesInFlight; count > 0; count /= 2) {
      b.when(above(ranges_left, count - 1), [&] { b.repeat([&] { return add_ranges(count); }); });
    }
  });
  output.finish(totals);
  return b.finish();
}

}  // namespace gemmsmith::amdgpu
