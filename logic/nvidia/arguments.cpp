#include "logic/nvidia/arguments.hpp"

#include <bit>

#include "logic/base/arithmetic.hpp"

namespace gemmsmith::hopper {
namespace {

MatrixArgument matrix_argument(DeviceAddress address, const MatrixLayout& layout, DataType type) {
  return {address, byte_count(type, layout.ld), byte_count(type, layout.stride)};
}

ScalarArgument scalar_argument(const Scalar& scalar, DataType type) {
  const auto narrow = [](double part) -> std::uint64_t {
    return std::bit_cast<std::uint32_t>(static_cast<float>(part));
  };
  switch (type) {
    case DataType::i32: return {{static_cast<std::uint32_t>(static_cast<std::int64_t>(scalar.real))}, scalar.address};
    case DataType::f64:
    case DataType::c64:
      return {{std::bit_cast<std::uint64_t>(scalar.real), std::bit_cast<std::uint64_t>(scalar.imaginary)},
              scalar.address};
    default: return {{narrow(scalar.real) | narrow(scalar.imaginary) << 32}, scalar.address};
  }
}

}  // namespace

GemmArguments gemm_arguments(const Problem& problem, const Operands& operands) {
  const GemmTypes& types = problem.type.types;
  const Epilogue& epilogue = problem.epilogue;
  const auto step = [](ScaleMode mode) { return mode == ScaleMode::vector ? 4U : 0U; };
  return {.a = matrix_argument(operands.a, problem.a, types.a),
          .b = matrix_argument(operands.b, problem.b, types.b),
          .c = matrix_argument(operands.c, problem.c, problem.type_of_c()),
          .d = matrix_argument(operands.d, problem.d, types.d),
          .alpha = scalar_argument(operands.alpha, types.compute()),
          .beta = scalar_argument(operands.beta, types.compute()),
          .bias = epilogue.bias == BiasMode::none || epilogue.bias_along_n ? 0 : operands.bias,
          .scale_a = is_outer(epilogue.scale_a) ? operands.scale_a : 0,
          .scale_b = is_outer(epilogue.scale_b) ? operands.scale_b : 0,
          .scale_d = epilogue.scale_d ? operands.scale_d : 0,
          .m = as_word(problem.m),
          .n = as_word(problem.n),
          .k = operands.alpha.is_known_zero() ? 0 : as_word(problem.k),
          .batch = as_word(problem.batch),
          .pointer_arrays = problem.batching == Batching::pointer_array ? 0b1111U : 0U,
          .conjugate_a = as_word(problem.conjugate_a),
          .conjugate_b = as_word(problem.conjugate_b),
          .output_type = as_word(types.d),
          .bias_type = as_word(epilogue.bias == BiasMode::output_type ? types.d : DataType::f32),
          .activation = as_word(epilogue.activation),
          .scale_a_step = step(epilogue.scale_a),
          .scale_b_step = step(epilogue.scale_b)};
}

TermArguments term_arguments(const Problem& problem, const Operands& operands) {
  const Epilogue& epilogue = problem.epilogue;
  const DataType c_type = problem.type_of_c();
  return {.aux = matrix_argument(problem.has_aux() ? operands.aux : 0, problem.aux, c_type),
          .column_biases = epilogue.bias_along_n ? operands.bias : 0,
          .amax = epilogue.amax ? operands.amax : 0,
          .clamp_min = operands.clamp_min,
          .clamp_max = operands.clamp_max,
          .c_type = as_word(c_type),
          .c_bytes = as_word(size_of(c_type)),
          .stores_aux = as_word(epilogue.aux)};
}

std::uint32_t nonzero_mask(const GemmArguments& gemm) {
  return gemm.output_type == as_word(DataType::i32) ? ~0U : ~0U >> 1;
}

bool is_known_nonzero(const GemmArguments& gemm, const ScalarArgument& scalar) {
  return scalar.address == 0 && (scalar.value[0] & nonzero_mask(gemm)) != 0;
}

bool knows_operands(const GemmArguments& gemm) {
  return gemm.k > 0 && is_known_nonzero(gemm, gemm.alpha) && gemm.pointer_arrays == 0;
}

}  // namespace gemmsmith::hopper
