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

/// Makes two neighbouring bit fields of a number change places. The lower starts at bit `from`.
struct BitRotation {
  int from = 0;
  int low_bits = 0, high_bits = 0;

  constexpr bool is_identity() const { return low_bits == 0 || high_bits == 0; }
  constexpr int mask() const { return ((1 << (low_bits + high_bits)) - 1) << from; }
  constexpr BitRotation inverse() const { return {from, high_bits, low_bits}; }
  constexpr int operator()(int value) const {
    const int fields = value & mask();
    return (value ^ fields) | ((fields << high_bits | fields >> low_bits) & mask());
  }
};

/// The largest power of two that divides a count.
constexpr int lowest_bit(int count) { return count & -count; }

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
