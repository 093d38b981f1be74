#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/operand_sources.hpp"

namespace gemmsmith::amdgpu {

/// The main loop for small tiles, which memory bounds, as when a language model decodes. Each wave multiplies the whole
/// tile over its own part of every K step. So no wave needs what another loads: operands go from memory straight into
/// the registers of the matrix instruction, with no LDS and no barrier, and `prefetch` steps are in flight at once.
///
/// `meanwhile` runs while the first loads are in flight.
void emit_streaming_loop(Builder& b, const KernelPlan& plan, const OperandSources& sources,
                         const Accumulators& accumulators, const Builder::Body& meanwhile);

}  // namespace gemmsmith::amdgpu
