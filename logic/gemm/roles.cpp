#include "logic/gemm/roles.hpp"

namespace gemmsmith {

std::array<DataType, 2> types_of(Role role, const GemmTypes& types) {
  switch (info(role).type) {
    case RoleType::a: return {types.a, types.a};
    case RoleType::b: return {types.b, types.b};
    case RoleType::d: return {types.d, types.d};
    case RoleType::accumulator: return {types.compute(), types.compute()};
    case RoleType::f32_or_d: return {DataType::f32, types.d};
    case RoleType::f32: break;
  }
  return {DataType::f32, DataType::f32};
}

std::vector<EpilogueOperand> epilogue_operands(const Problem& problem) {
  std::vector<EpilogueOperand> operands;
  for (const RoleInfo& role : kRoleTable) {
    const std::size_t mode = role.term ? info(*role.term).mode(problem) : 0;
    if (mode == 0) continue;
    const bool is_single =
        role.axes == Axes::none || (role.is_scale() && static_cast<ScaleMode>(mode) == ScaleMode::tensor);
    const bool has_type_of_d = role.type == RoleType::f32_or_d && static_cast<BiasMode>(mode) == BiasMode::output_type;
    const std::int64_t length = role.axes == Axes::m ? problem.m : problem.n;
    operands.push_back(
        {role.role, types_of(role.role, problem.type.types)[has_type_of_d ? 1 : 0], is_single ? 1 : length});
  }
  return operands;
}

}  // namespace gemmsmith
