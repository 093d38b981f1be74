#pragma once

#include <vector>

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// A consumer warpgroup's main loop.
class WgmmaMainLoop {
 public:
  explicit WgmmaMainLoop(const WgmmaBlock& block);

  /// By block of rows, then by fragment. Within a fragment, the second pair is eight rows under the first.
  const std::vector<Value>& accumulators() const { return accumulators_; }

  /// Starts the product of one tile. `meanwhile` runs once in each step, while the tensor cores are busy.
  void start(const Value& steps, const Writer::Block& meanwhile) const;
  /// Makes the accumulators readable.
  void finish(const Value& steps) const;

 private:
  void chained_step(const Value& is_first) const;
  void promoted_step() const;
  /// Issues the instructions of one block of rows, from `first` up to `end` slices of 32 bytes of K.
  void multiply(int row_block, int first, int end, std::span<const Value> accumulators, const Value& accumulates) const;
  Value descriptor(const hopper::OperandGeometry& operand, const Value& start, int row_block, int slice) const;
  void release(const Value& stage) const;
  std::span<const Value> block_accumulators(int row_block) const;

  const WgmmaBlock& block_;
  Writer& w_;
  const hopper::Geometry& geometry_;
  /// wgmma adds 8-bit floats with a short mantissa, so each slab's product is added to the accumulators separately, in
  /// f32.
  bool promotes_;
  std::vector<Value> accumulators_;
  RingPosition ring_;
  Value previous_stage_;
  /// Descriptor addresses in the first stage.
  Value a_start_, b_start_;
  /// Lane i of each warp tells the i-th block of the sharing group that a stage is free.
  Value signals_, first_empty_barrier_;
};

}  // namespace gemmsmith::ptx
