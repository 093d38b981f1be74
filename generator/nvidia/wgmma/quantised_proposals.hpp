#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The wgmma kernels that widen weights, or that take block scales.
std::vector<KernelRequest> quantised_proposals(const ProblemType& type, Breadth breadth);

}  // namespace gemmsmith::ptx
