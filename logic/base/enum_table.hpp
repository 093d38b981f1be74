#pragma once

#include <array>
#include <cstddef>

namespace gemmsmith {

/// Whether each row stands at the index of its enumerator, so that the enumerator can look it up.
template <class Row, std::size_t kRows, class Enum>
constexpr bool is_in_enum_order(const std::array<Row, kRows>& table, Enum Row::* key) {
  for (std::size_t index = 0; index < kRows; ++index) {
    if (static_cast<std::size_t>(table[index].*key) != index) return false;
  }
  return true;
}

}  // namespace gemmsmith
