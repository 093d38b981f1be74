#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace gemmsmith {

// Tables, argument blocks and the C API hold the numbers of these enumerators: add at the end only.

/// Each back end lowers these in a `switch` with no default, so a new one does not compile until both have it.
enum class Activation : std::uint8_t {
  none,
  relu,
  gelu,  // in its tanh form
  silu,
  sigmoid,
  clamp,           // between Operands::clamp_min and clamp_max
  dgelu,           // x times the slope of GELU at aux
  swiglu,          // silu(gate) * value, where rows alternate gate and value
  clamped_swiglu,  // gpt-oss's form of it
};
inline constexpr auto kActivationNames = std::to_array<std::string_view>(
    {"none", "relu", "gelu", "silu", "sigmoid", "clamp", "dgelu", "swiglu", "clamped_swiglu"});
inline constexpr auto kLastActivation = static_cast<Activation>(kActivationNames.size() - 1);
/// Those up to here are functions of one number alone, and every general kernel has them.
inline constexpr Activation kLastUnaryActivation = Activation::sigmoid;

/// Whether two rows of the product make one row of D.
constexpr bool is_gated(Activation activation) {
  return activation == Activation::swiglu || activation == Activation::clamped_swiglu;
}

/// GELU's tanh form is x * logistic(x * (kGeluLinear + kGeluCubic * x^2)), as Hendrycks and Gimpel define it.
inline constexpr float kGeluLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
inline constexpr float kGeluCubic = kGeluLinear * 0.044715F;

/// gpt-oss computes gate * logistic(kSwigluSlope * gate) * (value + 1). It first caps the gate at kSwigluLimit, and the
/// value at that limit on both sides.
inline constexpr float kSwigluSlope = 1.702F;
inline constexpr float kSwigluLimit = 7;

/// A vector scale has one value for each row of op(A), or each column of op(B). The modes after it have one for each
/// block of so many of those by so many steps of k: see logic/gemm/block_scales.hpp.
enum class ScaleMode : std::uint8_t {
  none,
  tensor,
  vector,
  block_1x32,
  block_1x64,
  block_1x128,
  block_1x256,
  block_128x128,
  mx,
};

constexpr bool is_block(ScaleMode mode) { return mode > ScaleMode::vector; }
/// Whether the scale applies to the finished sum.
constexpr bool is_outer(ScaleMode mode) { return mode == ScaleMode::tensor || mode == ScaleMode::vector; }

/// The type of a bias, which has one value for each row of the product, or for each column.
enum class BiasMode : std::uint8_t { none, f32, output_type };
/// The type of C and of aux.
enum class CType : std::uint8_t { output_type, f32, f16, bf16 };
/// What a bias gradient adds up: each row of D as it is stored, each row of op(A), or each column of op(B).
enum class BiasGradient : std::uint8_t { none, d, a, b };
enum class GradientType : std::uint8_t { f32, output_type };

/// x = alpha * scale_a * scale_b * op(A) * op(B) + beta * C + bias, and D = scale_d * activation(x), for types that
/// accumulate in f32. Outer scales are f32 in device memory. An 8-bit D saturates. A batch shares its bias and scales,
/// but groups may each have their own. Each term is a row of logic/gemm/settings.cpp.
struct Epilogue {
  BiasMode bias = BiasMode::none;
  Activation activation = Activation::none;
  ScaleMode scale_a = ScaleMode::none;
  ScaleMode scale_b = ScaleMode::none;
  bool scale_d = false;
  bool bias_along_n = false;
  CType c_type = CType::output_type;
  /// Whether x is stored too.
  bool aux = false;
  /// Whether the largest magnitude of activation(x) over the whole batch is stored, as one f32.
  bool amax = false;
  BiasGradient bias_gradient = BiasGradient::none;
  GradientType bias_gradient_type = GradientType::f32;
  /// Whether each of A's block scales has an offset, which is added to the scaled weights.
  bool zero_a = false;
  /// Whether the block scales may lie at any strides. Otherwise they are padded.
  bool strided_scales = false;

  auto operator<=>(const Epilogue&) const = default;
};

}  // namespace gemmsmith
