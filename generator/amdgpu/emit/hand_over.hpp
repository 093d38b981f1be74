#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// Joins the K ranges of a tile within one launch, where the item's flags ask for that. It comes between the main loop
/// and the epilogue.
///
/// Each range stores its accumulators in its slot, and counts itself. The last to arrive replaces its accumulators with
/// the sum of all slots, in their order, and goes on. The others branch to `done`. So none waits for another, and the
/// result does not depend on which is last.
void emit_hand_over(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
                    const Accumulators& accumulators, int done);

}  // namespace gemmsmith::amdgpu
