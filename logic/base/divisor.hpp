#pragma once

#include <bit>
#include <cstdint>

namespace gemmsmith {

/// Lets a kernel divide numbers under 2^31 by a constant of its launch, with a multiplication and a shift (Granlund
/// and Montgomery's method). The multiplier needs 33 bits, and released kernels supply the last one in two ways.
struct Divisor {
  std::uint32_t value = 1, multiplier = 1, shift = 0;

  Divisor() = default;

  /// For n / value = (high_half(n * multiplier) + n) >> shift.
  explicit constexpr Divisor(std::int64_t divisor)
      : value(static_cast<std::uint32_t>(divisor)), shift(static_cast<std::uint32_t>(std::bit_width(value - 1))) {
    multiplier = static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - value) << 32) / value + 1);
  }

  /// For n / value = high_half(2 * n * multiplier) >> shift.
  static constexpr Divisor doubling(std::int64_t divisor) {
    Divisor result(divisor);
    result.multiplier = static_cast<std::uint32_t>(((std::int64_t{1} << (31 + result.shift)) - 1) / divisor + 1);
    return result;
  }
};

}  // namespace gemmsmith
