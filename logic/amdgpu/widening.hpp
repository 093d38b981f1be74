#pragma once

#include "logic/gemm/problem.hpp"

namespace gemmsmith::amdgpu {

/// How weights of 4 or 8 bits become numbers of B's type. generator/amdgpu/emit/widening.cpp has the code.
enum class WideningWay : std::uint8_t { in_f32, in_f16_pairs, by_table };

struct WideningFacts {
  WideningWay way;
  /// Vector instructions for each weight, as the generated loops have them on gfx942.
  double instructions;
  /// Those that a block's scale and offset take while it is widened.
  int term_registers;
};

constexpr WideningFacts widening_of(const GemmTypes& types) {
  if (types.a == DataType::e2m1) return {WideningWay::by_table, 2.8, 4};
  if (is_integer(types.a) && types.b == DataType::f16) return {WideningWay::in_f16_pairs, 2.3, 2};
  return {WideningWay::in_f32, 5.5, 2};
}

}  // namespace gemmsmith::amdgpu
