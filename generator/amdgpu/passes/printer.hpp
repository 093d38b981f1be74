#pragma once

#include <string>
#include <string_view>

#include "generator/amdgpu/isa/ir.hpp"

namespace gemmsmith::amdgpu {

inline constexpr std::string_view kLabelStart = ".L";

/// Prints allocated code. It checks each immediate's range, because the assembler silently truncates some.
std::string print_code(const Program& program);

}  // namespace gemmsmith::amdgpu
