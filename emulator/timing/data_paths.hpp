#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "emulator/timing/trace.hpp"

namespace gemmsmith::emu::timing {

using Cycle = int64_t;

/// One unit's share of what lies beyond its first-level caches. Latencies leave out the time that the data take.
struct MemoryPaths {
  static constexpr double kUnlimited = 1e12;

  Cycle load_latency = 0;
  Cycle store_latency = 0;
  Cycle device_latency = 0;  ///< Of atomics, and of other accesses that the whole device sees.
  double load_bytes_per_cycle = 0;
  double store_bytes_per_cycle = 0;
  double write_back_bytes_per_cycle = kUnlimited;
  double dirty_bytes = kUnlimited;  ///< That the L2 cache takes before a store must wait for a write-back.
  double bytes_in_flight = kUnlimited;
  double least_address_cycles = 0;
  double atomic_cost = 1;
  bool device_stores_write_through = false;

  /// For looking at a kernel's own stalls: every load hits L2, after a round figure of cycles.
  static MemoryPaths nominal(const MemoryDesign& design);
};

/// The LDS and the way to memory of one unit. Each serves requests in the order that they were issued.
class DataPaths {
 public:
  DataPaths(const UnitDesign& design, const MemoryPaths& memory) : design_(design), memory_(memory) {}

  /// Each returns when the wave's counter will drop.
  Cycle access_lds(const Event& event, int pair, Cycle issued);
  Cycle access_memory(const Event& event, int pair, Cycle issued);
  Cycle access_scalar_memory(const Transfer& transfer, Cycle issued) const;

  /// When all that was stored has left the L2 cache.
  Cycle written_back() const { return static_cast<Cycle>(write_back_free_); }

  /// When there is room for the pair's next request. The references follow later requests.
  const Cycle& lds_opens(int pair) const { return lds_queues_.at(static_cast<size_t>(pair)).opens; }
  const Cycle& memory_opens(int pair) const { return memory_queues_.at(address_unit(pair)).opens; }

 private:
  /// Requests that wait to be served.
  struct Queue {
    void push(Cycle leaves, size_t depth);

    std::deque<Cycle> departures;
    Cycle opens = 0;
  };

  struct Fill {
    double arrives;
    int bytes;
  };

  /// Each returns when the request has been passed on.
  double start_load(int bytes, double start, Cycle latency);
  double start_store(const Transfer& transfer, int bytes, double start);

  size_t address_unit(int pair) const { return static_cast<size_t>(pair % design_.memory.address_units); }
  Cycle& banks_free(int pair) { return banks_free_.at(static_cast<size_t>(pair % design_.lds.arrays)); }

  const UnitDesign& design_;
  const MemoryPaths memory_;
  std::array<Queue, kSimdPairs> lds_queues_, memory_queues_;
  std::array<Cycle, kSimdPairs> banks_free_{}, return_bus_free_{};
  std::array<double, kSimdPairs> address_unit_free_{};
  double loads_free_ = 0, stores_free_ = 0, write_back_free_ = 0;
  std::deque<Fill> fills_;
  double bytes_in_flight_ = 0;
};

}  // namespace gemmsmith::emu::timing
