#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace gemmsmith {

struct CacheStatistics {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::size_t entries = 0;
  std::size_t capacity = 0;
};

/// Folds one more word into a hash. The wide product lets every bit reach the low ones: sizes often end in zeros.
constexpr std::uint64_t mix_hash(std::uint64_t hash, auto word) {
  const __uint128_t product = __uint128_t{hash ^ static_cast<std::uint64_t>(word)} * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product ^ product >> 64);
}

/// A thread-safe, set-associative cache that evicts the least recently used entry of a set. All of its memory is
/// taken at construction, and threads that use different sets do not meet.
template <class Key, class Value, std::size_t kSets>
class BoundedCache {
 public:
  std::optional<Value> find(const Key& key, std::uint64_t hash) {
    Set& set = sets_[hash % kSets];
    const std::scoped_lock lock(set.mutex);
    Slot* slot = set.holding(key, hash);
    if (slot == nullptr) {
      ++set.misses;
      return std::nullopt;
    }
    ++set.hits;
    slot->last_use = ++set.clock;
    return slot->entry->second;
  }

  void insert(const Key& key, std::uint64_t hash, const Value& value) {
    Set& set = sets_[hash % kSets];
    const std::scoped_lock lock(set.mutex);
    Slot* slot = set.holding(key, hash);
    if (slot == nullptr) slot = &*std::ranges::min_element(set.slots, {}, &Slot::last_use);
    slot->entry.emplace(key, value);
    slot->hash = hash;
    slot->last_use = ++set.clock;
  }

  CacheStatistics statistics() {
    CacheStatistics total{.capacity = kSets * kWays};
    for (Set& set : sets_) {
      const std::scoped_lock lock(set.mutex);
      total.hits += set.hits;
      total.misses += set.misses;
      for (const Slot& slot : set.slots) total.entries += slot.entry ? 1 : 0;
    }
    return total;
  }

 private:
  static constexpr std::size_t kWays = 8;

  struct Slot {
    std::uint64_t hash = 0;
    std::uint64_t last_use = 0;
    std::optional<std::pair<Key, Value>> entry;
  };
  struct Set {
    std::mutex mutex;
    std::uint64_t clock = 0, hits = 0, misses = 0;
    std::array<Slot, kWays> slots;

    Slot* holding(const Key& key, std::uint64_t hash) {
      for (Slot& slot : slots) {
        if (slot.hash == hash && slot.entry && slot.entry->first == key) return &slot;
      }
      return nullptr;
    }
  };

  std::vector<Set> sets_ = std::vector<Set>(kSets);
};

}  // namespace gemmsmith
