#pragma once

#include <array>
#include <span>
#include <vector>

#include "generator/plan/layout.hpp"

namespace gemmsmith {

/// How LDS serves accesses of one width: a group of lanes a cycle, from a row of banks.
struct BankRule {
  int access_bytes = 0;
  int row_bytes = 0;
  /// The lanes served with lane L are L XOR any combination of these. Zeros are unused.
  std::array<int, 5> lane_flips{};
};

/// Instructions that access LDS in one pattern, each from its own origin.
struct AccessPattern {
  Layout layout;
  std::vector<int> origins;
  int bytes = 0;
  /// Every rule of this width counts, so a table may list several readings of the hardware.
  std::span<const BankRule> rules;
};

/// The cycles that one wave loses to bank conflicts.
int conflict_cycles(const AccessPattern& pattern, int wave_size);

/// The simplest swizzle with the fewest conflicts. It moves whole granules within 256 bytes, and reads only the
/// lowest `offset_bits` bits.
Swizzle best_swizzle(std::vector<AccessPattern> patterns, int granule_bytes, int wave_size, int offset_bits);

}  // namespace gemmsmith
