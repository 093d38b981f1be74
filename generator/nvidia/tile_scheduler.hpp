#pragma once

#include "generator/nvidia/writer.hpp"
#include "logic/gemm/kernel.hpp"

// A tile scheduler tells a block which tile of which matrix to compute, and over which range of K.

namespace gemmsmith::ptx {

/// What one block computes in a launch that has a block for each tile and K range.
struct BlockWork {
  Value batch_index, split_index;
  Value first_row, first_column;
  Value end_column;  // of the matrix or the group
  Value first_k, depth;
};

/// Blocks go across a group of tile columns, down the group's rows, over the groups, the K ranges and the batch.
BlockWork find_block_work(Writer& w, const Tile& tile);
/// The same for a kernel that also takes groups. A block that the groups have no tile for ends here.
BlockWork find_block_work_in_groups(Writer& w, const Tile& tile);

/// One block's share of a work item.
struct WorkItem {
  Value tile_m, tile_n;  // of the cluster
  Value row, column;     // where its tile begins
  /// Where it would begin if it were not moved back over its neighbours, which store what lies before.
  Value own_row, own_column;
  Value matrix;
  /// Counts the K ranges that meet in the workspace, through the batch.
  Value partial_sum_index;
  Value first_step, steps;
  /// Only where groups cut the columns: the end of those to store, and how many to multiply.
  Value end_column, width;
  /// Only where groups cut K.
  Value first_k, end_k;
};

/// Hands out work items to blocks that stay on their SMs.
class TileScheduler {
 public:
  virtual ~TileScheduler() = default;

  virtual Value first_item() const = 0;
  /// Moves on to the block's next item, and tells whether there is one.
  virtual Value advance(const Value& item) const = 0;
  virtual WorkItem decode(const Value& item) const = 0;
};

/// Where a block stands in its cluster. WgmmaBlock explains the members.
struct ClusterPlace {
  Value cluster;
  Value cluster_m_log2, cluster_n_log2, cluster_splits;
  Value split_rank, member_m, member_n;
};

/// Hands out the items of a hopper::WorkOrder to clusters that stay on their SMs: they take them in turns.
class PersistentScheduler final : public TileScheduler {
 public:
  PersistentScheduler(Writer& w, const Tile& tile, ClusterPlace place);

  Value first_item() const override { return place_.cluster; }
  Value advance(const Value& item) const override;
  WorkItem decode(const Value& item) const override;

 private:
  Value argument(std::size_t offset) const { return w_.argument(Type::u32, offset); }

  Writer& w_;
  Tile tile_;
  ClusterPlace place_;
};

}  // namespace gemmsmith::ptx
