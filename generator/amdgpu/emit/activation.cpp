#include "generator/amdgpu/emit/activation.hpp"

#include <numbers>
#include <stdexcept>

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

/// The hardware's exponential has base 2, so logistic(x) is 1 / (1 + 2^(kToExponent * x)).
constexpr float kToExponent = -std::numbers::log2e_v<float>;

std::vector<Reg> logistic(Builder& b, Reg values, const Stage& exponent) {
  return run_stages(values, {exponent, [&](Reg, Reg power) { return b(Op::v_exp_f32, {power}); },
                             [&](Reg, Reg power) { return b(Op::v_add_f32, {1.0F, power}); },
                             [&](Reg, Reg sum) { return b(Op::v_rcp_f32, {sum}); }});
}

void multiply(Builder& b, Reg values, const std::vector<Reg>& gates) {
  for (int index = 0; index < values.count; ++index)
    b.emit(Op::v_mul_f32, {values[index], values[index], gates[index]});
}

}  // namespace

void emit_activation(Builder& b, Activation activation, Reg values) {
  const Stage linear = [&](Reg x, Reg) { return b(Op::v_mul_f32, {kToExponent, x}); };
  switch (activation) {
    case Activation::none: return;
    case Activation::clamp:
    case Activation::dgelu:
    case Activation::swiglu:
    case Activation::clamped_swiglu: throw std::logic_error("the activation needs more than one number");
    case Activation::relu: return emit_relu(b, values);
    case Activation::gelu: {
      const Reg slope = b.copy(File::sgpr, kToExponent * kGeluLinear);
      const Stage cubic = [&](Reg x, Reg) {
        return b(Op::v_mul_f32, {x, b(Op::v_fma_f32, {b(Op::v_mul_f32, {kToExponent * kGeluCubic, x}), x, slope})});
      };
      return multiply(b, values, logistic(b, values, cubic));
    }
    case Activation::silu: return multiply(b, values, logistic(b, values, linear));
    case Activation::sigmoid:
      for (int index = 0; const Reg result : logistic(b, values, linear)) b.move(values[index++], result);
      return;
  }
}

void emit_activation(Builder& b, Reg activation, Reg values) {
  b.when(differs(activation, static_cast<int>(Activation::none)), [&] {
    for (int each = 1; each <= static_cast<int>(kLastUnaryActivation); ++each) {
      b.when(equal(activation, each), [&] { emit_activation(b, static_cast<Activation>(each), values); });
    }
  });
}

}  // namespace gemmsmith::amdgpu
