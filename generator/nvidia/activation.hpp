#pragma once

#include <span>

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx {

/// Applies the activation that GemmArguments names to f32 registers, in place.
void activate(Writer& w, std::span<const Value> values);

}  // namespace gemmsmith::ptx
