#include "generator/nvidia/wgmma/staged_c.hpp"

#include <fmt/core.h>

#include "generator/nvidia/wgmma/subtile_store.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kBlockRows;
using hopper::WgmmaArguments;

/// The map and coordinates of one consumer's subtile.
Value box_of_c(const WgmmaBlock& block, const WorkItem& item, const Value& subtile, int consumer) {
  const hopper::Geometry& geometry = block.geometry;
  const Value row_block = row_block_of(geometry, subtile);
  const Value row = fma(row_block + consumer * geometry.blocks_per_consumer(), kBlockRows, item.row);
  const Value column =
      fma(subtile - row_block * geometry.subtiles_per_block(), geometry.subtile_columns(), item.column);
  return fmt::format("[{}, {}]", block.w.argument_address(offsetof(WgmmaArguments, map_c)).text(),
                     vector_of({row, column, matrix_coordinate(item.matrix, offsetof(WgmmaArguments, use_c))}).text());
}

}  // namespace

bool can_stage_c(const WgmmaBlock& block) { return !block.geometry.realigns && has_16_bit_output(block); }

TypeArgument staged_type(const FusedEpilogue& epilogue) {
  return {epilogue.extended().c_type().offset, epilogue.output_type().of_size(2).types};
}

void prefetch_staged_c(const WgmmaBlock& block, const WorkItem& item, const Value& steps_left) {
  const hopper::Geometry& geometry = block.geometry;
  Value pays = block.argument(offsetof(WgmmaArguments, c_steps)) != 0;
  // A prefetch takes TMA as long as a load does. As measured, a lone tile up to this size is faster without.
  if (geometry.tile.m * geometry.tile.n <= 128 * 192) {
    pays = pays &
           (block.argument(offsetof(WgmmaArguments, order.items)) > block.argument(offsetof(WgmmaArguments, clusters)));
  }
  block.w.when(pays & (steps_left <= geometry.subtiles()), [&] {
    for (int consumer = 0; consumer < geometry.consumers; ++consumer) {
      block.w.op("cp.async.bulk.prefetch.tensor.3d.L2.global",
                 {box_of_c(block, item, geometry.subtiles() - steps_left, consumer)});
    }
  });
}

void load_staged_c(const WgmmaBlock& block, const WorkItem& item, const Value& c_step, const Value& stage) {
  Writer& w = block.w;
  const hopper::Geometry& geometry = block.geometry;
  const int subtile_bytes = geometry.consumers * geometry.slot_bytes();
  const Value first = c_step * geometry.c_subtiles_per_stage();
  const Value count = min(geometry.subtiles() - first, geometry.c_subtiles_per_stage());
  const Value full = block.full_barrier(stage);
  w.op("mbarrier.arrive.expect_tx.shared::cta.b64", {"_", at(full), count * subtile_bytes});
  w.for_range(0, count, 1, [&](const Value& place) {
    const Value target = fma(place, subtile_bytes, block.stage_address(stage));
    for (int consumer = 0; consumer < geometry.consumers; ++consumer) {
      w.op("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint",
           {at(target, std::int64_t{consumer} * geometry.slot_bytes()), box_of_c(block, item, first + place, consumer),
            at(full), w.argument(Type::u64, offsetof(WgmmaArguments, use_c.cache_policy))});
    }
  });
}

void read_staged_c(const WgmmaBlock& block, const WgmmaMainLoop& main_loop, DataType type, const Sink<Value>& take) {
  Writer& w = block.w;
  const hopper::Geometry& geometry = block.geometry;
  const Value own = fma(block.warp / 4, geometry.slot_bytes(), slot_offset(block.thread));
  const auto read_subtile = [&](int subtile, const Value& address) {
    const int first_column = subtile % geometry.subtiles_per_block() * geometry.subtile_columns();
    const int columns = std::min(geometry.subtile_columns(), geometry.tile.n - first_column);
    auto index =
        static_cast<std::size_t>((subtile / geometry.subtiles_per_block() * geometry.tile.n + first_column) / 2);
    for (int column = 0; column < columns; column += 16) {
      const std::vector<Value> pairs = w.declare(Type::u32, std::min(columns - column, 16) / 4);
      w.op(fmt::format("ldmatrix.sync.aligned.m8n8.x{}.trans.shared.b16", pairs.size()),
           {vector_of(pairs), at(address, std::int64_t{column} * hopper::kSlabBytes)});
      for (const Value& pair : pairs) {
        for (const Value& element : unpack_pair(type, pair)) take(index++, element);
      }
    }
  };
  for (int first = 0; first < geometry.subtiles(); first += geometry.c_subtiles_per_stage()) {
    main_loop.read_next_stage([&](const Value& stage) {
      for (int place = 0; place < std::min(geometry.c_subtiles_per_stage(), geometry.subtiles() - first); ++place) {
        read_subtile(first + place, stage + own + place * geometry.consumers * geometry.slot_bytes());
      }
    });
  }
}

}  // namespace gemmsmith::ptx
