#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The utility that logic/reorder/quantise.hpp describes.
Source emit_quantise();

}  // namespace gemmsmith::ptx
