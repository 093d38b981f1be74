#pragma once

#include "generator/amdgpu/emit/arguments.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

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

using Work = std::function<void(const LoadedArguments&, const WorkItem&, const KRange&)>;

/// Hands a workgroup its work: it emits `work` once, to run for each of the workgroup's items. The main loop and the
/// epilogue know only the item that they are given, so every way of sharing out a problem goes around the same code.
void schedule_tiles(Builder& b, const KernelPlan& plan, const Work& work);

/// The work item that a workgroup's number stands for.
///
/// Workgroups are dealt to the dies in turn. This gives each die a run of consecutive tiles instead, and walks the
/// tiles in groups of columns, so that those which run together share rows of A and columns of B in one L2 cache.
WorkItem locate_workgroup(Builder& b, const LoadedArguments& arguments, int tile_m, int tile_n);

}  // namespace gemmsmith::amdgpu
