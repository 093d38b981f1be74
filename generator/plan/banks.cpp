#include "generator/plan/banks.hpp"

#include <algorithm>
#include <limits>

#include "logic/base/arithmetic.hpp"

namespace gemmsmith {
namespace {

constexpr int kMaxLanes = 64;
constexpr int kSwizzledBits = 8;

std::vector<int> lane_group(const BankRule& rule) {
  std::vector<int> lanes{0};
  for (const int flip : rule.lane_flips) {
    if (flip == 0) break;
    const std::size_t known = lanes.size();
    for (std::size_t index = 0; index < known; ++index) lanes.push_back(lanes[index] ^ flip);
  }
  return lanes;
}

/// Lanes with one address share a broadcast; others in one bank take a cycle each.
int extra_cycles(std::span<int> offsets, const BankRule& rule) {
  std::ranges::sort(offsets);
  std::array<int, kMaxLanes> visits{};
  int worst = 0;
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    if (index > 0 && offsets[index] == offsets[index - 1]) continue;
    worst = std::max(worst, ++visits[offsets[index] % rule.row_bytes / rule.access_bytes]);
  }
  return worst - 1;
}

/// Gives up at `limit`, since most swizzles fail on their first access.
int count_conflicts(const AccessPattern& pattern, int wave_size, int limit) {
  int cycles = 0;
  for (const BankRule& rule : pattern.rules) {
    if (rule.access_bytes != pattern.bytes) continue;
    const std::vector<int> group = lane_group(rule);
    std::vector<int> offsets(group.size());
    for (const int origin : pattern.origins) {
      std::array<bool, kMaxLanes> served{};
      for (int leader = 0; leader < wave_size; ++leader) {
        if (served[leader]) continue;
        for (std::size_t index = 0; index < group.size(); ++index) {
          served[leader ^ group[index]] = true;
          offsets[index] = pattern.layout(leader ^ group[index], origin);
        }
        cycles += extra_cycles(offsets, rule);
      }
      if (cycles >= limit) return cycles;
    }
  }
  return cycles;
}

}  // namespace

int conflict_cycles(const AccessPattern& pattern, int wave_size) {
  return count_conflicts(pattern, wave_size, std::numeric_limits<int>::max());
}

Swizzle best_swizzle(std::vector<AccessPattern> patterns, int granule_bytes, int wave_size, int offset_bits) {
  std::vector<Swizzle> candidates{{}};
  for (int bits = 1; bits < kSwizzledBits; ++bits) {
    for (int to = log2_of(granule_bytes); to + bits <= kSwizzledBits; ++to) {
      for (int from = to + bits; from + bits <= offset_bits; ++from) candidates.push_back({bits, from, to});
    }
  }
  Swizzle best;
  int fewest = std::numeric_limits<int>::max();
  // A perfect swizzle usually exists, and looking for it alone rejects the others at their first conflict.
  for (const bool perfect_only : {true, false}) {
    for (const Swizzle& candidate : candidates) {
      const int limit = perfect_only ? 1 : fewest;
      int cycles = 0;
      for (AccessPattern& pattern : patterns) {
        pattern.layout.swizzle = candidate;
        if (cycles < limit) cycles += count_conflicts(pattern, wave_size, limit - cycles);
      }
      if (cycles == 0) return candidate;
      if (cycles < limit) {
        fewest = cycles;
        best = candidate;
      }
    }
  }
  return best;
}

}  // namespace gemmsmith
