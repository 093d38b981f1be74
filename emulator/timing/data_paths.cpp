#include "emulator/timing/data_paths.hpp"

#include <algorithm>

namespace gemmsmith::emu::timing {
namespace {

// Latencies, beyond the time that the data take.
constexpr Cycle kLdsLatency = 48;
constexpr Cycle kL1Latency = 120;
constexpr Cycle kL1MissLatency = 700;
constexpr Cycle kScalarLoadLatency = 200;

constexpr size_t kLdsQueueDepth = 8;
constexpr size_t kMemoryQueueDepth = 16;

}  // namespace

void DataPaths::Queue::push(Cycle leaves, size_t depth) {
  departures.push_back(leaves);
  if (departures.size() < depth) return;
  opens = departures.front();
  departures.pop_front();
}

Cycle DataPaths::access_lds(const Event& event, int pair, Cycle issued) {
  const Cycle start = std::max(issued, banks_free(pair));
  Cycle served = banks_free(pair) = start + event.bank_cycles;
  if (!event.instruction->writes.empty()) {
    Cycle& bus_free = return_bus_free_.at(static_cast<size_t>(pair));
    served = bus_free =
        std::max(served, std::max(start, bus_free) + event.lds_bytes / design_.lds.pair_bytes_per_cycle);
  }
  lds_queues_.at(static_cast<size_t>(pair)).push(served, kLdsQueueDepth);
  return served + kLdsLatency;
}

Cycle DataPaths::access_memory(const Event& event, int pair, Cycle issued) {
  Cycle& unit_free = address_unit_free_.at(address_unit(pair));
  const Cycle start = std::max(issued, unit_free);
  unit_free = start + event.address_cycles;
  Cycle served = unit_free;
  if (event.l2_bytes != 0) {
    const int rate = design_.memory.l2_bytes_per_cycle;
    l2_free_ = std::max(l2_free_, start * rate) + event.l2_bytes;
    served = std::max(served, l2_free_ / rate);
  }
  memory_queues_.at(address_unit(pair)).push(served, kMemoryQueueDepth);
  // A load into LDS uses the banks only when its data return. Charging them now keeps their order, and their load.
  if (event.bank_cycles != 0) banks_free(pair) = std::max(issued, banks_free(pair)) + event.bank_cycles;
  return served + (event.l2_bytes != 0 ? kL1MissLatency : kL1Latency);
}

Cycle DataPaths::load_scalar(Cycle issued) { return issued + kScalarLoadLatency; }

}  // namespace gemmsmith::emu::timing
