#include "generator/nvidia/activation.hpp"

#include <numbers>
#include <stdexcept>

#include "logic/gemm/extended_terms.hpp"
#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {
namespace {

/// The hardware's exponential has base 2, so logistic(x) is 1 / (1 + 2^(kToExponent * x)).
constexpr float kToExponent = -std::numbers::log2e_v<float>;

Value logistic(Writer& w, const Value& exponent) {
  return w.compute(Type::f32, "rcp.approx.ftz.f32", {w.compute(Type::f32, "ex2.approx.ftz.f32", {exponent}) + f32(1)});
}

}  // namespace

void activate(Writer& w, Activation activation, std::span<const Value> values) {
  for (const Value& x : values) {
    switch (activation) {
      case Activation::none: break;
      case Activation::clamp:
      case Activation::dgelu:
      case Activation::swiglu:
      case Activation::clamped_swiglu: throw std::logic_error("the activation needs more than one number");
      case Activation::relu: w.op("max.NaN.f32", {x, x, f32(0)}); break;
      case Activation::gelu:
        x.set(x * logistic(w, x * fma(x * x, f32(kToExponent * kGeluCubic), f32(kToExponent * kGeluLinear))));
        break;
      case Activation::silu: x.set(x * logistic(w, x * f32(kToExponent))); break;
      case Activation::sigmoid: x.set(logistic(w, x * f32(kToExponent))); break;
    }
  }
}

void activate(Writer& w, std::span<const Value> values) {
  const Value activation = w.argument(Type::u32, offsetof(hopper::GemmArguments, activation));
  w.when(activation != static_cast<int>(Activation::none), [&] {
    for (int each = 1; each <= static_cast<int>(kLastUnaryActivation); ++each) {
      w.when(activation == each, [&] { activate(w, static_cast<Activation>(each), values); });
    }
  });
}

Value is_activation(Writer& w, Activation activation) {
  return w.argument(Type::u32, offsetof(hopper::GemmArguments, activation)) == static_cast<int>(activation);
}

Value clamped(const Value& x, const Value& lowest, const Value& highest) {
  Writer& w = *x.writer();
  return w.compute(Type::f32, "min.NaN.f32", {w.compute(Type::f32, "max.NaN.f32", {x, lowest}), highest});
}

Value gelu_slope(const Value& x) {
  const Value square = min(x * x, f32(kGeluFlatSquare));
  const Value s = logistic(*x.writer(), x * fma(square, f32(kToExponent * kGeluCubic), f32(kToExponent * kGeluLinear)));
  return fma(x * (s - s * s), fma(square, f32(3 * kGeluCubic), f32(kGeluLinear)), s);
}

Value gated(Activation activation, const Value& gate, const Value& value) {
  Writer& w = *gate.writer();
  if (activation == Activation::swiglu) return gate * logistic(w, gate * f32(kToExponent)) * value;
  const Value capped = w.compute(Type::f32, "min.NaN.f32", {gate, f32(kSwigluLimit)});
  return capped * logistic(w, capped * f32(kToExponent * kSwigluSlope)) *
         (clamped(value, f32(-kSwigluLimit), f32(kSwigluLimit)) + f32(1));
}

}  // namespace gemmsmith::ptx
