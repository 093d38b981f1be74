#pragma once

#include <cstdint>

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx {

enum class Swizzle : std::uint8_t { none, bytes_128, bytes_64, bytes_32 };

constexpr Swizzle swizzle_of(int row_bytes) {
  return row_bytes == 128 ? Swizzle::bytes_128 : row_bytes == 64 ? Swizzle::bytes_64 : Swizzle::bytes_32;
}

/// The 64 bits that tell wgmma where an operand lies in shared memory: see "Matrix Descriptor Format" in the PTX ISA.
/// The fields have the names that CuTe gives them. Here they count bytes; the hardware counts units of 16.
struct MatrixDescriptor {
  static constexpr int kUnit = 16;

  /// Bits 0 to 13. The kernel adds the stage's `descriptor_address` to it.
  int start_address = 0;
  /// Bits 16 to 29: from one box to the next along m or n. A swizzled operand that is contiguous in K ignores it.
  int leading_byte_offset = 0;
  /// Bits 32 to 45: from one group of eight rows to the next.
  int stride_byte_offset = 0;
  /// Bits 62 and 63.
  Swizzle layout_type = Swizzle::none;

  constexpr int low_word() const { return start_address / kUnit + (leading_byte_offset / kUnit << 16); }
  constexpr std::uint32_t high_word() const {
    return static_cast<std::uint32_t>(stride_byte_offset / kUnit) | static_cast<std::uint32_t>(layout_type) << 30;
  }
};

/// A shared address as `start_address` holds it: in units, without the bits that tell the blocks of a cluster apart.
inline Value descriptor_address(const Value& shared_address) { return (shared_address & 0x3FFFF) >> 4; }

}  // namespace gemmsmith::ptx
