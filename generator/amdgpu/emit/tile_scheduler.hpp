#pragma once

#include "generator/amdgpu/emit/arguments.hpp"

namespace gemmsmith::amdgpu {

/// A tile of D, and which of its K ranges is meant. All are SGPRs.
struct WorkItem {
  Reg batch, split;
  Reg row, column;  // of the tile's corner in D
  Reg flags;
};

/// The values of k that a work item sums over, in SGPRs. It is empty if alpha is zero.
struct KRange {
  Reg begin, length;
};

/// Hands a workgroup its work. The main loop and the epilogue know only the work item that they are given, so every way
/// of sharing out a problem goes around the same code.
class TileScheduler {
 public:
  using Work = std::function<void(const WorkItem&, const KRange&)>;

  /// Starts loading the arguments that it needs.
  TileScheduler(Builder& b, const GemmTypes& types, int tile_m, int tile_n);

  /// Emits `work` once, to run for each work item of the workgroup.
  void for_each(const Work& work);

 private:
  Builder& b_;
  DataType compute_;
  int tile_m_, tile_n_;
  Reg k_, k_per_split_;
  ScalarArgument alpha_;
};

/// The work item that a workgroup's number stands for.
///
/// Workgroups are dealt to the dies in turn. This gives each die a run of consecutive tiles instead, and walks the
/// tiles in groups of columns, so that those which run together share rows of A and columns of B in one L2 cache.
WorkItem locate_workgroup(Builder& b, int tile_m, int tile_n);

}  // namespace gemmsmith::amdgpu
