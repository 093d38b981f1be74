#pragma once

#include "generator/amdgpu/isa/target.hpp"
#include "generator/backend.hpp"

namespace gemmsmith::amdgpu {

/// The utility that logic/reorder/quantise.hpp describes.
Source emit_quantise(const Target& target);

}  // namespace gemmsmith::amdgpu
