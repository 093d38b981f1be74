#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace gemmsmith::verification {

/// The bits at one place of a seed's SplitMix64 sequence, so that any thread can make any element of a tensor.
inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t place) {
  std::uint64_t bits = seed + (place + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Maps random bits to a number below `count`, which is at most 2^32.
inline std::int64_t below(std::uint64_t bits, std::int64_t count) {
  return static_cast<std::int64_t>((bits >> 32) * static_cast<std::uint64_t>(count) >> 32);
}

/// Unlike those of <random>, these choices are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(random_bits(seed, 0)) {}

  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest + below(random_bits(seed_, throws_++), highest - lowest + 1);
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t seed_;
  std::uint64_t throws_ = 0;
};

}  // namespace gemmsmith::verification
