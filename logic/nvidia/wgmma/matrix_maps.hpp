#pragma once

#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"

// The tensor maps of a launch. Each function takes the map's offset in the argument block, and fills in its MapUse.

namespace gemmsmith::hopper {

/// L2 policies, as `createpolicy` encodes them.
constexpr std::uint64_t kEvictNormally = 0x1000000000000000;
constexpr std::uint64_t kEvictFirst = 0x12F0000000000000;

/// What differs between A and B.
struct OperandSide {
  OperandGeometry geometry;
  OperandAccess access;
  bool stored_k_contiguous;
  MatrixArgument GemmArguments::* matrix;
  std::uint32_t GemmArguments::* extent;
  std::uint32_t pointer_array_bit;
  DeviceAddress workspace;
};

struct OperandSides {
  OperandSides(const Geometry& geometry, const ProblemType& type, const Repacking& repacking, DeviceAddress workspace);
  OperandSide a, b;
};

TensorMap operand_map(const GemmArguments& gemm, const OperandSide& side, std::size_t offset, MapUse& use);

/// Of a 16-bit C or D.
TensorMap output_map(const GemmArguments& gemm, const MatrixArgument& matrix, int box_columns, std::size_t offset,
                     MapUse& use);

/// Turns that into the map of a D that is gated, or whose pairs of 8-bit rows count as one.
inline TensorMap with_half_the_rows(TensorMap map) {
  map.rows /= 2;
  map.box_rows /= 2;
  return map;
}

/// For the D of a swapped kernel, whose rows are the tile's columns.
TensorMap parking_map(const GemmArguments& gemm, std::size_t offset, MapUse& use);

}  // namespace gemmsmith::hopper
