#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// How a test or a timing shares out the columns, or the k, of a grouped problem.
enum class GroupSpread : std::uint8_t {
  equal,   // all of the expected size
  routed,  // as if each token chose a group at random, as a balanced mixture of experts does
  uneven,  // with empty groups, a giant, and sometimes room left over
  bad,     // uneven, with values that fall, are negative or pass the end
};

std::string_view name(GroupSpread spread);

/// Seeded contents for Operands::groups. Empty unless the problem is grouped.
std::vector<std::int32_t> draw_groups(const Problem& problem, GroupSpread spread, std::uint64_t seed = 1);

}  // namespace gemmsmith
