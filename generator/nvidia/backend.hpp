#pragma once

#include <memory>

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// Generates PTX for Hopper, and assembles it with ptxas.
std::unique_ptr<Backend> make_backend(const Hardware& hardware);

}  // namespace gemmsmith::ptx
