#pragma once

#include <algorithm>
#include <cstdint>

namespace gemmsmith {

/// The order in which every back end hands out the tiles of D. Workgroups that run together should share rows of A
/// and columns of B in the L2 cache, so the tiles go in groups of a few along n. With a width of 2:
///
///         n ->
///     m   0  1 |  6  7 | 12
///     |   2  3 |  8  9 | 13
///     v   4  5 | 10 11 | 14
struct TileOrder {
  TileOrder(std::int64_t along_m, std::int64_t along_n, std::int64_t wanted_width)
      : tiles_m(along_m), tiles_n(along_n), width(std::clamp<std::int64_t>(wanted_width, 1, along_n)) {}

  std::int64_t tiles() const { return tiles_m * tiles_n; }
  std::int64_t tiles_per_group() const { return tiles_m * width; }
  std::int64_t last_group() const { return (tiles_n - 1) / width; }
  std::int64_t last_width() const { return tiles_n - last_group() * width; }

  std::int64_t tiles_m, tiles_n, width;
};

}  // namespace gemmsmith
