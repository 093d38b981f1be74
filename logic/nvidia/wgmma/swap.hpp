#pragma once

#include "logic/gemm/kernel.hpp"

// A wgmma has 64 rows but any multiple of 8 columns, and only its A may come from registers. A swapped kernel gives
// those freedoms to the other operand: its code computes the transpose of D from B and A, and transposes what it
// stores. A Kernel describes its tile as the problem sees it, and a Geometry as the code does.

namespace gemmsmith::hopper {

constexpr Tile swapped(const Tile& tile) { return {tile.n, tile.m, tile.k}; }
constexpr Grid swapped(const Grid& grid) { return {grid.n, grid.m}; }
constexpr ProblemType swapped(const ProblemType& type) {
  return {{type.types.b, type.types.a, type.types.d}, !type.trans_b, !type.trans_a};
}

/// Swapped kernels store 16 bytes at a time, and only types as wide as their inputs.
constexpr bool can_swap(const GemmTypes& types) {
  return types.a == DataType::xf32 || ((types.a == DataType::f16 || types.a == DataType::bf16) && types.d == types.a);
}

/// Block scales are cheap where a thread has few: for its two rows, and for whole runs of columns. So tokens, which
/// have a scale each, do best along the rows, and weights along the columns.
constexpr bool can_swap_block_scales(const GemmTypes& types) {
  return is_fp8(types.a) && types.a == types.b && (types.d == DataType::f16 || types.d == DataType::bf16);
}

inline bool is_swapped(const Kernel& kernel) { return std::get<Traits>(kernel.traits).swapped; }

/// The problem that the kernel's code computes. D keeps its layout. Swapped kernels have no C and no epilogue.
inline Problem as_computed(const Kernel& kernel, Problem problem) {
  if (!is_swapped(kernel)) return problem;
  problem.type = swapped(problem.type);
  std::swap(problem.m, problem.n);
  std::swap(problem.a, problem.b);
  std::swap(problem.epilogue.scale_a, problem.epilogue.scale_b);
  return problem;
}

inline Operands as_computed(const Kernel& kernel, Operands operands) {
  if (!is_swapped(kernel)) return operands;
  std::swap(operands.a, operands.b);
  std::swap(operands.scale_a, operands.scale_b);
  std::swap(operands.scale_a_stride, operands.scale_b_stride);
  std::swap(operands.scale_a_strides, operands.scale_b_strides);
  return operands;
}

}  // namespace gemmsmith::hopper
