#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "emulator/instruction.hpp"
#include "emulator/machine/lanes.hpp"

namespace gemmsmith::emu {

struct RegisterFile {
  Rows<reg::kCount - reg::kVgpr0> vectors;
  std::array<u32, reg::kVgpr0> scalars;

  u32* row(int id) { return vectors[id - reg::kVgpr0]; }
  const u32* row(int id) const { return vectors[id - reg::kVgpr0]; }
};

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
