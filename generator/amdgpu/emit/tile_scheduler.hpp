#pragma once

#include "generator/amdgpu/emit/arguments.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

/// A tile of D, and where its result goes. All are SGPRs.
struct WorkItem {
  Reg batch;
  Reg row, column;  // of the tile's corner in D
  Reg flags;
  // If the flags ask for partial sums or a hand-over.
  Reg slot;   // in the workspace
  Reg range;  // among those of its tile
};

/// The values of k that a work item sums over, in SGPRs. It is empty if alpha is zero.
struct KRange {
  Reg begin, length;
};

using Work = std::function<void(const LoadedArguments&, const WorkItem&, const KRange&)>;

/// Hands a workgroup its work: it emits `work` once, to run for each of the workgroup's items. The main loop and the
/// epilogue know only the item that they are given, so every way of sharing out a problem goes around the same code.
///
/// An item is a whole tile, or a K range of a tile of the last round, as WorkSplit describes. A workgroup has one,
/// unless the kernel is persistent. It then starts on the next item's loads while the stores of the last are in flight.
void schedule_tiles(Builder& b, const KernelPlan& plan, const Work& work);

/// Workgroups are dealt to the dies in turn. This renumbers them so that each die has a run of consecutive numbers, and
/// those that share rows of A or columns of B share an L2 cache. The few of an incomplete last turn keep their numbers.
Reg gather_by_die(Builder& b, const LoadedArguments& arguments, Reg workgroup, Reg per_die);

/// A launch's `number`th tile, in TileOrder. The item has no slot.
WorkItem locate_tile(Builder& b, const LoadedArguments& arguments, Reg number, Operand tile_m, Operand tile_n);

}  // namespace gemmsmith::amdgpu
