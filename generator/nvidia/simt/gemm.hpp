#pragma once

#include <string>

#include "generator/nvidia/simt/design.hpp"

namespace gemmsmith::ptx::simt {

/// A block computes one tile over one range of K. All its warps load a ring of stages and multiply from it.
std::string gemm_text(const std::string& entry_point, const Design& design);

}  // namespace gemmsmith::ptx::simt
