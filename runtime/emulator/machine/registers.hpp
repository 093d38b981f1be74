#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/emulator/instruction.hpp"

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

inline constexpr int kMaxLanes = 64;

/// Room for a few vector registers. The next register of a tuple is always kMaxLanes words further on.
template <int kCount>
struct alignas(64) Rows {
  std::array<u32, size_t{kCount} * kMaxLanes> words;

  u32* operator[](int row) { return words.data() + row * kMaxLanes; }
  const u32* operator[](int row) const { return words.data() + row * kMaxLanes; }
};

struct RegisterFile {
  Rows<reg::kCount - reg::kVgpr0> vectors;
  std::array<u32, reg::kVgpr0> scalars;

  u32* row(int id) { return vectors[id - reg::kVgpr0]; }
  const u32* row(int id) const { return vectors[id - reg::kVgpr0]; }
};

/// Calls `body(lane)` for lanes 0 to 31 or 63, in a form that compilers vectorise. Lanes must be independent.
template <typename Body>
[[gnu::always_inline]] inline void for_lanes(int lanes, Body body) {
  for (ptrdiff_t first = 0; first < lanes; first += 32) {
#pragma GCC ivdep
#pragma GCC unroll 4
    for (ptrdiff_t lane = 0; lane < 32; ++lane) body(first + lane);
  }
}

template <typename Body>
[[gnu::always_inline]] inline void for_each_bit(u64 mask, Body body) {
  for (; mask != 0; mask &= mask - 1) body(std::countr_zero(mask));
}

inline constexpr std::array<u32, 32> kLaneBits = [] {
  std::array<u32, 32> bits{};
  for (size_t lane = 0; lane < bits.size(); ++lane) bits[lane] = 1U << lane;
  return bits;
}();

inline constexpr std::array<u32, kMaxLanes> kLaneIds = [] {
  std::array<u32, kMaxLanes> ids{};
  for (u32 lane = 0; lane < ids.size(); ++lane) ids[lane] = lane;
  return ids;
}();

template <typename Predicate>
[[gnu::always_inline]] inline u64 lanes_where(int lanes, Predicate holds) {
  u64 mask = 0;
  for (ptrdiff_t first = 0; first < lanes; first += 32) {
    u32 bits = 0;
    for (ptrdiff_t lane = 0; lane < 32; ++lane) bits |= kLaneBits[lane] & -static_cast<u32>(holds(first + lane));
    mask |= u64{bits} << first;
  }
  return mask;
}

/// Fills `row` with all ones in the lanes of `mask` and zero in the others.
inline void spread(u64 mask, int lanes, u32* row) {
  for (ptrdiff_t first = 0; first < lanes; first += 32) {
    const auto bits = static_cast<u32>(mask >> first);
#pragma GCC ivdep
    for (ptrdiff_t lane = 0; lane < 32; ++lane) row[first + lane] = (bits & kLaneBits[lane]) != 0 ? ~0U : 0U;
  }
}

inline void copy_row(const u32* from, int lanes, u32* to) {
  for_lanes(lanes, [=](auto lane) { to[lane] = from[lane]; });
}

/// Copies the given bits of the lanes in `mask`.
inline void blend_row(const u32* from, u64 mask, u32 bits, int lanes, u32* to) {
  Rows<1> chosen;
  spread(mask, lanes, chosen[0]);
  for_lanes(lanes, [&](auto lane) { to[lane] ^= (to[lane] ^ from[lane]) & chosen[0][lane] & bits; });
}

constexpr int first_bit(Part part) { return std::array{0, 0, 8, 16, 24, 0, 16}[static_cast<size_t>(part)]; }
constexpr int bit_count(Part part) { return std::array{32, 8, 8, 8, 8, 16, 16}[static_cast<size_t>(part)]; }
constexpr u32 bit_mask(Part part) { return ~0U >> (32 - bit_count(part)) << first_bit(part); }

/// Calls `body(word, mask)` for each 64-register word that the range touches.
template <typename Body>
[[gnu::always_inline]] inline void for_each_word(RegisterRange range, Body body) {
  for (int id = range.first; id < range.end();) {
    const int count = std::min(range.end() - id, 64 - id % 64);
    body(id / 64, ~u64{0} >> (64 - count) << (id % 64));
    id += count;
  }
}

class RegisterSet {
 public:
  void fill(bool value) { words_.fill(value ? ~u64{0} : 0); }
  u64 word(int index) const { return words_[index]; }
  bool has(int id) const { return (words_[id / 64] >> (id % 64) & 1) != 0; }
  void assign(int id, bool value) { words_[id / 64] = (words_[id / 64] & ~bit(id)) | (value ? bit(id) : 0); }

  void add(RegisterRange range) {
    for_each_word(range, [&](int word, u64 mask) { words_[word] |= mask; });
  }
  void remove(RegisterRange range) {
    for_each_word(range, [&](int word, u64 mask) { words_[word] &= ~mask; });
  }
  bool has_any(RegisterRange range) const {
    u64 found = 0;
    for_each_word(range, [&](int word, u64 mask) { found |= words_[word] & mask; });
    return found != 0;
  }

 private:
  static u64 bit(int id) { return u64{1} << (id % 64); }

  std::array<u64, reg::kCount / 64> words_{};
};

/// "s4", "vcc_lo", "v7" or "a0"
std::string register_name(int id, int accum_offset);

}  // namespace gemmsmith::emu
