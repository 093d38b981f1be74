#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// What the loop needs of the arguments. Constructing it early lets them load with the rest.
struct LoopArguments {
  LoopArguments(Builder& b, const GemmTypes& types);

  std::array<MatrixArgument, 2> matrices;
  std::array<Reg, 2> extents;  // m and n
};

/// Accumulates a workgroup's tile over its K range, and leaves LDS free for reuse.
///
/// The last, possibly partial, tile of the range goes first, in the warm-up, so the loop has no tail. Nor has it a
/// drain: loads that run past the range find an empty window.
void emit_main_loop(Builder& b, const KernelPlan& plan, const LoopArguments& arguments, const WorkItem& item,
                    const KRange& k_range, const Accumulators& accumulators);

}  // namespace gemmsmith::amdgpu
