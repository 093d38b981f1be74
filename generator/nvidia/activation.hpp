#pragma once

#include <span>

#include "generator/nvidia/writer.hpp"
#include "logic/gemm/epilogue.hpp"

namespace gemmsmith::ptx {

/// Applies one activation to f32 values, in place.
void activate(Writer& w, Activation activation, std::span<const Value> values);
/// Applies the activation that GemmArguments names to f32 registers, in place.
void activate(Writer& w, std::span<const Value> values);

}  // namespace gemmsmith::ptx
