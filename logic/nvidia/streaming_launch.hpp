#pragma once

#include "logic/gemm/kernel.hpp"
#include "logic/nvidia/simt.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// Sets the members that only streaming kernels read, from the others.
void add_streaming_arguments(SimtArguments& arguments, const Kernel& kernel, const Problem& problem,
                             const Operands& operands, const Hardware& hardware);

}  // namespace gemmsmith::hopper
