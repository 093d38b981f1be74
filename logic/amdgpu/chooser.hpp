#pragma once

#include "logic/gemm/chooser.hpp"

namespace gemmsmith::amdgpu {

/// It prices the kernels in the order of the times that they cannot beat, until those rule out the rest.
std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
