#include "generator/nvidia/wgmma/parked_store.hpp"

#include <fmt/core.h>

namespace gemmsmith::ptx {

using hopper::kChunkBytes;
using hopper::kParkedColumns;
using hopper::kSlabBytes;
using hopper::kWarpRows;
using hopper::WgmmaArguments;

ParkedStore::ParkedStore(const WgmmaBlock& block, const SubtileStore& tile) : block_(block), w_(block.w), tile_(tile) {
  const auto prefetch = [&] {
    w_.op("prefetch.tensormap", {at(w_.argument_address(offsetof(WgmmaArguments, map_d)))});
  };
  choose([&] { w_.when(block.warp == 0, [&] { in_one_lane(w_, prefetch); }); }, [] {});
}

void ParkedStore::choose(const Writer::Block& parked, const Writer::Block& otherwise) const {
  if (!block_.geometry.can_park_tiles()) return otherwise();
  w_.when(block_.argument(offsetof(WgmmaArguments, parks_tiles)) != 0, parked, otherwise);
}

void ParkedStore::send(const TypeArgument& type, std::span<const Value> accumulators) const {
  constexpr int kBoxBytes = kWarpRows * kSlabBytes;
  const hopper::Geometry& geometry = block_.geometry;
  const Value first_box = fma(block_.warp, geometry.parked_boxes() * kBoxBytes, block_.shared + geometry.ring_bytes());
  const Value first_subtile = w_.variable(Type::u32, 0);
  const Value first_row = fma(block_.warp % 4, kWarpRows, tile_.row_of(first_subtile));
  const Value first_column = tile_.column_of(first_subtile);
  const Value map = w_.argument_address(offsetof(WgmmaArguments, map_d));
  const Value matrix = matrix_coordinate(tile_.matrix(), offsetof(WgmmaArguments, use_d));
  tile_.drain();
  w_.op("bar.warp.sync", {"0xffffffff"});
  type.dispatch(w_, [&](DataType rounded) {
    const int across = geometry.parked_boxes() / geometry.blocks_per_consumer();
    for (int index = 0; index < geometry.parked_boxes(); ++index) {
      // The last box of a row may be moved back over its neighbour.
      const int row_block = index / across;
      const int column = std::min(index % across * kParkedColumns, geometry.tile.n - kParkedColumns);
      const Value box = first_box + index * kBoxBytes;
      park(rounded,
           accumulators.subspan(static_cast<std::size_t>(row_block * geometry.tile.n + column) / 2, kParkedColumns / 2),
           box);
      const Value corner = vector_of({first_column + column, first_row + row_block * hopper::kBlockRows, matrix});
      in_one_lane(w_, [&] {
        w_.op("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group",
              {fmt::format("[{}, {}]", map.text(), corner.text()), at(box)});
      });
    }
  });
  w_.op("cp.async.bulk.commit_group");
}

void ParkedStore::park(DataType type, std::span<const Value> accumulators, const Value& box) const {
  // Each lane addresses a chunk of one row, whose place the swizzle XORs with the row.
  const Value row = block_.thread % kWarpRows;
  const Value own = fma(row, kSlabBytes, ((block_.thread / kWarpRows % 2) ^ (row % 8)) * kChunkBytes);
  for (std::size_t first = 0; first < accumulators.size(); first += 8) {
    std::vector<Value> pairs;
    for (std::size_t i = first; i < first + 8; i += 2)
      pairs.push_back(pack_pair(type, accumulators[i], accumulators[i + 1]));
    w_.op("stmatrix.sync.aligned.m8n8.x4.shared.b16", {at(box + (own ^ (first / 4 * kChunkBytes))), vector_of(pairs)});
  }
  w_.op("fence.proxy.async.shared::cta");
  w_.op("bar.warp.sync", {"0xffffffff"});
}

}  // namespace gemmsmith::ptx
