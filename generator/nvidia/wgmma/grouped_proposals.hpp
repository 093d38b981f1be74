#pragma once

#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The forms of groups that TMA can cut from operands in this order, without repacking them.
Features group_forms(const ProblemType& type);

/// Requests for the wgmma kernels that take those forms. Some may be infeasible for the type.
std::vector<KernelRequest> grouped_proposals(const ProblemType& type, Breadth breadth);

}  // namespace gemmsmith::ptx
