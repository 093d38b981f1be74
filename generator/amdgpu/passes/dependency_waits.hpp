#pragma once

#include "generator/amdgpu/isa/ir.hpp"

// The dependencies that RDNA leaves to software. AMD's ISA guides do not list them, so these rules follow what LLVM 22
// generates for gfx1010, gfx1100 and gfx1201.
namespace gemmsmith::amdgpu {

/// gfx10.1 lets an SGPR be overwritten before a memory instruction has read it, and can confuse LDS with memory across
/// a branch.
void protect_memory_operands(Program& program);

/// gfx11 does not interlock on the result of a recent transcendental.
void await_transcendentals(Program& program);

/// On gfx12, once the vector unit has read an SGPR, a new value in it must be awaited before it is read.
void await_sgpr_writes(Program& program);

}  // namespace gemmsmith::amdgpu
