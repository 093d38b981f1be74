#pragma once

#include <cstring>
#include <type_traits>

#include "emulator/machine/registers.hpp"

namespace gemmsmith::emu {

/// Up to 16 bytes for each lane, on their way between memory and registers.
struct Payload {
  Rows<4> data;
  Rows<4> undefined;  ///< The bits of `data` that are garbage. Valid only if `has_undefined`.
  bool has_undefined = false;

  /// Makes `undefined` valid.
  void track_undefined() {
    if (!has_undefined) undefined.words.fill(0);
    has_undefined = true;
  }

  /// Marks bytes of one lane as garbage: bit n of `bytes` stands for byte n.
  void spoil(int lane, u32 bytes) {
    track_undefined();
    for_each_bit(bytes, [&](int byte) { undefined[byte / 4][lane] |= 0xffU << (byte % 4 * 8); });
  }

  u32 undefined_bytes(int lane, u32 count) const {
    u32 bytes = 0;
    for (int byte = 0; has_undefined && byte < static_cast<int>(count); ++byte) {
      if ((undefined[byte / 4][lane] >> (byte % 4 * 8) & 0xff) != 0) bytes |= 1U << byte;
    }
    return bytes;
  }
};

/// Moves one lane's bytes from memory into consecutive rows.
template <u32 kBytes>
void load_lane(const std::byte* from, u32* lane) {
#pragma GCC unroll 4
  for (u32 byte = 0; byte < kBytes; byte += 4) {
    u32 word = 0;
    std::memcpy(&word, from + byte, std::min(kBytes, 4U));
    lane[byte / 4 * kMaxLanes] = word;
  }
}

template <u32 kBytes>
void store_lane(const u32* lane, std::byte* to) {
#pragma GCC unroll 4
  for (u32 byte = 0; byte < kBytes; byte += 4)
    std::memcpy(to + byte, lane + byte / 4 * kMaxLanes, std::min(kBytes, 4U));
}

/// Calls `body` with the size of an access as a compile-time constant.
template <typename Body>
void with_access_size(u32 bytes, Body body) {
  switch (bytes) {
    case 1: return body(std::integral_constant<u32, 1>{});
    case 2: return body(std::integral_constant<u32, 2>{});
    case 4: return body(std::integral_constant<u32, 4>{});
    case 8: return body(std::integral_constant<u32, 8>{});
    case 12: return body(std::integral_constant<u32, 12>{});
    default: return body(std::integral_constant<u32, 16>{});
  }
}

}  // namespace gemmsmith::emu
