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

}  // namespace gemmsmith::amdgpu
