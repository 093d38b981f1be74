#pragma once

#include "logic/gemm/block_scales.hpp"
#include "logic/operation/operation.hpp"

namespace gemmsmith {

/// A batch of matrices that have block scales. Their scale tensor has its dimensions in the same order.
struct ScaledMatrices {
  BlockScales block;
  std::int64_t lines, depth, matrices;
  std::size_t along_k;  // 0 or 1
};

struct ScalePlaces {
  ScaleStrides strides;
  std::int64_t matrix_stride = 0;
  bool is_padded = false;

  bool operator==(const ScalePlaces&) const = default;
};

/// Where the operation's tensor in this role has the scales, or offsets, of those matrices. If it has another type or
/// shape, this throws and gives the right one.
ScalePlaces scale_places(const Operation& operation, Role role, const ScaledMatrices& scaled);

}  // namespace gemmsmith
