#pragma once

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// The scales and biases of one tile. They are loaded as its main loop begins, which hides their latency. To spare
/// registers meanwhile, each lane of a warp holds one row's or one column's, and shuffles hand them out at the end.
class TileTerms {
 public:
  using RowTerms = FusedEpilogue::RowTerms;

  /// Without `has_room_for_columns`, the columns' scales are loaded only when they are needed.
  TileTerms(const WgmmaBlock& block, const FusedEpilogue& epilogue, bool has_room_for_columns);

  /// Starts the loads.
  void load(const WorkItem& item) const;

  /// The terms of the thread's upper and lower row in one of its blocks of rows.
  std::array<RowTerms, 2> rows_of(const Value& row_block) const;
  /// These give `take` the input for each of the tile's accumulators.
  void for_rows(const Sink<RowTerms>& take) const;
  void for_columns(const Value& first_column, const Sink<Value>& take) const;
  /// These are loaded only now.
  void for_column_biases(const Value& first_column, const Sink<Value>& take) const;

 private:
  /// Each register of `held` has 32 columns, one in each lane.
  void hand_out(const std::vector<Value>& held, const Sink<Value>& take) const;
  std::vector<Value> neutral_columns() const;
  void load_columns(const std::vector<Value>& scales, const Value& first_column) const;

  const WgmmaBlock& block_;
  const FusedEpilogue& epilogue_;
  /// A warp has 16 rows of each block, so one of these serves two blocks.
  std::vector<FusedEpilogue::RowInputs> rows_;
  std::vector<Value> columns_;
};

}  // namespace gemmsmith::ptx
