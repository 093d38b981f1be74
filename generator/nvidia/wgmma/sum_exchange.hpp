#pragma once

#include <vector>

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// Adds up the sums of blocks that split K within a cluster. Of S such blocks, block r finishes pieces r, r + S and
/// so on. The sums of its piece r + iS from block q arrive in its ring, at place iS + q.
class SumExchange {
 public:
  explicit SumExchange(const WgmmaBlock& block) : block_(block) {}

  /// Sends every piece to the block that finishes it, and waits for those that this block finishes.
  void send(const std::function<std::vector<Value>(int piece)>& sums_of) const;
  /// Sets `sums` to the total of one of this block's pieces, in the order of the K ranges.
  void add_up(const Value& piece, std::span<const Value> sums) const;

 private:
  int fragment_step() const { return block_.geometry.consumers * hopper::kFragmentBytes; }
  Value place_address(const Value& place) const;

  const WgmmaBlock& block_;
};

}  // namespace gemmsmith::ptx
