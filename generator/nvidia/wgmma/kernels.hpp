#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The GEMM: persistent blocks, each with a loader that feeds consumer warpgroups through a ring of stages.
Source emit_wgmma_gemm(const Kernel& kernel);

/// Takes hopper::RepackArguments.
Source emit_repack(const std::string& name);
/// Takes hopper::ReduceArguments. `accumulator` is f32 or i32.
Source emit_fragment_reduction(const std::string& name, DataType accumulator, Features features);

}  // namespace gemmsmith::ptx
