#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace gemmsmith {

template <std::integral T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> step) {
  return ceil_div(value, step) * step;
}

/// A count, flag or enumerator as a kernel argument.
constexpr std::uint32_t as_word(auto value) { return static_cast<std::uint32_t>(value); }

constexpr int log2_of(int power_of_two) { return std::countr_zero(static_cast<unsigned>(power_of_two)); }

}  // namespace gemmsmith
