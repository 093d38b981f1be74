#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// Whether a grouped problem may have these types.
bool takes_groups(const GemmTypes& types);

/// What a grouped problem's groups share out: k for depth groups, and otherwise n.
inline std::int64_t grouped_extent(const Problem& problem) {
  return problem.batching == Batching::depth_groups ? problem.k : problem.n;
}

/// The hint, as far as there is room for it. Without one, the groups are expected to fill their tensors.
std::int64_t mean_group_size(const Problem& problem);

/// The strided batch that does the work of equal groups of the mean size. Its layouts are fit only for pricing it.
Problem as_equal_batch(const Problem& problem);

/// The columns of one group, or its steps of k.
struct GroupRange {
  std::int64_t begin = 0, end = 0;
  std::int64_t size() const { return end - begin; }
};

/// What kernels make of any contents of Operands::groups. An end below the one before it, or below 0, makes an empty
/// group, and one past the extent counts as the extent. A count is clamped to the range from 0 to n.
/// Groups of columns never overlap, since they share D. Those of k may, which lets a kernel look at just two ends.
std::vector<GroupRange> group_ranges(const Problem& problem, std::span<const std::int32_t> groups);

/// The contents of Operands::groups for groups of these sizes.
std::vector<std::int32_t> encode_groups(Batching batching, std::span<const std::int64_t> sizes);

}  // namespace gemmsmith
