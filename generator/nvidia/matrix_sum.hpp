#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The helper that takes SumArguments.
Source emit_matrix_sum();

}  // namespace gemmsmith::ptx
