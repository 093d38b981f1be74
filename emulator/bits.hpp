#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace gemmsmith::emu {

using std::ptrdiff_t;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

/// `count` bits, fewer than 32, from bit `first` up.
constexpr int bit_field(u32 word, int first, int count) {
  return static_cast<int>(word >> first & ((1U << count) - 1));
}

/// Of the low `count` bits, 1 to 32.
constexpr u32 sign_extended(u32 word, int count) {
  return static_cast<u32>(static_cast<i32>(word << (32 - count)) >> (32 - count));
}

constexpr u32 reverse_bits(u32 word) {
  word = (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
  word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
  return __builtin_bswap32((word & 0x0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f));
}

template <typename Body>
[[gnu::always_inline]] inline void for_each_bit(u64 mask, Body body) {
  for (; mask != 0; mask &= mask - 1) body(std::countr_zero(mask));
}

}  // namespace gemmsmith::emu
