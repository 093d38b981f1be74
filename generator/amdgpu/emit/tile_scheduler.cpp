#include "generator/amdgpu/emit/tile_scheduler.hpp"

#include "generator/amdgpu/emit/group_scheduler.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Works on the item with this number.
void take_item(Builder& b, const KernelPlan& plan, Reg number, const Work& work) {
  const LoadedArguments arguments(b);
  b.comment("Find this workgroup's batch, tile and K range");
  const Reg whole_tiles = arguments[&Arguments::whole_tiles];
  const Reg flags = arguments[&Arguments::flags];
  const Reg length = arguments[&Arguments::k];
  const Reg begin = b.copy(File::sgpr, 0);
  const Reg slot = b.named("workspace slot", b.copy(File::sgpr, 0));
  const Reg range = b.named("K range", b.copy(File::sgpr, 0));
  const Reg tile = b.sgpr();
  const Reg first_column = b.copy(File::sgpr, 0);
  const auto take_range = [&] {
    const Reg gathered = gather_by_die(b, arguments, b(Op::s_sub_u32, {number, whole_tiles}),
                                       arguments[&Arguments::split_workgroups_per_die]);
    const auto [quotient, split_tile] = divide(b, gathered, arguments[&Arguments::split_tiles]);
    b.move(range, quotient);
    const Reg range_length = arguments[&Arguments::k_per_split];
    b.emit(Op::s_add_u32, {tile, whole_tiles, split_tile});
    b.emit(Op::s_add_u32, {slot, b(Op::s_mul_i32, {split_tile, arguments[&Arguments::splits]}), range});
    b.emit(Op::s_mul_i32, {begin, range, range_length});
    b.emit(Op::s_min_u32, {length, b(Op::s_sub_u32, {length, begin}), range_length});
    const Reg partial = b(Op::s_or_b32, {b(Op::s_and_b32, {flags, ~(1U << kHasTerms)}), 1U << kWritesPartialSums});
    b.move(flags, b.select(has_bit(flags, kHandsOver), flags, partial));
  };
  const auto take_group_tile = [&] { enter_group(b, plan, arguments, number, {tile, first_column, {begin, length}}); };
  // A grouped launch has no `whole_tiles`, so that plain ones pass both cases with one test.
  const auto take_other = [&] {
    plan.finds_groups() ? b.when(has_bit(flags, kGrouped), take_group_tile, take_range) : take_range();
  };
  const int found = b.new_label();
  b.rarely(at_least(number, whole_tiles), take_other, found);
  b.move(tile, gather_by_die(b, arguments, number, arguments[&Arguments::workgroups_per_die]));
  if (plan.hand_over_bytes() > 0) b.emit(Op::s_and_b32, {flags, flags, ~(1U << kHandsOver)});
  b.place(found);
  WorkItem item = locate_tile(b, arguments, tile, plan.tile.m, plan.tile.n);
  if (plan.finds_groups()) b.emit(Op::s_add_u32, {item.column, item.column, first_column});
  item.slot = slot;
  item.range = range;

  const DataType compute = plan.type.types.compute();
  const ScalarArgument alpha(arguments, compute, &Arguments::alpha, &Arguments::alpha_address);
  const Reg alpha_bits = magnitude_bits(b, compute, alpha.resolve(b));
  // The last item may have loaded ahead in vain. A later wait for those registers would take this item's loads with it.
  if (plan.persistent) b.emit(Op::await_loads);
  work(arguments, item, {begin, b.select(equal(alpha_bits, 0), 0, length)});
}

}  // namespace

void schedule_tiles(Builder& b, const KernelPlan& plan, const Work& work) {
  const Reg number = b.workgroup();
  if (!plan.persistent) return take_item(b, plan, number, work);
  // Each item loads the arguments afresh, which costs less than the SGPRs to keep them would.
  b.repeat([&] {
    take_item(b, plan, number, work);
    b.comment("Go on to the workgroup's next item, once no wave needs LDS for this one");
    const Reg items = load_argument(b, &Arguments::items, 2);
    b.emit(Op::s_barrier);
    b.emit(Op::s_add_u32, {number, number, items[1]});
    return below(number, items[0]);
  });
}

Reg gather_by_die(Builder& b, const LoadedArguments& arguments, Reg workgroup, Reg per_die) {
  const auto [turn, die] = divide(b, workgroup, arguments[&Arguments::dies]);
  const Reg gathered = b(Op::s_add_u32, {b(Op::s_mul_i32, {die, per_die}), turn});
  return b.select(below(turn, per_die), gathered, workgroup);
}

WorkItem locate_tile(Builder& b, const LoadedArguments& arguments, Reg number, Operand tile_m, Operand tile_n) {
  const Reg from_first_batch = b(Op::s_add_u32, {number, arguments[&Arguments::first_workgroup]});
  const auto [batch, tile] = divide(b, from_first_batch, arguments[&Arguments::tiles_per_matrix]);
  const auto [group, in_group] = divide(b, tile, arguments[&Arguments::tiles_per_group]);
  const Reg full_width = arguments[&Arguments::group_width];
  const Reg width = b.sgpr(4).slice(0, 3);
  b.test(equal(group, arguments[&Arguments::last_group]));
  for (int word = 0; word < width.count; ++word)
    b.emit(Op::s_cselect_b32, {width[word], arguments[&Arguments::last_group_width][word], full_width[word]});
  const auto [tile_row, in_row] = divide(b, in_group, width);
  const Reg tile_column = b(Op::s_add_u32, {b(Op::s_mul_i32, {group, full_width[0]}), in_row});
  return {b.named("batch", b(Op::s_add_u32, {batch, arguments[&Arguments::first_batch]})),
          b.named("tile's first row", b(Op::s_mul_i32, {tile_row, tile_m})),
          b.named("tile's first column", b(Op::s_mul_i32, {tile_column, tile_n})), arguments[&Arguments::flags]};
}

}  // namespace gemmsmith::amdgpu
