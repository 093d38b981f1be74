// What makes a problem well formed, whichever target it is for.

#include <algorithm>

#include "logic/base/error.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/roles.hpp"

namespace gemmsmith {
namespace {

void check_matrix(const MatrixOperand& matrix) {
  const std::string_view key = info(matrix.role).key;
  const auto& [ld, stride, alignment] = matrix.layout;
  if (ld < matrix.rows || ld > kMaxExtent) {
    throw Error(ErrorKind::bad_input, "ld{} is {}, but must be from {} (its rows) to {}", key, ld, matrix.rows,
                kMaxExtent);
  }
  if (matrix.is_cut_into_groups && stride != 0) {
    throw Error(ErrorKind::bad_input, "stride_{} is {}, but must be 0: these groups are parts of one {}", key, stride,
                name(matrix.role));
  }
  if (bits_of(matrix.type) < 8 && (ld % 2 != 0 || (matrix.matrices > 1 && stride % 2 != 0))) {
    throw Error(ErrorKind::bad_input,
                "ld{0} and stride_{0} are {1} and {2}, but must be even: each column of {3} begins on a byte", key, ld,
                stride, name(matrix.type));
  }
  std::int64_t span = 0;
  if (__builtin_mul_overflow(stride, std::max<std::int64_t>(matrix.matrices - 1, 0), &span) ||
      __builtin_add_overflow(span, ld * matrix.columns, &span) ||
      __builtin_mul_overflow(span, size_of(matrix.type), &span)) {
    throw Error(ErrorKind::bad_input, "the bytes of matrix {} overflow 64 bits", key);
  }
}

}  // namespace

void check_extent(std::string_view what, std::int64_t value) {
  if (value >= 0 && value <= kMaxExtent) return;
  throw Error(ErrorKind::bad_input, "{} is {}, but must be from 0 to {}", what, value, kMaxExtent);
}

std::string_view conflict_in_settings(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  const Epilogue& epilogue = problem.epilogue;
  const bool gated = is_gated(epilogue.activation);
  const bool has_gradient = epilogue.bias_gradient != BiasGradient::none;
  const DataType summed = epilogue.bias_gradient == BiasGradient::a   ? types.a
                          : epilogue.bias_gradient == BiasGradient::b ? types.b
                                                                      : types.d;
  const std::pair<bool, std::string_view> rules[] = {
      {epilogue != Epilogue{} && types.compute() != DataType::f32, "the epilogue needs a type that is summed in f32"},
      {gated && problem.reads_c, "a gated activation takes no C, so beta must be 0"},
      {gated && has_gradient, "a gated activation has no bias gradient"},
      {epilogue.aux && epilogue.activation == Activation::dgelu, "dgelu reads aux, so aux cannot be stored too"},
      {epilogue.bias_along_n && epilogue.bias == BiasMode::none, "bias_along_n needs a bias"},
      {!has_gradient && epilogue.bias_gradient_type != GradientType::f32, "bias_gradient_type needs a bias_gradient"},
      {has_gradient && problem.batch != 1, "a bias gradient needs a batch of 1"},
      {(has_gradient || epilogue.amax) && problem.has_empty_output(),
       "amax and bias gradients need a D that is not empty"},
      {has_gradient && size_of(summed) == 1, "a bias gradient cannot add up an 8-bit matrix"},
      {epilogue.bias_gradient_type == GradientType::output_type && size_of(types.d) == 1,
       "a bias gradient cannot have an 8-bit type"},
      {epilogue.c_type != CType::output_type && problem.type_of_c() == types.d,
       "c_type names D's own type: leave it out"},
      {problem.is_grouped() && !takes_groups(types), "groups need inputs of at most 16 bits, and a D that is no i32"},
      {is_quantised(problem) &&
           (problem.batching == Batching::pointer_array || problem.batching == Batching::depth_groups || has_gradient),
       "block scales and quantised types take no pointer arrays, groups along k or bias gradient"},
      {problem.is_grouped() && (epilogue.amax || has_gradient || epilogue.bias_along_n),
       "groups take no amax, bias gradient or bias along n"},
      {!problem.is_grouped() && problem.expected_group_size != 0, "expected_group_size needs groups"},
      {problem.batching == Batching::pointer_array && (problem.has_aux() || has_gradient),
       "pointer arrays take no aux and no bias gradient"},
  };
  const auto* broken = std::ranges::find(rules, true, &std::pair<bool, std::string_view>::first);
  return broken != std::end(rules) ? broken->second : conflict_in_block_scales(problem);
}

void check(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  check(types);
  check_extent("m", problem.m);
  check_extent("n", problem.n);
  check_extent("k", problem.k);
  check_extent("batch", problem.batch);
  if (problem.epilogue != Epilogue{} || types.is_quantised() || problem.is_grouped() ||
      problem.expected_group_size != 0) {
    check_extent("expected_group_size", problem.expected_group_size);
    if (problem.epilogue != Epilogue{} && types.compute() != DataType::f32) {
      throw Error(
          ErrorKind::unsupported,
          "bias, activation and scales need a type that is summed in f32, or i8 with a D that is no i32, but not {}",
          to_string(types));
    }
    if (is_gated(problem.epilogue.activation) && problem.m % 2 != 0) {
      throw Error(ErrorKind::bad_input, "m is {}, but a gated activation needs pairs of rows", problem.m);
    }
    if (const std::string_view conflict = conflict_in_settings(problem); !conflict.empty()) {
      throw Error(ErrorKind::unsupported, "{}", conflict);
    }
  }
  for (const Role role : matrices_of(problem)) check_matrix(matrix_operand(problem, role));
}

}  // namespace gemmsmith
