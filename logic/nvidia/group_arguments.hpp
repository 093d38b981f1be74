#pragma once

#include <cstdint>

#include "logic/base/divisor.hpp"
#include "logic/gemm/kernel.hpp"

namespace gemmsmith::hopper {

/// The part of an argument block that describes the groups. It is all zero for a problem without any.
struct GroupArguments {
  DeviceAddress sizes = 0;  // Operands::groups
  /// Bytes from one group's vector to the next group's.
  std::int64_t bias_stride = 0, scale_a_stride = 0, scale_b_stride = 0;
  std::uint32_t batching = 0;
  /// A group's tiles are taken in bands of about `band` columns of tiles: across a band, and then down it.
  std::uint32_t band = 0;
  Divisor tiles_m;
};

GroupArguments group_arguments(const Problem& problem, const Operands& operands, const Tile& tile, int band);

}  // namespace gemmsmith::hopper
