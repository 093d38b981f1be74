#pragma once

#include <string_view>

#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// Reads a host value of any type, for use in `compute`. A floating-point value rounds to the nearest. Any other loss
/// throws, naming `what`: an imaginary part, a fraction, overflow, underflow to zero, or a digit of an integer.
Scalar read_host_scalar(std::string_view what, DataType type, const void* value, DataType compute);

}  // namespace gemmsmith
