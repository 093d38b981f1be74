#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// Whether D may have a 16-bit type in this entry point.
bool has_16_bit_output(const WgmmaBlock& block);
/// Which of a consumer's blocks of rows a subtile lies in.
Value row_block_of(const hopper::Geometry& geometry, const Value& subtile);
/// Where in a slot a thread points stmatrix or ldmatrix.
Value slot_offset(const Value& thread);

/// Sends subtiles of a 16-bit D through shared memory, which turns a warpgroup's fragments into whole columns.
/// They leave by TMA, or by plain stores if D is not aligned for it.
class SubtileStore {
 public:
  explicit SubtileStore(const WgmmaBlock& block);

  /// Names the tile whose subtiles follow.
  void aim(const WorkItem& item) const;
  /// Where a subtile of that tile begins, and where the tile's columns end.
  Value row_of(const Value& subtile) const;
  Value column_of(const Value& subtile) const;
  Value end_column() const;
  /// Whether a subtile begins before the end of its group.
  Value has(const Value& subtile) const;
  const Value& matrix() const { return matrix_; }
  /// 1 if D has half the rows, and so half the bytes in each column of a slot. Otherwise 0.
  Value row_shift() const;

  /// Writes a subtile, as pairs of columns in the accumulators' order, to the next slot. If D has half the rows, only
  /// the first half of them count.
  void stage(std::span<const Value> pairs) const { stage(pairs, lane_offset_); }
  /// Sends the subtile that was staged. The whole warpgroup must call it.
  void send(const Value& subtile) const;
  /// Whether `send_by_tma`, which is quicker, can send all of the tile.
  Value is_mapped() const;
  void send_by_tma(int subtile) const { send_by_tma(subtile, Target::d); }
  /// Quicker still, for the block's last tile if each of its subtiles can have a slot: they all leave at once.
  void send_last_tile(const std::function<std::vector<Value>(int subtile)>& pairs_of) const;
  /// Stages and sends a subtile of aux, which is mapped.
  void send_aux(int subtile, std::span<const Value> pairs) const;
  /// Shared memory must outlive the stores that read it.
  void drain() const;

 private:
  enum class Target : std::uint8_t { d, aux };

  Value offset_in_slot() const;
  void stage(std::span<const Value> pairs, const Value& offset) const;
  void send_by_tma(int subtile, Target target) const;
  void meet() const;
  void in_sending_thread(const Writer::Block& body) const;
  Value slot_address() const { return fma(slot_, geometry_.slot_bytes(), first_slot_); }
  void hand_over(const Writer::Block& store) const;
  void store_by_tma(const Value& row, const Value& column, int columns, Target target = Target::d) const;
  void store_by_threads(const Value& row, const Value& column) const;

  const WgmmaBlock& block_;
  Writer& w_;
  const hopper::Geometry& geometry_;
  /// `lane_offset_` is where this thread writes within a slot.
  Value first_slot_, slot_, lane_offset_;
  Value row_, column_, own_row_, own_column_, matrix_;
  /// Only where groups cut the columns.
  Value end_column_;
};

}  // namespace gemmsmith::ptx
