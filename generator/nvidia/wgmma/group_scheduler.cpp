#include "generator/nvidia/wgmma/group_scheduler.hpp"

#include "generator/nvidia/group_scan.hpp"
#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kQueuedTiles;
using hopper::QueuedTile;
using hopper::WgmmaArguments;

/// Tells one lap of the queue from the next.
Value parity_of(const Value& item) { return item / kQueuedTiles % 2; }

}  // namespace

void GroupScheduler::initialise(int readers) const {
  Writer& w = block_.w;
  in_one_lane(w, [&] {
    for (int index = 0; index < kQueuedTiles; ++index) {
      const Value address = slot(w.variable(Type::u32, index));
      w.op("mbarrier.init.shared::cta.b64", {at(address, offsetof(QueuedTile, written)), 1});
      w.op("mbarrier.init.shared::cta.b64", {at(address, offsetof(QueuedTile, taken)), readers});
    }
  });
}

void GroupScheduler::find_tiles() const {
  Writer& w = block_.w;
  const hopper::Geometry& geometry = block_.geometry;
  const GroupScan scan(w, offsetof(WgmmaArguments, groups), geometry.tile, geometry.width_step());
  const Value item = w.variable(Type::u32, 0);
  w.repeat([&] {
    const GroupTile tile = scan.find(fma(item, block_.argument(offsetof(WgmmaArguments, clusters)), block_.cluster));
    const Value address = slot(item);
    block_.wait(address + offsetof(QueuedTile, taken), parity_of(item) ^ 1);
    in_one_lane(w, [&] {
      w.op("st.shared.v4.u32",
           {at(address, offsetof(QueuedTile, group)), vector_of({tile.group, tile.row, tile.column, tile.end_column})});
      w.op("st.shared.v4.u32", {at(address, offsetof(QueuedTile, width)),
                                vector_of({tile.width, tile.first_k, tile.end_k, select(tile.exists, 1, 0)})});
      w.op("mbarrier.arrive.shared::cta.b64", {"_", at(address, offsetof(QueuedTile, written))});
    });
    w.op("bar.warp.sync", {"0xffffffff"});
    item.set(item + 1);
    return tile.exists;
  });
}

void GroupScheduler::exit_if_idle() const { block_.w.op_if(!await(block_.w.variable(Type::u32, 0)), "exit"); }

Value GroupScheduler::advance(const Value& item) const {
  block_.w.op("mbarrier.arrive.shared::cta.b64", {"_", at(slot(item), offsetof(QueuedTile, taken))});
  item.set(item + 1);
  return await(item);
}

WorkItem GroupScheduler::decode(const Value& item) const {
  Writer& w = block_.w;
  const hopper::Geometry& geometry = block_.geometry;
  const Value address = slot(item);
  const auto read = [&](std::size_t field) { return w.compute(Type::u32, "ld.shared.u32", {at(address + field)}); };
  const Value row = read(offsetof(QueuedTile, row));
  const Value column = read(offsetof(QueuedTile, column));
  WorkItem work{.row = min(row, block_.argument(offsetof(WgmmaArguments, order.last_row))),
                .column = column,
                .own_row = row,
                .own_column = column,
                .matrix = read(offsetof(QueuedTile, group)),
                .partial_sum_index = w.variable(Type::u32, 0),
                .first_step = w.variable(Type::u32, 0),
                .steps = block_.argument(offsetof(WgmmaArguments, order.range_steps))};
  if (geometry.cuts_columns()) {
    work.end_column = read(offsetof(QueuedTile, end_column));
    work.width = read(offsetof(QueuedTile, width));
  } else {
    work.column = min(column, block_.argument(offsetof(WgmmaArguments, order.last_column)));
    work.first_k = read(offsetof(QueuedTile, first_k));
    work.end_k = read(offsetof(QueuedTile, end_k));
    work.steps = (work.end_k - work.first_k + (geometry.tile.k - 1)) / geometry.tile.k;
  }
  return work;
}

Value GroupScheduler::slot(const Value& item) const {
  return fma(item % kQueuedTiles, sizeof(QueuedTile), block_.shared + block_.geometry.queue_offset());
}

Value GroupScheduler::await(const Value& item) const {
  const Value address = slot(item);
  block_.wait(address + offsetof(QueuedTile, written), parity_of(item));
  return block_.w.compute(Type::u32, "ld.shared.u32", {at(address, offsetof(QueuedTile, exists))}) != 0;
}

}  // namespace gemmsmith::ptx
