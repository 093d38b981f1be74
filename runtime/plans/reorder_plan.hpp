#pragma once

#include "runtime/plans/plan.hpp"

namespace gemmsmith {

/// Takes a checked reorder.
std::unique_ptr<Plan> make_reorder_plan(std::shared_ptr<const Catalog> catalog, Operation operation);

}  // namespace gemmsmith
