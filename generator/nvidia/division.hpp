#pragma once

#include <cstddef>

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx {

struct Division {
  Value quotient, remainder;
};

/// Divides by the Divisor at this offset of the argument block, with a multiplication and a shift.
Division divide(const Value& dividend, std::size_t divisor_offset);
/// The same for a constant, and numbers under 2^16. ptxas would use floats for it.
Division divide_small(const Value& dividend, int divisor);

}  // namespace gemmsmith::ptx
