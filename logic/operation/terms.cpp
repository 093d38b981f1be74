#include "logic/operation/terms.hpp"

#include "logic/base/error.hpp"
#include "logic/gemm/c_type.hpp"

namespace gemmsmith {
namespace {

CType c_type_of(const Operation& operation) {
  const GemmTypes types = gemm_types_of(operation);
  const DataType type = operation.type_of_c();
  if (const std::optional<CType> c_type = c_type_for(type, types)) return *c_type;
  const std::string_view whose = name(operation.has(Role::c) ? Role::c : Role::aux);
  if (types.compute() != DataType::f32)
    throw Error(ErrorKind::unsupported, "{} must have D's type, {}", whose, name(types.d));
  throw Error(ErrorKind::unsupported, "{} must be f32, f16, bf16 or of D's type, not {}", whose, name(type));
}

}  // namespace

GemmTypes gemm_types_of(const Operation& operation) {
  const GemmTypes types{operation.tensor(Role::a).type(), operation.tensor(Role::b).type(),
                        operation.tensor(Role::d).type()};
  check(types);
  return types;
}

bool is_vector(const Operation& operation, Role role) {
  if (!operation.has(role) || (info(role).axes != Axes::m && info(role).axes != Axes::n)) return false;
  const TensorDescriptor& tensor = operation.tensor(role);
  // The third dimension of a grouped GEMM's scale counts the groups.
  const bool has_one_for_each_group =
      operation.has(Role::groups) && tensor.rank() == 3 && tensor.with_rank(2).logical_elements() == 1;
  return !info(role).may_be_scalar || (tensor.logical_elements() != 1 && !has_one_for_each_group);
}

Epilogue epilogue_of(const Operation& operation, bool swapped) {
  const auto scale_mode = [&](Role role) {
    const Role scale = swapped ? info(role).when_swapped : role;
    if (operation.has_blocks(scale)) return scale == Role::scale_a ? operation.blocks_a : operation.blocks_b;
    return !operation.has(scale)         ? ScaleMode::none
           : is_vector(operation, scale) ? ScaleMode::vector
                                         : ScaleMode::tensor;
  };
  const auto is_f32 = [&](Role role) { return operation.tensor(role).type() == DataType::f32; };
  Epilogue epilogue{.activation = operation.activation,
                    .scale_a = scale_mode(Role::scale_a),
                    .scale_b = scale_mode(Role::scale_b),
                    .scale_d = operation.has(Role::scale_d),
                    .c_type = c_type_of(operation),
                    .aux = operation.writes(Role::aux),
                    .amax = operation.has(Role::amax),
                    .zero_a = operation.has(Role::zero_a)};
  if (operation.has(Role::bias)) epilogue.bias = is_f32(Role::bias) ? BiasMode::f32 : BiasMode::output_type;
  if (operation.has(Role::bias_gradient)) {
    epilogue.bias_gradient = operation.bias_gradient;
    epilogue.bias_gradient_type = is_f32(Role::bias_gradient) ? GradientType::f32 : GradientType::output_type;
  }
  return epilogue;
}

}  // namespace gemmsmith
