#include "generator/amdgpu/emit/operand_sources.hpp"

namespace gemmsmith::amdgpu {

namespace {

DataType stored_unit(DataType type) { return bits_of(type) < 8 ? DataType::u8 : type; }

}  // namespace

OperandSources::OperandSources(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments,
                               const WorkItem& item, const KRange& range)
    : plan_(plan),
      matrices_{{{arguments, stored_unit(plan.type.types.a), &Arguments::a, &Arguments::stride_a, &Arguments::lda},
                 {arguments, stored_unit(plan.type.types.b), &Arguments::b, &Arguments::stride_b, &Arguments::ldb}}},
      extents_{arguments[&Arguments::m], arguments[&Arguments::n]},
      corners_{item.row, item.column},
      batch_(item.batch) {
  const int depth_bits = log2_of(plan.tile.k);
  const Reg steps = b(Op::s_lshr_b32, {b(Op::s_max_i32, {b(Op::s_sub_u32, {range.length, 1}), 0}), depth_bits});
  const Reg whole = b(Op::s_lshl_b32, {steps, depth_bits});
  steps_ = {range.begin, steps, b(Op::s_add_u32, {range.begin, whole}), b(Op::s_sub_u32, {range.length, whole})};
  b.rarely(has_bit(item.flags, kPointerArrays), [&] {
    b.when(differs(range.length, 0), [&] {
      for (const MatrixArgument& matrix : matrices_) matrix.follow_pointer(b, item.flags, item.batch);
    });
  });
}

Reg OperandSources::rows(Builder& b, Side side) const {
  return b(Op::s_min_u32, {b(Op::s_sub_u32, {extents_[side], corners_[side]}), plan_.operands[side].tile.free});
}

Reg OperandSources::stored_k(Builder& b, Side side, Reg k) const {
  return bits_of(stored_type(plan_.type.types, side)) < 8 ? b(Op::s_lshr_b32, {k, 1}) : k;
}

Reg OperandSources::tile_at(Builder& b, Side side, Reg k) const {
  return plan_.operands[side].k_contiguous ? matrices_[side].element(b, batch_, stored_k(b, side, k), corners_[side])
                                           : matrices_[side].element(b, batch_, corners_[side], k);
}

}  // namespace gemmsmith::amdgpu
