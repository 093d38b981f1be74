#include "logic/nvidia/group_arguments.hpp"

#include "logic/base/arithmetic.hpp"

namespace gemmsmith::hopper {

GroupArguments group_arguments(const Problem& problem, const Operands& operands, const Tile& tile, int band) {
  const Epilogue& epilogue = problem.epilogue;
  const DataType bias = epilogue.bias == BiasMode::output_type ? problem.type.types.d : DataType::f32;
  return {.sizes = operands.groups,
          .bias_stride = operands.bias_stride * size_of(bias),
          .scale_a_stride = epilogue.scale_a == ScaleMode::none ? 0 : operands.scale_a_stride * size_of(DataType::f32),
          .scale_b_stride = operands.scale_b_stride * size_of(DataType::f32),
          .batching = as_word(problem.batching),
          .band = as_word(band),
          .tiles_m = Divisor(ceil_div(problem.m, tile.m))};
}

}  // namespace gemmsmith::hopper
