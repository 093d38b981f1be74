#pragma once

#include "generator/nvidia/elements.hpp"
#include "generator/nvidia/wgmma/subtile_store.hpp"

namespace gemmsmith::ptx {

/// Stores the tiles of a swapped kernel that has no registers to defer them in. Each warp *parks* all its rows in
/// shared memory, from where TMA takes them while the next tile's products run.
class ParkedStore {
 public:
  /// `tile` says where the subtiles lie.
  ParkedStore(const WgmmaBlock& block, const SubtileStore& tile);

  /// Runs `parked` if this launch parks its tiles, and `otherwise` if not. It is the same for all its tiles.
  void choose(const Writer::Block& parked, const Writer::Block& otherwise) const;
  /// `type` has those of 16 bits.
  void send(const TypeArgument& type, std::span<const Value> accumulators) const;

 private:
  /// The accumulators are those of one box.
  void park(DataType type, std::span<const Value> accumulators, const Value& box) const;

  const WgmmaBlock& block_;
  Writer& w_;
  const SubtileStore& tile_;
};

}  // namespace gemmsmith::ptx
