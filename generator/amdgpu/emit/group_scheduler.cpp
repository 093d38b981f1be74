#include "generator/amdgpu/emit/group_scheduler.hpp"

#include "generator/amdgpu/emit/wave_scan.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// The neighbouring groups that one load gives a lane.
constexpr int kLaneGroups = 4;
/// More than any count of tiles.
constexpr unsigned kUnknown = ~0U;

/// For numbers under 2^31.
Reg divide_up(Builder& b, Reg numbers, int divisor) {
  const int shift = std::bit_width(static_cast<unsigned>(divisor - 1));
  const Reg raised = b(Op::v_add_u32, {divisor - 1, numbers});
  if (divisor == 1 << shift) return b(Op::v_lshrrev_b32, {shift, raised});
  const Reg product = b.vector_multiply_add(raised, Divisor::doubling(divisor).multiplier, 0);
  return b(Op::v_lshrrev_b32, {shift - 1, product[1]});
}

/// One group, in SGPRs. Tiles are counted in *stacks*: the columns of a group's tiles.
struct Group {
  Reg index;
  Reg begin, end;
  Reg first_stack, end_stack;
};

/// Goes through the groups, as many at a time as the wave's lanes hold.
class GroupSearch {
 public:
  GroupSearch(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments)
      : b_(b), tile_n_(plan.tile.n), arguments_(arguments), scan_(b) {
    b.emit(Op::s_lshl_b32, {entries_[2], arguments[&Arguments::group_count], 2});
  }

  /// Stops at the groups that have this stack, or else at the last ones.
  void seek(Reg stack) {
    Builder& b = b_;
    b.move(next_, 0);
    b.move(last_end_, 0);
    b.move(end_stack_, 0);
    b.repeat([&] {
      take_next_groups();
      return below(next_, b.select(above(end_stack_, stack), 0, arguments_[&Arguments::group_count]));
    });
  }

  /// Of the groups at which it has stopped.
  Reg first_stack() const { return first_stack_; }
  Reg end_stack() const { return end_stack_; }

  /// The stack must be among theirs.
  Group group_with(Reg stack) const {
    Builder& b = b_;
    // Each lane picks the first of its groups that ends after the stack, and the first lane that has one counts.
    std::array<Reg, 5> picked;
    Reg has_one;
    for (int place = kLaneGroups - 1; place >= 0; --place) {
      const Reg ends_after = b(Op::v_cmp_lt_u32, {stack, stacks_[place + 1]});
      const std::array<Operand, 5> own{place, begins_[place], ends_[place], stacks_[place], stacks_[place + 1]};
      for (std::size_t field = 0; field < picked.size(); ++field) {
        picked[field] = has_one.count != 0    ? b(Op::v_cndmask_b32, {picked[field], own[field], ends_after})
                        : own[field].is_reg() ? own[field].reg
                                              : b.copy(File::vgpr, own[field]);
      }
      if (has_one.count == 0) has_one = ends_after;
    }
    picked[0] = b(Op::v_lshl_add_u32, {scan_.lane(), log2_of(kLaneGroups), picked[0]});
    b.masked(has_one, [&] {
      for (Reg& field : picked) field = b(Op::v_readfirstlane_b32, {field});
    });
    const Reg first_group = b(Op::s_sub_u32, {next_, groups_at_a_time()});
    return {b(Op::s_add_u32, {first_group, picked[0]}), picked[1], picked[2], picked[3], picked[4]};
  }

 private:
  int groups_at_a_time() const { return kLaneGroups * b_.target().wave_size; }

  /// This is where bad entries get the meaning that `group_ranges` gives them. Those past the last group load as zero.
  void take_next_groups() {
    Builder& b = b_;
    const Reg first_group = b(Op::v_lshl_add_u32, {scan_.lane(), log2_of(kLaneGroups), next_});
    b.memory(Op::buffer_load, {ends_, b(Op::v_lshlrev_b32, {2, first_group}), entries_}, 4 * kLaneGroups);
    b.emit(Op::s_add_u32, {next_, next_, groups_at_a_time()});
    b.move(begins_, 0);
    for (int place = 0; place < kLaneGroups; ++place)
      b.emit(Op::v_med3_i32, {ends_[place], ends_[place], 0, arguments_[&Arguments::group_extent]});
    b.when(differs(arguments_[&Arguments::batching], static_cast<int>(Batching::counted_groups)), [&] {
      Reg highest = ends_[0];
      for (int place = 1; place < kLaneGroups; ++place) highest = b(Op::v_max_u32, {highest, ends_[place]});
      const auto [before, last] = scan_(Op::v_max_u32, Op::s_max_i32, last_end_, highest);
      b.move(last_end_, last);
      for (int place = 0; place < kLaneGroups; ++place) {
        b.move(begins_[place], place == 0 ? before : ends_[place - 1]);
        b.emit(Op::v_max_u32, {ends_[place], ends_[place], begins_[place]});
      }
    });
    count_stacks();
  }

  void count_stacks() {
    Builder& b = b_;
    std::array<Reg, kLaneGroups> counts;
    Reg sum;
    for (int place = 0; place < kLaneGroups; ++place) {
      counts[place] = divide_up(b, b(Op::v_sub_u32, {ends_[place], begins_[place]}), tile_n_);
      sum = place == 0 ? counts[0] : b(Op::v_add_u32, {sum, counts[place]});
    }
    b.move(first_stack_, end_stack_);
    const auto [before, total] = scan_(Op::v_add_u32, Op::s_add_u32, first_stack_, sum);
    b.move(end_stack_, total);
    b.move(stacks_[0], before);
    for (int place = 0; place < kLaneGroups; ++place)
      b.emit(Op::v_add_u32, {stacks_[place + 1], stacks_[place], counts[place]});
  }

  Builder& b_;
  int tile_n_;
  const LoadedArguments& arguments_;
  WaveScan scan_;
  Reg entries_ = b_.buffer_descriptor(arguments_[&Arguments::groups]);
  /// SGPRs, of the wave's groups.
  Reg next_ = b_.sgpr(), last_end_ = b_.sgpr(), first_stack_ = b_.sgpr(), end_stack_ = b_.sgpr();
  /// VGPRs, of each lane's groups: their ranges, and where their stacks begin and end.
  Reg begins_ = b_.vgpr(kLaneGroups), ends_ = b_.vgpr(kLaneGroups), stacks_ = b_.vgpr(kLaneGroups + 1);
};

/// The group's last columns of tiles make a narrower band than the others, as those of a matrix do.
void set_tile_order(Builder& b, const LoadedArguments& arguments, Reg tiles_across) {
  const auto [whole_bands, rest] = divide(b, b(Op::s_sub_u32, {tiles_across, 1}), arguments[&Arguments::group_width]);
  b.move(arguments[&Arguments::last_group], whole_bands);
  const Reg entry = b.sgpr(2);
  b.scalar_add(entry, b.argument_address(), b(Op::s_mul_i32, {rest, static_cast<int>(sizeof(Divisor))}));
  const Reg width = b.sgpr(4);
  b.memory(Op::s_load, {width, entry}, 4 * width.count, offset_of(&Arguments::band_widths));
  b.move(arguments[&Arguments::last_group_width], width.slice(0, 3));
}

void enter_group_of_columns(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, Reg item,
                            const GroupTile& tile) {
  const Reg stack_tiles = arguments[&Arguments::tiles_per_stack];
  GroupSearch search(b, plan, arguments);

  // The dies get equal runs of the tiles, so the first search only counts those. It mostly ends at the right groups.
  const Reg stack = b.copy(File::sgpr, kUnknown);
  const Reg number = b.copy(File::sgpr, 0);
  b.repeat([&] {
    search.seek(stack);
    b.when(equal(stack, kUnknown), [&] {
      const Reg tiles = b(Op::s_mul_i32, {search.end_stack(), stack_tiles[0]});
      b.when(at_least(item, tiles), [&] { b.emit(Op::s_endpgm); });
      b.move(number, gather_by_die(b, arguments, item, divide(b, tiles, arguments[&Arguments::dies]).quotient));
      b.move(stack, divide(b, number, stack_tiles).quotient);
    });
    return below(stack, search.first_stack());
  });

  const Group group = search.group_with(stack);
  b.move(arguments[&Arguments::first_batch], group.index);
  b.emit(Op::s_sub_u32, {tile.number, number, b(Op::s_mul_i32, {group.first_stack, stack_tiles[0]})});
  set_tile_order(b, arguments, b(Op::s_sub_u32, {group.end_stack, group.first_stack}));
  b.move(tile.first_column, group.begin);
  b.move(arguments[&Arguments::n], group.end);
}

/// All such groups have the same tiles, which take as long as the group is. So that the dies have equal work, each gets
/// a run of each group's.
void enter_group_of_depth(Builder& b, const LoadedArguments& arguments, Reg item, const GroupTile& tile) {
  const Reg tiles = arguments[&Arguments::tiles_per_matrix];
  const auto [group, in_group] = divide(b, item, tiles);
  const auto end_of = [&](Reg index) {
    const Reg entry = b.sgpr(2);
    b.scalar_add(entry, arguments[&Arguments::groups], b.scalar_product(index, 4));
    const Reg end = b.sgpr();
    b.memory(Op::s_load, {end, entry}, 4);
    return end;
  };
  const auto clamped = [&](Reg end) {
    return b(Op::s_min_i32, {b(Op::s_max_i32, {end, 0}), arguments[&Arguments::group_extent]});
  };
  const Reg before = end_of(b(Op::s_max_i32, {b(Op::s_sub_u32, {group, 1}), 0}));
  const Reg end = end_of(group);
  b.move(arguments[&Arguments::first_batch], group);
  b.move(tile.number, gather_by_die(b, arguments, in_group, divide(b, tiles[0], arguments[&Arguments::dies]).quotient));
  const Reg begin = clamped(before);
  b.move(tile.range.begin, b.select(equal(group, 0), 0, begin));
  b.emit(Op::s_max_i32, {tile.range.length, b(Op::s_sub_u32, {clamped(end), tile.range.begin}), 0});
}

}  // namespace

void enter_group(Builder& b, const KernelPlan& plan, const LoadedArguments& gemm_arguments, Reg item,
                 const GroupTile& tile) {
  b.comment("Find the tile's group");
  LoadedArguments arguments = gemm_arguments;
  arguments.load(b, &Arguments::groups, &Arguments::tiles_per_stack);
  b.when(
      equal(arguments[&Arguments::batching], static_cast<int>(Batching::depth_groups)),
      [&] { enter_group_of_depth(b, arguments, item, tile); },
      [&] { enter_group_of_columns(b, plan, arguments, item, tile); });
}

void follow_group_vectors(Builder& b, const LoadedArguments& arguments, const WorkItem& item) {
  b.rarely(has_bit(item.flags, kGrouped), [&] {
    LoadedArguments strides = arguments;
    strides.load(b, &Arguments::bias_stride, &Arguments::scale_b_stride);
    for (const auto& [vector, stride] : {std::pair{&Arguments::bias, &Arguments::bias_stride},
                                         std::pair{&Arguments::scale_a, &Arguments::scale_a_stride},
                                         std::pair{&Arguments::scale_b, &Arguments::scale_b_stride}}) {
      b.scalar_add(arguments[vector], arguments[vector], b.scalar_product(item.batch, strides[stride]));
    }
  });
}

}  // namespace gemmsmith::amdgpu
