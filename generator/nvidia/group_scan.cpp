#include "generator/nvidia/group_scan.hpp"

#include "generator/nvidia/division.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/group_arguments.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::GemmArguments;
using hopper::GroupArguments;

constexpr int kLanes = 32;

/// What the lane this far below holds, or `otherwise` where there is none.
Value from_below(const Value& value, int distance, const Value& otherwise) {
  Writer& w = *value.writer();
  const Value found = w.declare(Type::u32);
  const Value exists = w.declare(Type::pred);
  w.op("shfl.sync.up.b32", {found.text() + "|" + exists.text(), value, distance, 0, "0xffffffff"});
  return select(exists, found, otherwise);
}

/// Combines each lane's value with those of all the lanes below. Zero must change nothing.
Value prefix(Value value, Value (*combine)(const Value&, const Value&)) {
  for (int distance = 1; distance < kLanes; distance *= 2) value = combine(value, from_below(value, distance, 0));
  return value;
}

Value divide_up(const Value& dividend, const Value& divisor) { return (dividend + divisor - 1) / divisor; }

}  // namespace

GroupScan::GroupScan(Writer& w, std::size_t arguments, const Tile& tile, int width_step)
    : w_(w),
      arguments_(arguments),
      tile_(tile),
      width_step_(width_step),
      next_group_(w.variable(Type::u32, "%laneid")),
      entry_(w.declare(Type::s32)),
      begin_(w.variable(Type::u32, 0)),
      end_(w.variable(Type::u32, 0)),
      tiles_so_far_(w.variable(Type::u32, 0)) {
  load_ahead();
}

GroupTile GroupScan::find(const Value& number) const {
  const std::size_t tiles_m = arguments_ + offsetof(GroupArguments, tiles_m);
  const Value along_n = divide(number, tiles_m).quotient;
  const auto holders = [&] {
    return w_.compute(Type::u32, "vote.sync.ballot.b32", {along_n < tiles_so_far_, "0xffffffff"});
  };
  const auto has_more = [&] {
    return shuffle(next_group_, 0) < w_.argument(Type::u32, offsetof(GemmArguments, batch));
  };
  w_.loop_while([&] { return (holders() == 0) & has_more(); }, [&] { take_next_groups(); });

  const Value lanes = holders();
  const Value lane = kLanes - w_.compute(Type::u32, "popc.b32", {lanes});
  const Value begin = shuffle(begin_, lane);
  const Value end = shuffle(end_, lane);
  const Value across = tiles_across(end - begin);
  const Value cuts_depth = has_form(Batching::depth_groups);
  const Value first_column = select(cuts_depth, 0, begin);
  const Value end_column = select(cuts_depth, w_.argument(Type::u32, offsetof(GemmArguments, n)), end);

  const Value tile_m = number - (shuffle(tiles_so_far_, lane) - across) * w_.argument(Type::u32, tiles_m);
  const Value tile_n = w_.variable(Type::u32, 0);
  const Value even_share = end_column - first_column;
  // A launch waits for this code, and small groups can do without its divisions.
  w_.when(across > 1, [&] {
    const Value wanted = argument(offsetof(GroupArguments, band));
    const Value band = divide_up(across, max((across + wanted / 2) / wanted, 1));
    const Value before = tile_m / (band * w_.argument(Type::u32, tiles_m)) * band;
    const Value in_band = tile_m - before * w_.argument(Type::u32, tiles_m);
    const Value band_width = min(band, across - before);
    tile_m.set(in_band / band_width);
    tile_n.set(before + in_band - tile_m * band_width);
    if (width_step_ != tile_.n) even_share.set(divide_up(even_share, across));
  });
  const Value width =
      width_step_ == tile_.n ? w_.variable(Type::u32, tile_.n) : divide_up(even_share, width_step_) * width_step_;
  const Value column = fma(tile_n, width, first_column);
  const Value end_of_tile = min(column + width, end_column);
  return {.exists = lanes != 0,
          .group = shuffle(next_group_, lane) - kLanes,
          .row = tile_m * tile_.m,
          .column = column,
          .end_column = end_of_tile,
          .width = divide_up(end_of_tile - column, width_step_) * width_step_,
          .first_k = select(cuts_depth, begin, 0),
          .end_k = select(cuts_depth, max(begin, end), w_.argument(Type::u32, offsetof(GemmArguments, k)))};
}

Value GroupScan::has_form(Batching batching) const {
  return argument(offsetof(GroupArguments, batching)) == static_cast<int>(batching);
}

void GroupScan::load_ahead() const {
  const Value sizes = w_.argument(Type::u64, arguments_ + offsetof(GroupArguments, sizes));
  entry_.set(0);
  w_.op_if(next_group_ < w_.argument(Type::u32, offsetof(GemmArguments, batch)), "ld.global.s32",
           {entry_, at(sizes + wide_product(next_group_, sizeof(std::int32_t)))});
}

/// This is where bad entries get the meaning that `group_ranges` gives them.
void GroupScan::take_next_groups() const {
  const Value extent = select(has_form(Batching::depth_groups), w_.argument(Type::u32, offsetof(GemmArguments, k)),
                              w_.argument(Type::u32, offsetof(GemmArguments, n)));
  const Value last_end = shuffle(end_, kLanes - 1);
  const Value exists = next_group_ < w_.argument(Type::u32, offsetof(GemmArguments, batch));
  end_.set(min(max(entry_, 0).to(Type::u32), extent));
  next_group_.set(next_group_ + kLanes);
  load_ahead();
  w_.when(!has_form(Batching::counted_groups), [&] {
    w_.when(has_form(Batching::column_groups), [&] { end_.set(prefix(max(end_, last_end), max)); });
    begin_.set(from_below(end_, 1, last_end));
  });
  const Value across = select(exists, tiles_across(end_ - begin_), 0);
  tiles_so_far_.set(shuffle(tiles_so_far_, kLanes - 1) + prefix(across, operator+));
}

Value GroupScan::tiles_across(const Value& size) const {
  const Value n = w_.argument(Type::u32, offsetof(GemmArguments, n));
  return divide_up(select(has_form(Batching::depth_groups), n, size), tile_.n);
}

}  // namespace gemmsmith::ptx
