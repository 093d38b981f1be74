#include "generator/nvidia/wgmma/subtile_store.hpp"

#include <fmt/core.h>

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/grouped_loader.hpp"

namespace gemmsmith::ptx {

using hopper::kBlockRows;
using hopper::kSlabBytes;
using hopper::WgmmaArguments;

bool has_16_bit_output(const WgmmaBlock& block) { return size_of(output_types(block.types).front()) == 2; }

Value row_block_of(const hopper::Geometry& geometry, const Value& subtile) {
  Value row_block = subtile.writer()->variable(Type::u32, 0);
  for (int next = 1; next < geometry.blocks_per_consumer(); ++next) {
    row_block = select(subtile >= next * geometry.subtiles_per_block(), next, row_block);
  }
  return row_block;
}

/// Each lane addresses eight rows of one column. The swizzle XORs their 16 bytes' place with the column.
Value slot_offset(const Value& thread) {
  const Value column = (thread & 7) + (thread & 16) / 2;
  const Value chunk = (thread / 32 % 4 * 2 + thread / 8 % 2) ^ (thread & 7);
  return fma(column, kSlabBytes, chunk * 16);
}

SubtileStore::SubtileStore(const WgmmaBlock& block)
    : block_(block),
      w_(block.w),
      geometry_(block.geometry),
      first_slot_(
          fma(block.warp / 4, geometry_.store_slots * geometry_.slot_bytes(), block.shared + geometry_.ring_bytes())),
      slot_(w_.variable(Type::u32, 0)),
      lane_offset_(offset_in_slot()),
      row_(w_.variable(Type::u32, 0)),
      column_(w_.variable(Type::u32, 0)),
      own_row_(w_.variable(Type::u32, 0)),
      own_column_(w_.variable(Type::u32, 0)),
      matrix_(w_.variable(Type::u32, 0)),
      end_column_(w_.variable(Type::u32, 0)) {
  w_.when(block.argument(offsetof(WgmmaArguments, mapped_rows)) != 0, [&] {
    in_sending_thread([&] { w_.op("prefetch.tensormap", {at(w_.argument_address(offsetof(WgmmaArguments, map_d)))}); });
  });
}

void SubtileStore::aim(const WorkItem& item) const {
  row_.set(fma(block_.warp / 4, geometry_.blocks_per_consumer() * kBlockRows, item.row));
  column_.set(item.column);
  own_row_.set(item.own_row);
  own_column_.set(item.own_column);
  matrix_.set(item.matrix);
  if (geometry_.cuts_columns()) end_column_.set(item.end_column);
}

Value SubtileStore::row_of(const Value& subtile) const {
  return fma(row_block_of(geometry_, subtile), kBlockRows, row_);
}

Value SubtileStore::column_of(const Value& subtile) const {
  return fma(subtile - row_block_of(geometry_, subtile) * geometry_.subtiles_per_block(), geometry_.subtile_columns(),
             column_);
}

Value SubtileStore::has(const Value& subtile) const {
  return geometry_.cuts_columns() ? column_of(subtile) < end_column_ : w_.variable(Type::pred, 1);
}

Value SubtileStore::end_column() const {
  if (geometry_.cuts_columns()) return end_column_;
  return min(column_ + geometry_.tile.n, block_.argument(offsetof(WgmmaArguments, gemm.n)));
}

Value SubtileStore::row_shift() const {
  return is_extended(block_.features) ? block_.argument(offsetof(WgmmaArguments, row_shift))
                                      : w_.variable(Type::u32, 0);
}

/// With half the rows, a warp has eight and each lane addresses a column, whose swizzle is half as wide. The pairs that
/// do not count then land in the slot's unused half.
Value SubtileStore::offset_in_slot() const {
  const Value column = block_.thread % 32;
  const Value chunk = (block_.warp ^ (column / 2)) % 4;
  return select(row_shift() != 0, fma(column, kSlabBytes / 2, chunk * 16), slot_offset(block_.thread));
}

void SubtileStore::stage(std::span<const Value> pairs, const Value& offset) const {
  const Value address = slot_address() + offset;
  const std::size_t together = std::min<std::size_t>(pairs.size(), 4);
  for (std::size_t first = 0; first < pairs.size(); first += together) {
    w_.op(fmt::format("stmatrix.sync.aligned.m8n8.x{}.trans.shared.b16", together),
          {at(address, static_cast<std::int64_t>(first) * 4 * kSlabBytes), vector_of(pairs.subspan(first, together))});
  }
}

void SubtileStore::send(const Value& subtile) const {
  const Value row = row_of(subtile);
  const Value column = column_of(subtile);
  hand_over([&] {
    w_.when(
        row + kBlockRows <= block_.argument(offsetof(WgmmaArguments, mapped_rows)),
        [&] { in_sending_thread([&] { store_by_tma(row, column, 0); }); }, [&] { store_by_threads(row, column); });
  });
}

Value SubtileStore::is_mapped() const {
  return row_ + geometry_.blocks_per_consumer() * kBlockRows <= block_.argument(offsetof(WgmmaArguments, mapped_rows));
}

void SubtileStore::send_aux(int subtile, std::span<const Value> pairs) const {
  stage(pairs, slot_offset(block_.thread));
  send_by_tma(subtile, Target::aux);
}

void SubtileStore::send_by_tma(int subtile, Target target) const {
  const int offset = subtile % geometry_.subtiles_per_block() * geometry_.subtile_columns();
  hand_over([&] {
    in_sending_thread([&] {
      store_by_tma(row_ + subtile / geometry_.subtiles_per_block() * kBlockRows, column_ + offset,
                   std::min(geometry_.subtile_columns(), geometry_.tile.n - offset), target);
    });
  });
}

void SubtileStore::send_last_tile(const std::function<std::vector<Value>(int)>& pairs_of) const {
  drain();
  meet();
  for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) {
    slot_.set(subtile);
    stage(pairs_of(subtile));
  }
  w_.op("fence.proxy.async.shared::cta");
  meet();
  // There are at most four slots, so each has a warp to itself.
  const Value own = block_.warp % 4;
  slot_.set(own);
  w_.when(own < geometry_.subtiles(), [&] { in_one_lane(w_, [&] { store_by_tma(row_of(own), column_of(own), 0); }); });
  w_.op("cp.async.bulk.commit_group");
}

void SubtileStore::meet() const {
  w_.op("bar.sync", {block_.warp / 4 + NamedBarrier::kFirstConsumer, hopper::kWarpgroupThreads});
}

void SubtileStore::drain() const { w_.op("cp.async.bulk.wait_group.read", {0}); }

void SubtileStore::hand_over(const Writer::Block& store) const {
  // One barrier says both that this slot is written and that the next is free. Groups of copies are empty in all
  // threads but one, and cheaper to count in all than to branch around.
  w_.op("fence.proxy.async.shared::cta");
  w_.op("cp.async.bulk.wait_group.read", {geometry_.store_slots - 2});
  meet();
  store();
  w_.op("cp.async.bulk.commit_group");
  slot_.set((slot_ + 1) % geometry_.store_slots);
}

void SubtileStore::in_sending_thread(const Writer::Block& body) const {
  w_.when(block_.warp % 4 == 0, [&] { in_one_lane(w_, body); });
}

/// `columns` is 0 if only the kernel knows how many of the subtile's columns lie within the tile.
void SubtileStore::store_by_tma(const Value& row, const Value& column, int columns, Target target) const {
  const bool is_d = target == Target::d;
  const std::size_t use = is_d ? offsetof(WgmmaArguments, use_d) : offsetof(WgmmaArguments, use_c);
  const Value matrix = matrix_coordinate(matrix_, use);
  const Value map = w_.argument_address(is_d ? offsetof(WgmmaArguments, map_d) : offsetof(WgmmaArguments, map_c));
  const Value shift = is_d ? row_shift() : w_.variable(Type::u32, 0);
  const int end = columns == 0 ? geometry_.subtile_columns() : columns;
  for (int offset = 0; offset < end; offset += geometry_.store_box_columns()) {
    Value inside = (row + kBlockRows > own_row_) & (column + (offset + geometry_.store_box_columns()) > own_column_);
    if (columns == 0 || geometry_.cuts_columns()) inside = inside & (column + offset < end_column());
    Value box = vector_of({row >> shift, column + offset, matrix});
    if (geometry_.cuts_columns()) {
      const auto [skipped, box_end] = clipped_box(column + offset, end_column_, geometry_.store_box_columns());
      box = vector_of({row >> shift, skipped, box_end + matrix});
    }
    w_.op_if(inside, "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint",
             {fmt::format("[{}, {}]", map.text(), box.text()), at(slot_address() + (offset * kSlabBytes >> shift)),
              w_.argument(Type::u64, use + offsetof(hopper::MapUse, cache_policy))});
  }
}

void SubtileStore::store_by_threads(const Value& row, const Value& column) const {
  // A warp takes every fourth column, and a lane the same row of each half of it.
  const Value lane = block_.thread % 32;
  const Value shift = row_shift();
  const Value own_row = (row >> shift) + lane;
  const Value end_row = min(row + kBlockRows, block_.argument(offsetof(WgmmaArguments, gemm.m))) >> shift;
  const Value ld = w_.argument(Type::u64, offsetof(WgmmaArguments, gemm.d.ld));
  const Value columns = end_column();
  const Value first = block_.warp % 4;
  const Value target =
      matrix_address(w_, offsetof(WgmmaArguments, gemm.d), matrix_) + ld * (column + first) + wide_product(own_row, 2);
  w_.for_range(first, geometry_.subtile_columns(), 8, [&](const Value& pair) {
    std::vector<Value> elements;
    for (const int offset : {0, 4}) {
      const Value source = fma(pair + offset, kSlabBytes >> shift, slot_address());
      for (const int half : {0, 32}) {
        const Value place = ((lane + half) * 2) ^ (((first + offset) >> shift) * 16);
        elements.push_back(w_.compute(Type::b16, "ld.shared.b16", {at(source + place)}));
      }
    }
    auto element = elements.begin();
    for (const int offset : {0, 4}) {
      for (const int half : {0, 32}) {
        w_.op_if((column + pair + offset < columns) & (own_row + half < end_row), "st.global.b16",
                 {at(target, std::int64_t{2} * half), *element++});
      }
      target.set(target + ld * 4);
    }
  });
}

}  // namespace gemmsmith::ptx
