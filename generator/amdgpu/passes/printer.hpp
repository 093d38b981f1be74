#pragma once

#include <string>
#include <string_view>

#include "generator/amdgpu/isa/ir.hpp"

namespace gemmsmith::amdgpu {

/// Prints allocated code. It checks each immediate's range, because the assembler silently truncates some.
std::string print_code(const Program& program, std::string_view label_prefix);

}  // namespace gemmsmith::amdgpu
