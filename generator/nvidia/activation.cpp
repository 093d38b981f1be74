#include "generator/nvidia/activation.hpp"

#include <numbers>
#include <stdexcept>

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

}  // namespace gemmsmith::ptx
