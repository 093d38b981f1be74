#pragma once

#include "runtime/plans/plan.hpp"

namespace gemmsmith {

/// Takes a checked GEMM, contraction or convolution.
std::unique_ptr<Plan> make_product_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                        std::string_view saved_solution);

}  // namespace gemmsmith
