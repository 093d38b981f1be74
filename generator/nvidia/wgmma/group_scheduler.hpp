#pragma once

#include "generator/nvidia/tile_scheduler.hpp"

namespace gemmsmith::ptx {

class WgmmaBlock;

/// Hands out the tiles of a grouped problem to blocks that stay on their SMs. One warp of each block finds the block's
/// tiles, a few ahead, and passes them to the others through a queue in shared memory. An item is a place in that
/// queue.
class GroupScheduler final : public TileScheduler {
 public:
  explicit GroupScheduler(const WgmmaBlock& block) : block_(block) {}

  /// The finding warp calls these two, before and after the block has met. Each of `readers` threads takes every item.
  void initialise(int readers) const;
  void find_tiles() const;

  /// A block may get no tile at all. Its readers end here.
  void exit_if_idle() const;

  Value first_item() const override { return 0; }
  Value advance(const Value& item) const override;
  WorkItem decode(const Value& item) const override;

 private:
  Value slot(const Value& item) const;
  /// Waits until the item is in the queue, and tells whether it is a tile.
  Value await(const Value& item) const;

  const WgmmaBlock& block_;
};

}  // namespace gemmsmith::ptx
