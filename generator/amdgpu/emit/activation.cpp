#include "generator/amdgpu/emit/activation.hpp"

#include <numbers>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Each stage runs on all values before the next, so that none waits on the instruction before it.
using Stage = std::function<Reg(Reg value, Reg previous)>;

std::vector<Reg> run_stages(Reg values, std::initializer_list<Stage> stages) {
  std::vector<Reg> results(values.count);
  for (const Stage& stage : stages) {
    for (int index = 0; index < values.count; ++index) results[index] = stage(values[index], results[index]);
  }
  return results;
}

void emit_relu(Builder& b, Reg values) {
  const std::vector<Reg> negative = run_stages(values, {[&](Reg x, Reg) { return b(Op::v_cmp_lt_f32, {x, 0}); }});
  for (int index = 0; index < values.count; ++index)
    b.emit(Op::v_cndmask_b32, {values[index], values[index], 0, negative[index]});
}

/// SiLU and GELU are both x / (1 + 2^(linear * x + cubic * x^3)).
void emit_sigmoid_gate(Builder& b, Reg activation, Reg values) {
  constexpr float kSilu = -std::numbers::log2e_v<float>;
  constexpr float kGelu = kSilu * 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kGeluCubic = kGelu * 0.044715F;
  const Condition is_gelu = equal(activation, static_cast<int>(Activation::gelu));
  const Reg linear = b.select(is_gelu, kGelu, kSilu);
  const Reg cubic = b.select(is_gelu, kGeluCubic, 0);
  const std::vector<Reg> gates = run_stages(
      values,
      {[&](Reg x, Reg) { return b(Op::v_mul_f32, {x, b(Op::v_fma_f32, {b(Op::v_mul_f32, {cubic, x}), x, linear})}); },
       [&](Reg, Reg exponent) { return b(Op::v_exp_f32, {exponent}); },
       [&](Reg, Reg power) { return b(Op::v_add_f32, {1.0F, power}); },
       [&](Reg, Reg sum) { return b(Op::v_rcp_f32, {sum}); }});
  for (int index = 0; index < values.count; ++index)
    b.emit(Op::v_mul_f32, {values[index], values[index], gates[index]});
}

}  // namespace

void emit_activation(Builder& b, Reg activation, Reg values) {
  b.when(differs(activation, static_cast<int>(Activation::none)), [&] {
    b.when(
        equal(activation, static_cast<int>(Activation::relu)), [&] { emit_relu(b, values); },
        [&] { emit_sigmoid_gate(b, activation, values); });
  });
}

}  // namespace gemmsmith::amdgpu
