#pragma once

#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// A K range as whole steps and a last one, in SGPRs. Every loop takes the last one first, in its warm-up, and so has
/// no tail. Nor has it a drain: loads that run past the range find an empty window.
struct KSteps {
  Reg begin;
  Reg whole_steps;             // the loop counts them down
  Reg last_begin, last_depth;  // 1 to a tile's depth, or 0 if there is nothing to multiply
};

/// Where a work item's A and B lie.
class OperandSources {
 public:
  OperandSources(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
                 const KRange& range);

  const KSteps& steps() const { return steps_; }
  Reg batch() const { return batch_; }
  Reg extent(Side side) const { return extents_[side]; }
  Reg corner(Side side) const { return corners_[side]; }
  Reg ld(Side side) const { return matrices_[side].ld; }
  /// A value of k in an SGPR, as loads count it: in bytes for a 4-bit type.
  Reg stored_k(Builder& b, Side side, Reg k) const;
  /// How many of the tile's rows of op(A), or columns of op(B), exist.
  Reg rows(Builder& b, Side side) const;
  /// The address of the tile that starts at `k`.
  Reg tile_at(Builder& b, Side side, Reg k) const;

 private:
  const KernelPlan& plan_;
  std::array<MatrixArgument, 2> matrices_;
  std::array<Reg, 2> extents_, corners_;
  Reg batch_;
  KSteps steps_;
};

}  // namespace gemmsmith::amdgpu
