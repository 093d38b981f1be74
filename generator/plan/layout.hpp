#pragma once

#include <vector>

namespace gemmsmith {

/// A bit field of a thread's index, and the distance between its neighbouring values.
struct Digit {
  int shift = 0;
  int bits = 0;
  int stride = 1;

  constexpr int size() const { return 1 << bits; }
  constexpr int operator()(int thread) const { return (thread >> shift & (size() - 1)) * stride; }
  constexpr Digit operator*(int factor) const { return {shift, bits, stride * factor}; }
};

/// XORs `bits` bits of an offset, from bit `from` up, into those from bit `to` up. It is its own inverse.
struct Swizzle {
  int bits = 0;
  int from = 0;
  int to = 0;

  constexpr int operator()(int offset) const { return offset ^ (offset >> from & ((1 << bits) - 1)) << to; }
};

/// Maps a thread to a coordinate or a byte offset. The host evaluates it, and emitters turn it into address code.
struct Layout {
  std::vector<Digit> digits;
  Swizzle swizzle;

  /// `origin` moves the whole pattern, before the swizzle.
  int operator()(int thread, int origin = 0) const {
    for (const Digit& digit : digits) origin += digit(thread);
    return swizzle(origin);
  }
};

}  // namespace gemmsmith
