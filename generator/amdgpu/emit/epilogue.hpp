#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// Stores a wave's accumulators, as D or as partial sums, strip by strip through its own part of LDS. Only the writes
/// of the accumulators are unrolled; all the rest is one loop.
void emit_epilogue(Builder& b, const KernelPlan& plan, const WorkItem& item, const Accumulators& accumulators);

}  // namespace gemmsmith::amdgpu
