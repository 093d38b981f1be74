#pragma once

#include <optional>
#include <vector>

#include "generator/nvidia/wgmma/block.hpp"
#include "generator/nvidia/wgmma/weights.hpp"

namespace gemmsmith::ptx {

/// A consumer warpgroup's main loop.
class WgmmaMainLoop {
 public:
  explicit WgmmaMainLoop(const WgmmaBlock& block);

  /// What a step holds beside the accumulators, for a B of this type: a product of 8-bit floats, or widened weights.
  static int working_registers(const hopper::Geometry& geometry, DataType input);

  /// By block of rows, then by fragment. Within a fragment, the second pair is eight rows under the first.
  const std::vector<Value>& accumulators() const { return accumulators_; }
  /// A block's last subtile may have fewer than the others.
  std::span<const Value> accumulators_of(int subtile) const;

  /// Starts the product of one tile. `meanwhile` runs once in each step, while the tensor cores are busy.
  /// Where groups cut the columns, only the first `width` are multiplied.
  void start(const Value& steps, const Value& width, const Writer::Block& meanwhile) const;
  /// Makes the accumulators readable.
  void finish(const Value& steps) const;
  /// Takes a stage that holds something else than a K step, and gives `read` its address.
  void read_next_stage(const std::function<void(const Value&)>& read) const;

 private:
  void clear() const;

  /// Runs `issue` for the one count of each thread's accumulators that covers the width.
  void for_width(const Value& width, const std::function<void(std::size_t)>& issue) const;
  void chained_step(const Value& is_first, const Value& width) const;
  void promoted_step(std::size_t count, const Writer::Block& meanwhile) const;
  void step_with_weights(std::size_t count, const Value& is_first) const;
  void turn_with_weights(std::size_t count, const Value& k, const Value& is_first, bool shares_terms) const;
  void step_with_a_in_registers(const Value& is_first) const;
  Value load_fragment_of_a(int row_block, int slice) const;
  /// One wgmma: a block of rows by one slice of 32 bytes of K. `a` is a descriptor or a fragment.
  void multiply(std::span<const Value> accumulators, const Value& a, const Value& b, const Value& accumulates) const;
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
  std::optional<WeightReader> weights_;
  Value place_of_row_scales_;
};

}  // namespace gemmsmith::ptx
