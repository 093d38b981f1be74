#pragma once

#include "runtime/plans/plan.hpp"

namespace gemmsmith {

/// For a checked reorder that has blocks for D.
std::unique_ptr<Plan> make_quantising_plan(std::shared_ptr<const Catalog> catalog, Operation operation);
/// For a checked reorder that has a packing.
std::unique_ptr<Plan> make_unpacking_plan(std::shared_ptr<const Catalog> catalog, Operation operation);

}  // namespace gemmsmith
