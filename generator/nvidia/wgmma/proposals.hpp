#pragma once

#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The wgmma kernels that are worth having. Some requests are infeasible for a given type.
std::vector<KernelRequest> wgmma_proposals(const ProblemType& type, Breadth breadth);

/// The request for the same code with A and B in each other's places.
KernelRequest swapped(KernelRequest request);

}  // namespace gemmsmith::ptx
