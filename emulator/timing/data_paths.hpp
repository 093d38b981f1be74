#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "emulator/timing/trace.hpp"

namespace gemmsmith::emu::timing {

using Cycle = int64_t;

/// The LDS and the way to memory of one unit. Each serves requests in the order that they were issued.
class DataPaths {
 public:
  explicit DataPaths(const UnitDesign& design) : design_(design) {}

  /// Each returns when the wave's counter will drop.
  Cycle access_lds(const Event& event, int pair, Cycle issued);
  Cycle access_memory(const Event& event, int pair, Cycle issued);
  static Cycle load_scalar(Cycle issued);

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

  size_t address_unit(int pair) const { return static_cast<size_t>(pair % design_.memory.address_units); }
  Cycle& banks_free(int pair) { return banks_free_.at(static_cast<size_t>(pair % design_.lds.arrays)); }

  const UnitDesign& design_;
  std::array<Queue, kSimdPairs> lds_queues_, memory_queues_;
  std::array<Cycle, kSimdPairs> banks_free_{}, return_bus_free_{}, address_unit_free_{};
  /// In bytes that the path to the L2 cache could have moved since the start, which keeps fractions of cycles.
  int64_t l2_free_ = 0;
};

}  // namespace gemmsmith::emu::timing
