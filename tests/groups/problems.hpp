#pragma once

#include <array>
#include <string>
#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith::test {

inline constexpr std::array kGroupForms{Batching::column_groups, Batching::depth_groups, Batching::counted_groups};

/// One processor of each AMD family, and Hopper.
std::vector<std::string> grouped_architectures();

/// Those that the back end has among f16, bf16 and fp8, in orders that between them cover all four.
std::vector<ProblemType> grouped_types(const Backend& backend);

/// With packed matrices. `sizes` has the whole of the side that the groups share out.
Problem grouped_problem(const ProblemType& type, Batching form, const Tile& sizes, std::int64_t groups,
                        const Epilogue& epilogue = {});

}  // namespace gemmsmith::test
