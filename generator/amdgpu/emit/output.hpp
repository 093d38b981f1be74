#pragma once

#include <vector>

#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// The rows of D that a lane finishes, in every column that it is given: rows_per_lane consecutive ones.
struct LaneRows {
  Reg corner_row, corner_column;  // SGPRs: what the lane's own row and its columns count from
  int span;                       // rows from the corner that the wave covers
  Reg row;                        // a VGPR; idle lanes have `span` or more
};

/// A lane's rows in one matrix.
class LaneColumns {
 public:
  LaneColumns() = default;
  LaneColumns(Builder& b, const MatrixArgument& matrix, Reg index, const LaneRows& rows);

  Reg address(Builder& b, Reg column) const;

 private:
  Reg ld_, in_corner_column_;
  int element_bytes_ = 0;
};

/// Calls `move` with the pieces of a tuple that one memory instruction can take, and their offsets in bytes.
void for_each_piece(Reg tuple, const std::function<void(Reg, int)>& move);

/// Turns accumulators into D: scales, beta, bias, activation, conversion and edges, all chosen at run time. GEMM
/// kernels and split-K reductions share it. Whatever depends on the row alone is loaded once, here.
class Output {
 public:
  Output(Builder& b, DataType d, const WorkItem& item, const LaneRows& rows);

  /// The lanes that have something to store in their column.
  Reg active_lanes(Reg column);
  /// Whether the wave has anything to store in or after a column, which is in an SGPR.
  Condition reaches(Reg column) const { return below(column, columns_present_); }
  /// Loads what `count` calls of `finish` will need, for columns `step` apart, so that their latencies overlap.
  void prefetch(Reg column, int step, int count);
  /// Runs under `active_lanes`, and overwrites the accumulators.
  void finish(Reg accumulators, Reg column);

 private:
  struct FusedArguments {
    Reg bias, scale_a, scale_d;
  };
  struct Prefetched {
    Reg c, column_scale;
  };

  Reg vector_address(Reg vector, Reg corner, Reg index, int element_bytes);
  FusedArguments load_fused_arguments();
  void load_fused_terms(const FusedArguments& arguments);
  /// Loads the lane's rows one by one, widened. Rows beyond the edge become zero.
  void load_rows(Reg values, Reg from, DataType type);
  void add_c(Reg accumulators, Reg column);
  void store(Reg accumulators, Reg column);
  Reg value(Reg values, int row) const;
  bool is_fused() const { return compute_ == DataType::f32; }

  Builder& b_;
  DataType type_, compute_;
  int lane_rows_;
  WorkItem item_;
  LaneRows rows_;
  Reg rows_present_;  // for this lane; may be negative, or more than it has
  Reg columns_present_;
  Reg ragged_;  // not zero if some lane of the wave has only part of its rows
  Reg alpha_, beta_, beta_bits_;
  LaneColumns c_, d_;
  Reg row_scales_, biases_, column_scales_, scale_d_, activation_;
  std::vector<Prefetched> queue_;
};

}  // namespace gemmsmith::amdgpu
