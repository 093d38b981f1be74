#pragma once

#include <span>

#include "generator/nvidia/writer.hpp"
#include "logic/gemm/epilogue.hpp"

namespace gemmsmith::ptx {

/// Applies one activation to f32 values, in place.
void activate(Writer& w, Activation activation, std::span<const Value> values);
/// Applies the activation that GemmArguments names to f32 registers, in place.
void activate(Writer& w, std::span<const Value> values);

/// Whether GemmArguments names this activation.
Value is_activation(Writer& w, Activation activation);

// The activations that take more than one number. NaN stays NaN.
Value clamped(const Value& x, const Value& lowest, const Value& highest);
/// The derivative of GELU.
Value gelu_slope(const Value& x);
Value gated(Activation activation, const Value& gate, const Value& value);

}  // namespace gemmsmith::ptx
