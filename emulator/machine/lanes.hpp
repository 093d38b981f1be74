#pragma once

// Rows, which hold one word for each lane of a wave, and loops over them.

#include <array>

#include "emulator/bits.hpp"

namespace gemmsmith::emu {

inline constexpr int kMaxLanes = 64;

/// Room for a few vector registers. The next register of a tuple is always kMaxLanes words further on.
template <int kCount>
struct alignas(64) Rows {
  std::array<u32, size_t{kCount} * kMaxLanes> words;

  u32* operator[](int row) { return words.data() + row * kMaxLanes; }
  const u32* operator[](int row) const { return words.data() + row * kMaxLanes; }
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

}  // namespace gemmsmith::emu
