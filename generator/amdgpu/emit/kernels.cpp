#include "generator/amdgpu/emit/kernels.hpp"

#include <fmt/core.h>

#include "generator/amdgpu/emit/epilogue.hpp"
#include "generator/amdgpu/emit/main_loop.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/output.hpp"

namespace gemmsmith::amdgpu {

Program emit_gemm(const KernelPlan& plan) {
  Builder b(*plan.target, plan.matrix_instruction);
  b.comment(fmt::format("{}, tile {}x{}x{} on {}x{} waves", to_string(plan.type), plan.tile.m, plan.tile.n, plan.tile.k,
                        plan.waves.m, plan.waves.n));
  const LoopArguments arguments(b, plan.type.types);
  TileScheduler(b, plan.type.types, plan.tile.m, plan.tile.n).for_each([&](const WorkItem& item, const KRange& range) {
    const Accumulators accumulators(b, plan);
    emit_main_loop(b, plan, arguments, item, range, accumulators);
    emit_epilogue(b, plan, item, accumulators);
  });
  return b.finish();
}

Program emit_reduction(const Target& target, DataType d) {
  constexpr int kRangesInFlight = 8;
  const DataType compute = info(d).accumulator;
  const int size = registers_of(compute);
  Builder b(target);
  const MatrixArgument workspace(b, compute, &Arguments::workspace, &Arguments::stride_workspace,
                                 &Arguments::ld_workspace);
  const Reg ranges_left = load_argument(b, &Arguments::splits);
  const WorkItem item = locate_workgroup(b, reduction_rows(d), kReductionColumns);
  const int row_bits = log2_of(kReductionThreads / kReductionColumns);
  const LaneRows rows{item.row, item.column, reduction_rows(d), b.evaluate({{{0, row_bits, rows_per_lane(d)}}})};
  const Reg column = b.evaluate({{{row_bits, log2_of(kReductionColumns)}}});
  Output output(b, d, item, rows);
  output.prefetch(column, 0, 1);

  const Reg address = LaneColumns(b, workspace, b(Op::s_mul_i32, {item.batch, ranges_left}), rows).address(b, column);
  const Reg range_bytes = b(Op::s_lshl_b64, {workspace.stride(), log2_of(size_of(compute))});
  b.masked(output.active_lanes(column), [&] {
    const Reg accumulators = b.vgpr(rows_per_lane(d) * size);
    b.move(accumulators, 0);
    const auto add_ranges = [&](int count) {
      std::vector<Reg> parts;
      for (int range = 0; range < count; ++range) {
        for_each_piece(parts.emplace_back(b.vgpr(accumulators.count)), [&](Reg piece, int offset) {
          b.memory(Op::global_load, {piece, address}, 4 * piece.count, offset);
        });
        const Reg next = b.vector_multiply_add(range_bytes[0], 1, address);
        b.move(address[0], next[0]);
        b.emit(Op::v_add_u32, {address[1], range_bytes[1], next[1]});
      }
      for (const Reg part : parts) {
        for (int first = 0; first < accumulators.count; first += size) {
          add(b, compute, accumulators.slice(first, size), accumulators.slice(first, size), part.slice(first, size));
        }
      }
      b.emit(Op::s_sub_u32, {ranges_left, ranges_left, count});
      return above(ranges_left, count - 1);
    };
    for (int count = kRangesInFlight; count > 0; count /= 2) {
      b.when(above(ranges_left, count - 1), [&] { b.repeat([&] { return add_ranges(count); }); });
    }
    output.finish(accumulators, column);
  });
  return b.finish();
}

}  // namespace gemmsmith::amdgpu
