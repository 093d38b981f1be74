#include "generator/amdgpu/emit/activation.hpp"
#include "logic/gemm/extended_terms.hpp"

#include <algorithm>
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

/// Each comparison holds a lane mask until it is used.
constexpr int kComparedTogether = 8;

void replace_where(Builder& b, Reg values, Operand replacement, const Stage& compare) {
  for (int first = 0; first < values.count; first += kComparedTogether) {
    const Reg some = values.slice(first, std::min(kComparedTogether, values.count - first));
    const std::vector<Reg> masks = run_stages(some, {compare});
    for (int index = 0; index < some.count; ++index)
      b.emit(Op::v_cndmask_b32, {some[index], some[index], replacement, masks[index]});
  }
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
    case Activation::relu: return replace_where(b, values, 0, [&](Reg x, Reg) { return b(Op::v_cmp_lt_f32, {x, 0}); });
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

void emit_clamp(Builder& b, Reg values, Operand lowest, Operand highest) {
  const Reg low = b.copy(File::vgpr, lowest);
  const Reg high = b.copy(File::vgpr, highest);
  replace_where(b, values, low, [&](Reg x, Reg) { return b(Op::v_cmp_lt_f32, {x, low}); });
  replace_where(b, values, high, [&](Reg x, Reg) { return b(Op::v_cmp_lt_f32, {high, x}); });
}

Reg emit_gelu_slope(Builder& b, Reg x) {
  // The bits of numbers that are not negative are in the order of their values.
  const Reg square = b(Op::v_min_u32, {kGeluFlatSquare, b(Op::v_mul_f32, {x, x})});
  const auto polynomial = [&](float factor, float constant) {
    return b(Op::v_add_f32, {constant, b(Op::v_mul_f32, {factor, square})});
  };
  const Reg s = logistic(b, x, [&](Reg, Reg) {
                  return b(Op::v_mul_f32, {x, polynomial(kToExponent * kGeluCubic, kToExponent * kGeluLinear)});
                }).front();
  const Reg bell = b(Op::v_mul_f32, {x, b(Op::v_fma_f32, {-Operand(s), s, s})});
  return b(Op::v_fma_f32, {bell, polynomial(3 * kGeluCubic, kGeluLinear), s});
}

void emit_gated(Builder& b, Activation activation, Reg values) {
  const Reg gates = b.vgpr(values.count / 2);
  const Reg factors = b.vgpr(gates.count);
  for (int pair = 0; pair < gates.count; ++pair) {
    b.move(gates[pair], values[2 * pair]);
    b.move(factors[pair], values[2 * pair + 1]);
  }
  const bool is_clamped = activation == Activation::clamped_swiglu;
  if (is_clamped) {
    const Reg limit = b.copy(File::vgpr, kSwigluLimit);
    replace_where(b, gates, limit, [&](Reg x, Reg) { return b(Op::v_cmp_lt_f32, {limit, x}); });
    emit_clamp(b, factors, -kSwigluLimit, kSwigluLimit);
    for (int pair = 0; pair < gates.count; ++pair) b.emit(Op::v_add_f32, {factors[pair], 1.0F, factors[pair]});
  }
  const float to_exponent = kToExponent * (is_clamped ? kSwigluSlope : 1);
  multiply(b, gates, logistic(b, gates, [&](Reg x, Reg) { return b(Op::v_mul_f32, {to_exponent, x}); }));
  for (int index = 0; index < values.count; ++index)
    b.emit(Op::v_mul_f32, {values[index], gates[index / 2], factors[index / 2]});
}

}  // namespace gemmsmith::amdgpu
