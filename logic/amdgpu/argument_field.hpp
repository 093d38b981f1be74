#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace gemmsmith::amdgpu {

/// One kernel argument, as the metadata lists it. HIP copies nothing that is not listed.
struct ArgumentField {
  std::string_view name;
  int offset = 0;
  int bytes = 0;
  bool is_pointer = false;
};

/// Whether the fields cover a block of this size in order, with no gap.
constexpr bool covers(std::span<const ArgumentField> fields, std::size_t block_bytes) {
  int end = 0;
  for (const ArgumentField& field : fields) {
    if (field.offset != end) return false;
    end += field.bytes;
  }
  return end == static_cast<int>(block_bytes);
}

/// Divides numbers under 2^31 with a multiplication: the quotient is (2 * number * magic) >> (32 + shift).
struct Divisor {
  std::uint32_t value = 1, magic = 0, shift = 0;
};

constexpr Divisor make_divisor(std::int64_t value) {
  std::uint32_t shift = 0;
  while (std::int64_t{1} << shift < value) ++shift;
  const std::int64_t magic = ((std::int64_t{1} << (31 + shift)) - 1) / value + 1;
  return {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(magic), shift};
}

}  // namespace gemmsmith::amdgpu
