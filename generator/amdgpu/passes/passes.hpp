#pragma once

#include "generator/amdgpu/isa/ir.hpp"
#include "generator/plan/request.hpp"

// The passes that follow emission, in the order in which they run.
namespace gemmsmith::amdgpu {

/// Replaces virtual registers with physical ones, largest tuples first. It rejects rather than spill.
Planned<RegisterCounts> allocate_registers(Program& program);

/// Fuses neighbouring f32 multiply-adds whose registers allow dual issue.
void pair_dual_issue(Program& program);

/// Inserts a wait before each use of a register that may still be loading, and drains LDS before each barrier.
void insert_waits(Program& program);

/// Inserts the no-ops and dependency waits that the hardware leaves to software.
void pad_hazards(Program& program);

}  // namespace gemmsmith::amdgpu
