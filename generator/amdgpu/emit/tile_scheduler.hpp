#pragma once

#include "generator/amdgpu/emit/arguments.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

/// A tile of D, and where its result goes. All are SGPRs.
struct WorkItem {
  Reg batch;
  Reg row, column;  // of the tile's corner in D
  Reg flags;
  Reg slot;  // in the workspace, if the flags ask for partial sums
};

/// The values of k that a work item sums over, in SGPRs. It is empty if alpha is zero.
struct KRange {
  Reg begin, length;
};

using Work = std::function<void(const LoadedArguments&, const WorkItem&, const KRange&)>;

/// Hands a workgroup its work: it emits `work` once, to run for each of the workgroup's items. The main loop and the
/// epilogue know only the item that they are given, so every way of sharing out a problem goes around the same code.
///
/// A workgroup has one item: a whole tile, or a K range of a tile of the last round, as WorkSplit describes.
void schedule_tiles(Builder& b, const KernelPlan& plan, const Work& work);

/// A launch's `number`th tile, in TileOrder. The item has no slot.
WorkItem locate_tile(Builder& b, const LoadedArguments& arguments, Reg number, Operand tile_m, Operand tile_n);

}  // namespace gemmsmith::amdgpu
