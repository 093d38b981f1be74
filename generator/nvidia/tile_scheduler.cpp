#include "generator/nvidia/tile_scheduler.hpp"

#include "generator/nvidia/division.hpp"
#include "generator/nvidia/group_scan.hpp"
#include "logic/nvidia/simt.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"

namespace gemmsmith::ptx {

using hopper::SimtArguments;
using hopper::WgmmaArguments;

namespace {

/// Where a TileOrder has a tile: its group, and its number along m and along n.
struct TilePlace {
  Value group, along_m, along_n;
};

template <class Arguments>
TilePlace place_in_order(const Value& tile) {
  Writer& w = *tile.writer();
  const auto [group, place] = divide(tile, offsetof(Arguments, order.group_tiles));
  const Division in_whole = divide(place, offsetof(Arguments, order.group));
  const Division in_last = divide(place, offsetof(Arguments, order.last_group));
  const Value is_whole = group < w.argument(Type::u32, offsetof(Arguments, order.whole_groups));
  const Value along_m = select(is_whole, in_whole.quotient, in_last.quotient);
  const Value across = select(is_whole, in_whole.remainder, in_last.remainder);
  return {group, along_m, fma(group, w.argument(Type::u32, offsetof(Arguments, order.group.value)), across)};
}

}  // namespace

BlockWork find_block_work(Writer& w, const Tile& tile) {
  const auto [range, tile_index] = divide(w.variable(Type::u32, "%ctaid.x"), offsetof(SimtArguments, order.tiles));
  const auto [batch_index, split_index] = divide(range, offsetof(SimtArguments, order.splits));
  const auto [group, down, across] = place_in_order<SimtArguments>(tile_index);
  const Value range_depth = w.argument(Type::u32, offsetof(SimtArguments, range_depth));
  const Value first_k = split_index * range_depth;
  return {.batch_index = batch_index,
          .split_index = split_index,
          .first_row = down * tile.m,
          .first_column = across * tile.n,
          .end_column = w.argument(Type::u32, offsetof(SimtArguments, gemm.n)),
          .first_k = first_k,
          .depth = min(w.argument(Type::u32, offsetof(SimtArguments, gemm.k)) - first_k, range_depth)};
}

BlockWork find_block_work_in_groups(Writer& w, const Tile& tile) {
  BlockWork work = find_block_work(w, tile);
  w.when(w.argument(Type::u64, offsetof(SimtArguments, groups.sizes)) != 0, [&] {
    w.op("griddepcontrol.wait");
    const GroupScan scan(w, offsetof(SimtArguments, groups), tile, tile.n);
    const GroupTile found = scan.find(w.variable(Type::u32, "%ctaid.x"));
    w.op_if(!found.exists, "exit");
    work.batch_index.set(found.group);
    work.first_row.set(found.row);
    work.first_column.set(found.column);
    work.end_column.set(found.end_column);
    work.first_k.set(found.first_k);
    work.depth.set(found.end_k - found.first_k);
  });
  return work;
}

PersistentScheduler::PersistentScheduler(Writer& w, const Tile& tile, ClusterPlace place)
    : w_(w), tile_(tile), place_(std::move(place)) {}

Value PersistentScheduler::advance(const Value& item) const {
  item.set(item + argument(offsetof(WgmmaArguments, clusters)));
  return item < argument(offsetof(WgmmaArguments, order.items));
}

WorkItem PersistentScheduler::decode(const Value& item) const {
  const auto& [cluster, cluster_m_log2, cluster_n_log2, cluster_splits, split_rank, member_m, member_n] = place_;
  const auto [partial_sum_index, tile] = divide(item, offsetof(WgmmaArguments, order.tiles));
  const auto [matrix, workspace_range] = divide(partial_sum_index, offsetof(WgmmaArguments, order.workspace_splits));
  const auto [group, along_m, tile_n] = place_in_order<WgmmaArguments>(tile);
  const Value tile_m =
      select((group & 1) == 0, along_m, argument(offsetof(WgmmaArguments, order.tiles_m)) - 1 - along_m);

  const Value range = fma(workspace_range, cluster_splits, split_rank);
  const Value range_steps = argument(offsetof(WgmmaArguments, order.range_steps));
  // The last step of K may be nearly empty, so the last ranges are the ones that take a step more.
  const Value short_ranges = argument(offsetof(WgmmaArguments, order.workspace_splits.value)) * cluster_splits -
                             argument(offsetof(WgmmaArguments, order.long_ranges));
  const Value row = ((tile_m << cluster_m_log2) + member_m) * tile_.m;
  const Value column = ((tile_n << cluster_n_log2) + member_n) * tile_.n;
  return {.tile_m = tile_m,
          .tile_n = tile_n,
          .row = min(row, argument(offsetof(WgmmaArguments, order.last_row))),
          .column = min(column, argument(offsetof(WgmmaArguments, order.last_column))),
          .own_row = row,
          .own_column = column,
          .matrix = matrix,
          .partial_sum_index = partial_sum_index,
          .first_step = fma(range, range_steps, max(range, short_ranges) - short_ranges),
          .steps = range_steps + select(range < short_ranges, 0, 1)};
}

}  // namespace gemmsmith::ptx
