#include "logic/nvidia/group_arguments.hpp"

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/group_tiles.hpp"

namespace gemmsmith::hopper {

GroupArguments group_arguments(const Problem& problem, const Operands& operands, const Tile& tile, int band) {
  const VectorStrides strides(problem, operands);
  return {.sizes = operands.groups,
          .bias_stride = strides.bias,
          .scale_a_stride = strides.scale_a,
          .scale_b_stride = strides.scale_b,
          .batching = as_word(problem.batching),
          .band = as_word(band),
          .tiles_m = Divisor(ceil_div(problem.m, tile.m))};
}

}  // namespace gemmsmith::hopper
