#pragma once

#include <string>

#include "logic/nvidia/streaming.hpp"

namespace gemmsmith::ptx::streaming {

/// The most warps that an SM has registers for.
int resident_warps(const hopper::StreamingGeometry& geometry);

/// The code does not depend on the tile's k: a block may have any multiple of four warps that is resident.
std::string gemm_text(const std::string& entry_point, const hopper::StreamingGeometry& geometry, Features features);

}  // namespace gemmsmith::ptx::streaming
