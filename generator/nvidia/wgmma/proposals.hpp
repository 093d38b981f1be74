#pragma once

#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The wgmma kernels that are worth having. Some requests are infeasible for a given type.
std::vector<KernelRequest> wgmma_proposals(const ProblemType& type, Breadth breadth);

}  // namespace gemmsmith::ptx
