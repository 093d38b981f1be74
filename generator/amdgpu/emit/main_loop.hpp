#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/operand_sources.hpp"

namespace gemmsmith::amdgpu {

/// Accumulates a workgroup's tile over its K range, with A and B shared through LDS. It leaves LDS free for an epilogue
/// that needs it. `meanwhile` runs while the first loads are in flight.
void emit_main_loop(Builder& b, const KernelPlan& plan, const OperandSources& sources, const Accumulators& accumulators,
                    const Builder::Body& meanwhile);

}  // namespace gemmsmith::amdgpu
