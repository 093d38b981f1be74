#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "logic/gemm/kernel.hpp"

// What the host can say about the tiles of a grouped problem, whose sizes it never reads.

namespace gemmsmith {

/// The most tiles that the groups can have, whatever their sizes. Throws if a kernel could not number them.
std::int64_t most_group_tiles(const Problem& problem, const Tile& tile);

/// Sizes around the hint, each as likely as the others. A kernel is priced at all of them, since one whose tile just
/// holds the mean needs two tiles for half of the groups.
std::array<std::int64_t, 3> likely_group_sizes(const Problem& problem);

/// The mean of what `seconds_of` gives for batches whose matrices have those sizes.
double likely_seconds(const Problem& problem, const std::function<double(const Problem&)>& seconds_of);

/// Bytes from one group's vector to the next group's. They are 0 for the vectors that the problem lacks.
struct VectorStrides {
  VectorStrides() = default;
  VectorStrides(const Problem& problem, const Operands& operands);

  std::int64_t bias = 0, scale_a = 0, scale_b = 0;
};

}  // namespace gemmsmith
