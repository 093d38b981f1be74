#include "logic/gemm/roles.hpp"

namespace gemmsmith {

MatrixOperand matrix_operand(const Problem& problem, Role role) {
  const GemmTypes& types = problem.type.types;
  const Axes axes = info(role).axes;
  const bool is_cut = (problem.batching == Batching::column_groups && axes != Axes::mk) ||
                      (problem.batching == Batching::depth_groups && axes != Axes::mn);
  const auto shaped = [&](DataType type, std::int64_t rows, std::int64_t columns) {
    return MatrixOperand{role, type, rows, columns, is_cut ? 1 : problem.batch, problem.*info(role).layout, is_cut};
  };
  if (role == Role::a) return shaped(types.a, problem.rows_a(), problem.columns_a());
  if (role == Role::b) return shaped(types.b, problem.rows_b(), problem.columns_b());
  return shaped(role == Role::d ? types.d : problem.type_of_c(), role == Role::aux ? problem.m : problem.rows_d(),
                problem.n);
}

std::array<DataType, 2> types_of(Role role, const GemmTypes& types) {
  const RoleType type = info(role).type;
  if (type == RoleType::accumulator) return {types.compute(), types.compute()};
  if (type == RoleType::i32) return {DataType::i32, DataType::i32};
  return {DataType::f32, type == RoleType::f32_or_d ? types.d : DataType::f32};
}

bool runs_along_n(Role role, const Epilogue& epilogue) {
  if (role == Role::bias) return epilogue.bias_along_n;
  if (role == Role::bias_gradient) return epilogue.bias_gradient == BiasGradient::b;
  return info(role).axes == Axes::n;
}

std::vector<EpilogueOperand> epilogue_operands(const Problem& problem) {
  const Epilogue& epilogue = problem.epilogue;
  std::vector<EpilogueOperand> operands;
  for (const RoleInfo& role : kRoleTable) {
    const std::size_t mode = role.term ? info(*role.term).mode(problem) : 0;
    if (mode == 0 || (role.is_scale() && is_block(static_cast<ScaleMode>(mode)))) continue;
    const bool is_single =
        role.axes == Axes::none || (role.is_scale() && static_cast<ScaleMode>(mode) == ScaleMode::tensor);
    const bool has_type_of_d = role.role == Role::bias ? epilogue.bias == BiasMode::output_type
                                                       : epilogue.bias_gradient_type == GradientType::output_type;
    const std::int64_t length = runs_along_n(role.role, epilogue) ? problem.n : problem.m;
    operands.push_back(
        {role.role, types_of(role.role, problem.type.types)[has_type_of_d ? 1 : 0], is_single ? 1 : length});
  }
  return operands;
}

}  // namespace gemmsmith
