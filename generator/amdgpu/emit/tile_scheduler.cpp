#include "generator/amdgpu/emit/tile_scheduler.hpp"

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

TileScheduler::TileScheduler(Builder& b, const GemmTypes& types, int tile_m, int tile_n)
    : b_(b),
      compute_(types.compute()),
      tile_m_(tile_m),
      tile_n_(tile_n),
      k_(load_argument(b, &Arguments::k)),
      k_per_split_(load_argument(b, &Arguments::k_per_split)),
      alpha_(b, compute_, &Arguments::alpha, &Arguments::alpha_address) {}

void TileScheduler::for_each(const Work& work) {
  Builder& b = b_;
  const WorkItem item = locate_workgroup(b, tile_m_, tile_n_);
  const Reg alpha_bits = magnitude_bits(b, compute_, alpha_.resolve(b));
  const Reg begin = b(Op::s_mul_i32, {item.split, k_per_split_});
  const Reg share = b(Op::s_min_u32, {b(Op::s_sub_u32, {k_, begin}), k_per_split_});
  work(item, {begin, b.select(equal(alpha_bits, 0), 0, share)});
}

WorkItem locate_workgroup(Builder& b, int tile_m, int tile_n) {
  b.comment("Find this workgroup's batch, K range and tile");
  const Reg flags = load_argument(b, &Arguments::flags);
  const Reg die_shift = load_argument(b, &Arguments::die_shift);
  const Reg per_die = load_argument(b, &Arguments::workgroups_per_die);
  const Reg first_batch = load_argument(b, &Arguments::first_batch);
  const Reg first_workgroup = load_argument(b, &Arguments::first_workgroup);
  const Reg per_batch = load_argument(b, &Arguments::workgroups_per_batch);
  const Reg per_matrix = load_argument(b, &Arguments::tiles_per_matrix);
  const Reg per_group = load_argument(b, &Arguments::tiles_per_group);
  const Reg full_width = load_argument(b, &Arguments::group_width);
  const Reg last_width = load_argument(b, &Arguments::last_group_width);
  const Reg last_group = load_argument(b, &Arguments::last_group);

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
  return {b(Op::s_add_u32, {batch, first_batch}), split, b(Op::s_mul_i32, {tile_row, tile_m}),
          b(Op::s_mul_i32, {tile_column, tile_n}), flags};
}

}  // namespace gemmsmith::amdgpu
