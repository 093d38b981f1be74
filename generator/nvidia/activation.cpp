#include "generator/nvidia/activation.hpp"

#include <numbers>

#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {

void activate(Writer& w, std::span<const Value> values) {
  const Value activation = w.argument(Type::u32, offsetof(hopper::GemmArguments, activation));
  w.when(activation == static_cast<int>(Activation::relu), [&] {
    for (const Value& value : values) w.op("max.NaN.f32", {value, value, f32(0)});
  });
  // GELU and SiLU are both x / (1 + 2^(x * (linear + cubic * x^2))).
  w.when(activation >= static_cast<int>(Activation::gelu), [&] {
    constexpr float kSiluLinear = -std::numbers::log2e_v<float>;
    constexpr float kGeluLinear = kSiluLinear * 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
    const Value is_gelu = activation == static_cast<int>(Activation::gelu);
    for (const Value& value : values) {
      const Value slope =
          select(is_gelu, fma(value * value, f32(kGeluLinear * 0.044715F), f32(kGeluLinear)), f32(kSiluLinear));
      const Value power = w.compute(Type::f32, "ex2.approx.ftz.f32", {value * slope});
      value.set(value * w.compute(Type::f32, "rcp.approx.ftz.f32", {power + f32(1)}));
    }
  });
}

}  // namespace gemmsmith::ptx
