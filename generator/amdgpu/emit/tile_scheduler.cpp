#include "generator/amdgpu/emit/tile_scheduler.hpp"

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

void schedule_tiles(Builder& b, const KernelPlan& plan, const Work& work) {
  const LoadedArguments arguments(b);
  const WorkItem item = locate_workgroup(b, arguments, plan.tile.m, plan.tile.n);
  const DataType compute = plan.type.types.compute();
  const ScalarArgument alpha(arguments, compute, &Arguments::alpha, &Arguments::alpha_address);
  const Reg alpha_bits = magnitude_bits(b, compute, alpha.resolve(b));
  const Reg k_per_split = arguments[&Arguments::k_per_split];
  const Reg begin = b(Op::s_mul_i32, {item.split, k_per_split});
  const Reg share = b(Op::s_min_u32, {b(Op::s_sub_u32, {arguments[&Arguments::k], begin}), k_per_split});
  work(arguments, item, {begin, b.select(equal(alpha_bits, 0), 0, share)});
}

WorkItem locate_workgroup(Builder& b, const LoadedArguments& arguments, int tile_m, int tile_n) {
  b.comment("Find this workgroup's batch, K range and tile");
  const Reg flags = arguments[&Arguments::flags];
  const Reg die_shift = arguments[&Arguments::die_shift];
  const Reg per_die = arguments[&Arguments::workgroups_per_die];
  const Reg first_batch = arguments[&Arguments::first_batch];
  const Reg first_workgroup = arguments[&Arguments::first_workgroup];
  const Reg per_batch = arguments[&Arguments::workgroups_per_batch];
  const Reg per_matrix = arguments[&Arguments::tiles_per_matrix];
  const Reg per_group = arguments[&Arguments::tiles_per_group];
  const Reg full_width = arguments[&Arguments::group_width];
  const Reg last_width = arguments[&Arguments::last_group_width];
  const Reg last_group = arguments[&Arguments::last_group];

  // The few workgroups of an incomplete last round keep their numbers.
  const Reg round = b(Op::s_lshr_b32, {b.workgroup(), die_shift});
  const Reg die = b(Op::s_sub_u32, {b.workgroup(), b(Op::s_lshl_b32, {round, die_shift})});
  const Reg gathered = b(Op::s_add_u32, {b(Op::s_mul_i32, {die, per_die}), round});
  const Reg number = b(Op::s_add_u32, {b.select(below(round, per_die), gathered, b.workgroup()), first_workgroup});

  const auto [batch, in_batch] = divide(b, number, per_batch);
  const auto [split, tile] = divide(b, in_batch, per_matrix);
  const auto [group, in_group] = divide(b, tile, per_group);
  const Reg width = b.sgpr(4).slice(0, 3);
  b.test(equal(group, last_group));
  for (int word = 0; word < width.count; ++word)
    b.emit(Op::s_cselect_b32, {width[word], last_width[word], full_width[word]});
  const auto [tile_row, in_row] = divide(b, in_group, width);
  const Reg tile_column = b(Op::s_add_u32, {b(Op::s_mul_i32, {group, full_width[0]}), in_row});
  return {b.named("batch", b(Op::s_add_u32, {batch, first_batch})), b.named("K range", split),
          b.named("tile's first row", b(Op::s_mul_i32, {tile_row, tile_m})),
          b.named("tile's first column", b(Op::s_mul_i32, {tile_column, tile_n})), flags};
}

}  // namespace gemmsmith::amdgpu
