#pragma once

#include <bitset>
#include <unordered_map>
#include <vector>

#include "emulator/observer.hpp"
#include "emulator/program.hpp"

namespace gemmsmith::emu {

/// Reports a read of another workgroup's store that hardware may serve from a stale cache line, in any order of the
/// two and on any dies.
///
/// The writer must wait for its store, get it out of its die's L2 cache, and then signal. The reader must see that
/// signal, and then either read past its caches or invalidate them. A signal is an atomic, or a store to one address
/// with device scope. Where different waves take these steps, a barrier must lie between.
class CoherenceCheck final : public Observer {
 public:
  explicit CoherenceCheck(const Program& program);

  void executed(const Step& step) override;

 private:
  enum Counter : uint8_t { kLoads, kStores, kScalar };
  using Counts = std::array<uint32_t, 3>;

  struct WaveProgress {
    Counts issued{};
    Counts completed{};
    std::vector<Counts> completed_at_barrier;
    size_t barriers_passed = 0;
  };

  struct Operation {
    int wave = 0;
    Counter counter = kLoads;
    uint32_t number = 0;
  };

  struct Store {
    const Instruction* instruction = nullptr;
    uint64_t workgroup = 0;
    Operation last_step;    ///< The store itself, or the write-back that takes it out of L2.
    bool is_dirty = false;  ///< It may stay in its die's L2 cache.
    bool is_signal = false;
    std::vector<uint64_t> signals;  ///< The addresses of those that came after it was safe.
    const char* obstacle = "its workgroup never signals after it";
  };

  /// This workgroup's sight of a signal.
  struct Acquisition {
    Operation read;
    std::array<uint8_t, 32> invalidated{};  ///< Since then, by each wave: bits of Transfer::Control.
    size_t invalidated_after_barrier = SIZE_MAX;
  };

  struct Piece {
    uint64_t bytes = 0;  ///< Of a block, one bit each.
    size_t store = 0;
  };

  void start_workgroup(uint64_t workgroup);
  void follow_wait(int wave, const Wait& wait);
  void follow_memory(const Step& step);
  void follow_cache_control(uint8_t control, Operation operation);
  bool is_complete_for(int wave, Operation operation) const;
  void record_store(const Step& step, Operation operation, bool is_signal);
  void signal(int wave, uint64_t address);
  void check_read(const Step& step, bool may_be_signal) const;
  void check_read_of(const Store& store, const Step& step, uint64_t address) const;

  const Program& program_;
  const bool has_several_l2_caches_;
  std::vector<Store> stores_;
  std::unordered_map<uint64_t, std::vector<Piece>> stores_by_block_;
  std::bitset<1 << 16> pages_stored_to_;  // By their low bits: most loads need look no further.

  // Of the current workgroup.
  uint64_t workgroup_ = UINT64_MAX;
  size_t first_store_ = 0;
  std::vector<WaveProgress> waves_;
  std::unordered_map<uint64_t, Acquisition> acquired_;
  uint64_t polled_address_ = 0;
  int polls_ = 0;
};

}  // namespace gemmsmith::emu
