#pragma once

#include <vector>

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// Adds up the accumulators of blocks that split K within a cluster. Of S such blocks, block r finishes subtiles r, r +
/// S and so on. The accumulators of its subtile r + iS from block q arrive in its ring, at place iS + q.
class ClusterReduction {
 public:
  explicit ClusterReduction(const WgmmaBlock& block) : block_(block) {}

  /// Sends every subtile to the block that finishes it, and waits for those that this block finishes.
  void send(const std::function<std::vector<Value>(int subtile)>& accumulators_of) const;
  /// Sets `accumulators` to the total of one of this block's subtiles, in the order of the K ranges.
  void add_up(const Value& subtile, std::span<const Value> accumulators) const;

 private:
  int fragment_step() const { return block_.geometry.consumers * hopper::kFragmentBytes; }
  Value place_address(const Value& place) const;

  const WgmmaBlock& block_;
};

}  // namespace gemmsmith::ptx
