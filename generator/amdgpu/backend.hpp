#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::amdgpu {

std::unique_ptr<Backend> make_backend(const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
