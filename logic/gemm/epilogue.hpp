#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace gemmsmith {

// Tables, argument blocks and the C API hold the numbers of these enumerators: add at the end only.

/// Each back end lowers these in a `switch` with no default, so a new one does not compile until both have it.
enum class Activation : std::uint8_t { none, relu, gelu, silu, sigmoid };  // GELU in its tanh form
inline constexpr auto kActivationNames = std::to_array<std::string_view>({"none", "relu", "gelu", "silu", "sigmoid"});
inline constexpr auto kLastActivation = static_cast<Activation>(kActivationNames.size() - 1);

/// GELU's tanh form is x * logistic(x * (kGeluLinear + kGeluCubic * x^2)), as Hendrycks and Gimpel define it.
inline constexpr float kGeluLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
inline constexpr float kGeluCubic = kGeluLinear * 0.044715F;

/// A vector scale has one value for each row of op(A), or each column of op(B).
enum class ScaleMode : std::uint8_t { none, tensor, vector };
/// A bias has one value for each row of D, shared by the batch.
enum class BiasMode : std::uint8_t { none, f32, output_type };

/// D = scale_d * activation(alpha * scale_a * scale_b * op(A) * op(B) + beta * C + bias), for types that accumulate in
/// f32. Scales are f32 in device memory. An 8-bit D saturates. Each term is a row of logic/gemm/settings.cpp.
struct Epilogue {
  BiasMode bias = BiasMode::none;
  Activation activation = Activation::none;
  ScaleMode scale_a = ScaleMode::none;
  ScaleMode scale_b = ScaleMode::none;
  bool scale_d = false;

  auto operator<=>(const Epilogue&) const = default;
};

}  // namespace gemmsmith
