#pragma once

#include <string>
#include <string_view>

namespace gemmsmith::amdgpu {

/// Assembles and links a code object with ROCm's LLVM, or the newest installed. Throws if there is none.
std::string assemble_code_object(std::string_view assembly, std::string_view arch);

}  // namespace gemmsmith::amdgpu
