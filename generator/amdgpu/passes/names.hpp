#pragma once

#include <span>
#include <string>

#include "generator/amdgpu/isa/ir.hpp"
#include "logic/amdgpu/argument_field.hpp"

namespace gemmsmith::amdgpu {

/// Names the registers that arguments are loaded into, and gives each operand its registers' name. It runs before
/// allocation, since a physical register holds many things in turn.
void name_operands(Program& program, std::span<const ArgumentField> arguments);

/// Comment lines that give the physical registers of each name, once they have been allocated.
std::string register_map(const Program& program);

}  // namespace gemmsmith::amdgpu
