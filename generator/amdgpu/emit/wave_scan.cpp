#include "generator/amdgpu/emit/wave_scan.hpp"

#include <fmt/core.h>

namespace gemmsmith::amdgpu {
namespace {

/// On every family, DPP moves values within rows of this many lanes.
constexpr int kRowLanes = 16;

/// What the lane this far below holds, or zero where the row has none.
Reg from_below(Builder& b, Reg values, int distance) {
  const Reg moved = b.vgpr();
  b.emit(Op::v_mov_b32_dpp, {moved, values}).text = fmt::format("row_shr:{} bound_ctrl:1", distance);
  return moved;
}

}  // namespace

WaveScan::WaveScan(Builder& b) : b_(b), lane_(b(Op::v_and_b32, {b.target().wave_size - 1, b.thread()})) {}

WaveScan::Result WaveScan::operator()(Op combine, Op scalar, Reg first, Reg values) const {
  Builder& b = b_;
  for (int distance = 1; distance < kRowLanes; distance *= 2)
    values = b(combine, {from_below(b, values, distance), values});
  Reg total = first;
  Reg rows_below = b.copy(File::vgpr, first);
  for (int end = kRowLanes; end <= b.target().wave_size; end += kRowLanes) {
    const Reg row = b.sgpr();
    b.emit(Op::v_readlane_b32, {row, values, end - 1});
    total = b(scalar, {total, row});
    if (end < b.target().wave_size)
      rows_below = b(Op::v_cndmask_b32, {total, rows_below, b(Op::v_cmp_lt_u32, {lane_, end})});
  }
  return {b(combine, {from_below(b, values, 1), rows_below}), total};
}

}  // namespace gemmsmith::amdgpu
