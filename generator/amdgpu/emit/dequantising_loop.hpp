#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// The loop of the fallback of all quantised problems, which learns their types and layouts from its arguments. Each
/// lane loads the elements and scales that it multiplies one by one, and turns them into f32.
void emit_dequantising_loop(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
                            const KRange& range, const Accumulators& accumulators);

}  // namespace gemmsmith::amdgpu
