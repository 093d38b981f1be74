#pragma once

#include "generator/nvidia/elements.hpp"
#include "generator/nvidia/wgmma/subtile_store.hpp"

namespace gemmsmith::ptx {

/// Stores the tiles of a swapped kernel, whose rows are D's columns and begin on 16 bytes. A 16-bit subtile passes
/// through shared memory, where each warp turns its own rows into chunks of 16 bytes, so no warp waits for another.
class TransposedStore {
 public:
  using Pairs = std::vector<Value>;

  /// `tile` says where the subtiles lie.
  TransposedStore(const WgmmaBlock& block, const SubtileStore& tile) : block_(block), w_(block.w), tile_(tile) {}

  /// Runs `transposed` in a swapped kernel, and `otherwise` in any other. Code that none shares has only the second.
  void choose(const Writer::Block& transposed, const Writer::Block& otherwise) const;

  /// As in SubtileStore.
  void stage(std::span<const Value> pairs) const;
  void send(const Value& subtile) const;
  /// Whether `send_tile`, which is quicker, can send all of the tile.
  Value can_send_tile() const { return is_swapped() & has_whole_chunks(); }
  void send_tile(const std::function<Value(int subtile)>& is_wanted,
                 const std::function<Pairs(int subtile)>& pairs_of) const;

  /// Stores f32 elements that `fragment_elements` has placed.
  void write(const Elements& elements) const;

 private:
  /// A thread's chunk of its upper or lower row, and the elements from there to the tile's or D's end, which are
  /// signed.
  struct Target {
    Value address, room;
  };

  Value is_swapped() const;
  Value has_whole_chunks() const;
  std::array<Target, 2> targets_of(const Value& subtile) const;
  Value chunk_address(const Value& row, const Value& chunk) const;
  Value own_chunk() const;
  void store_chunks(const std::array<Target, 2>& targets, int column) const;
  void meet_warp() const { w_.op("bar.warp.sync", {"0xffffffff"}); }

  const WgmmaBlock& block_;
  Writer& w_;
  const SubtileStore& tile_;
};

}  // namespace gemmsmith::ptx
