#include "logic/gemm/block_scales.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/fallback.hpp"

namespace gemmsmith {
namespace {

ScaleTensor scale_tensor(const Problem& problem, Role role) {
  const bool is_a = role == Role::scale_a;
  const BlockScales block =
      block_scales(is_a ? problem.epilogue.scale_a : problem.epilogue.scale_b, problem.type.types);
  if (!block) return {role, block, 0, 0, 0, {}, 0};
  const std::int64_t lines = ceil_div(is_a ? problem.m : problem.n, block.lines);
  const std::int64_t depth = ceil_div(problem.k, block.depth);
  const std::int64_t padded = round_up(lines, kScalePadding);
  const std::int64_t matrices = matrix_operand(problem, is_a ? Role::a : Role::b).matrices;
  if (problem.epilogue.strided_scales) return {role, block, lines, depth, matrices, {depth, 1}, lines * depth};
  return {role, block, lines, depth, matrices, {1, padded}, padded * depth};
}

QuantisedOperand quantised_operand(const Problem& problem, const Operands& operands, Role factor) {
  const bool is_a = factor == Role::a;
  const MatrixOperand matrix = matrix_operand(problem, factor);
  const bool is_k_contiguous = is_a ? problem.type.trans_a : !problem.type.trans_b;
  QuantisedOperand operand{.line_shift = 31,
                           .depth_shift = 31,
                           .scale_type = as_word(DataType::f32),
                           .type = as_word(matrix.type),
                           .line_step = as_word(is_k_contiguous ? matrix.layout.ld : 1),
                           .depth_step = as_word(is_k_contiguous ? 1 : matrix.layout.ld)};
  const ScaleTensor tensor = scale_tensor(problem, is_a ? Role::scale_a : Role::scale_b);
  if (!tensor.block) return operand;

  const RoleInfo& role = info(tensor.role);
  const auto [line_stride, depth_stride] = operands.*strides_of_scales(tensor.role);
  const int bytes = size_of(tensor.block.type);
  if (((tensor.lines - 1) * line_stride + (tensor.depth - 1) * depth_stride + kScalePadding) * bytes > kMaxExtent)
    throw Error(ErrorKind::unsupported, "the {} of one matrix spans 2 GiB or more", role.name);
  operand.scales = operands.*role.address;
  operand.offsets = is_a && problem.epilogue.zero_a ? operands.zero_a : 0;
  operand.matrix_stride = tensor.matrices > 1 ? operands.*role.group_stride * bytes : 0;
  operand.line_stride = as_word(line_stride * bytes);
  operand.depth_stride = as_word(depth_stride * bytes);
  operand.line_shift = as_word(log2_of(tensor.block.lines));
  operand.depth_shift = as_word(log2_of(tensor.block.depth));
  operand.scale_type = as_word(tensor.block.type);
  return operand;
}

}  // namespace

BlockScales block_scales(ScaleMode mode, const GemmTypes& types) {
  const DataType type = types.widens_weights() ? types.b : DataType::f32;
  switch (mode) {
    case ScaleMode::none:
    case ScaleMode::tensor:
    case ScaleMode::vector: break;
    case ScaleMode::block_1x32: return {type, 1, 32};
    case ScaleMode::block_1x64: return {type, 1, 64};
    case ScaleMode::block_1x128: return {type, 1, 128};
    case ScaleMode::block_1x256: return {type, 1, 256};
    case ScaleMode::block_128x128: return {type, 128, 128};
    case ScaleMode::mx: return {DataType::e8m0, 1, kMxDepth};
  }
  return {};
}

std::string_view conflict_in_block_scales(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  const Epilogue& epilogue = problem.epilogue;
  const BlockScales a = block_scales(epilogue.scale_a, types), b = block_scales(epilogue.scale_b, types);
  if (epilogue.zero_a && (types.a != DataType::i4 || !a)) return "zero_a needs an A of i4 with block scales";
  if (!a && !b) return epilogue.strided_scales ? "strided_scales needs block scales" : "";
  const bool is_mx = epilogue.scale_a == ScaleMode::mx;
  if (types.widens_weights()) {
    if (b) return "a B of 16 bits takes no block scales";
    return is_mx == (types.a == DataType::e2m1) ? "" : "weights of e2m1 take mx scales, and other weights the others";
  }
  if (is_mx && epilogue.scale_b == ScaleMode::mx && (is_fp8(types.a) || types.a == DataType::e2m1)) return "";
  if (types.a == DataType::e2m1) return "two inputs of e2m1 take mx scales on both, or on neither";
  if (!is_fp8(types.a)) return "block scales need weights of 4 or 8 bits and a B of 16, or two inputs of fp8 or e2m1";
  if (a.depth == kProductBlockDepth && b.depth == kProductBlockDepth) return "";
  return "with block scales, two inputs of fp8 each need 1x128 or 128x128, or both need mx";
}

void ScaleTensor::place(Operands& operands, DeviceAddress address) const {
  operands.*info(role).address = address;
  operands.*info(role).group_stride = usual_matrix_stride;
  operands.*strides_of_scales(role) = usual_strides;
  if (role == Role::scale_a) operands.zero_a = address;
}

std::vector<ScaleTensor> scale_tensors(const Problem& problem) {
  std::vector<ScaleTensor> tensors{scale_tensor(problem, Role::scale_a), scale_tensor(problem, Role::scale_b)};
  std::erase_if(tensors, [](const ScaleTensor& tensor) { return !tensor.block; });
  return tensors;
}

QuantisedOperands::QuantisedOperands(const Problem& problem, const Operands& operands) {
  if (!is_quantised(problem)) return;
  a = quantised_operand(problem, operands, Role::a);
  b = quantised_operand(problem, operands, Role::b);
}

Features declared_scales(const GemmTypes& types, Features requested) {
  using enum Feature;
  if (types.widens_weights())
    return types.a == DataType::e2m1 ? Features{mx_scales, strided_scales} : kScaleFeatures - Features{mx_scales};
  if (is_fp8(types.a) && requested.has(block_scales)) return (requested & kScaleFeatures) | Features{strided_scales};
  const bool is_mx = types.a == DataType::e2m1 || (is_fp8(types.a) && requested.has(mx_scales));
  if (!is_mx) return {};
  // A group of columns may begin within the scales of four.
  return requested.has(strided_scales) || requested.has(column_groups) ? Features{mx_scales, strided_scales}
                                                                       : Features{mx_scales};
}

bool takes_only_block_scales(const Kernel& kernel) {
  const GemmTypes& types = kernel.type.types;
  if ((kernel.declares.features & kBlockFeatures).empty()) return false;
  return !types.is_quantised() || (!types.widens_weights() && !is_fallback(kernel));
}

Problem with_usual_scales(Problem problem, Features features) {
  Epilogue& epilogue = problem.epilogue;
  const bool is_of_weights = problem.type.types.widens_weights();
  if ((features & kBlockFeatures).empty()) return problem;
  if (features.has(Feature::block_scales)) {
    epilogue.scale_a = is_of_weights ? ScaleMode::block_1x128 : ScaleMode::block_128x128;
    if (!is_of_weights) epilogue.scale_b = ScaleMode::block_1x128;
  } else {
    epilogue.scale_a = ScaleMode::mx;
    if (!is_of_weights) epilogue.scale_b = ScaleMode::mx;
  }
  return problem;
}

}  // namespace gemmsmith
