#include "emulator/timing/data_paths.hpp"

#include <algorithm>

namespace gemmsmith::emu::timing {
namespace {

// Latencies, beyond the time that the data take.
constexpr Cycle kLdsLatency = 48;
constexpr Cycle kL1Latency = 120;
constexpr Cycle kNominalL2Latency = 700;
constexpr Cycle kScalarLoadLatency = 200;

constexpr size_t kLdsQueueDepth = 8;
constexpr size_t kMemoryQueueDepth = 16;

}  // namespace

MemoryPaths MemoryPaths::nominal(const MemoryDesign& design) {
  const double rate = design.l2_bytes_per_cycle;
  return {kNominalL2Latency, kNominalL2Latency, kNominalL2Latency, rate, rate};
}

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
  double& unit_free = address_unit_free_.at(address_unit(pair));
  const double start = std::max(static_cast<double>(issued), unit_free);
  unit_free = start + std::max<double>(event.address_cycles, memory_.least_address_cycles);
  const Transfer& transfer = event.instruction->as<Transfer>();
  const bool is_write = transfer.writes_memory();
  auto served = static_cast<Cycle>(unit_free);
  Cycle latency = kL1Latency;
  if (event.l2_bytes != 0) {
    latency = transfer.device_scope ? memory_.device_latency : is_write ? memory_.store_latency : memory_.load_latency;
    if (!is_write) latency = std::max(latency, memory_.load_latency);
    served = std::max(served, static_cast<Cycle>(is_write ? start_store(transfer, event.l2_bytes, start)
                                                          : start_load(event.l2_bytes, start, latency)));
  } else if ((transfer.control & Transfer::kWritesBack) != 0 && memory_.device_stores_write_through) {
    served = std::max(served, written_back());
    latency = memory_.device_latency;
  }
  memory_queues_.at(address_unit(pair)).push(served, kMemoryQueueDepth);
  // A load into LDS uses the banks only when its data return. Charging them now keeps their order, and their load.
  if (event.bank_cycles != 0) banks_free(pair) = std::max(issued, banks_free(pair)) + event.bank_cycles;
  return served + latency;
}

double DataPaths::start_load(int bytes, double start, Cycle latency) {
  while (!fills_.empty() && (fills_.front().arrives <= start || bytes_in_flight_ + bytes > memory_.bytes_in_flight)) {
    // Lines arrive one by one, so that only a part of the oldest load may have to.
    Fill& oldest = fills_.front();
    const int needed = oldest.arrives <= start
                           ? oldest.bytes
                           : static_cast<int>(bytes_in_flight_ + bytes - memory_.bytes_in_flight) + 1;
    const int freed = std::min(oldest.bytes, needed);
    start = std::max(start, oldest.arrives - (oldest.bytes - freed) / memory_.load_bytes_per_cycle);
    bytes_in_flight_ -= freed;
    oldest.bytes -= freed;
    if (oldest.bytes == 0) fills_.pop_front();
  }
  loads_free_ = std::max(loads_free_, start) + bytes / memory_.load_bytes_per_cycle;
  fills_.push_back({loads_free_ + static_cast<double>(latency), bytes});
  bytes_in_flight_ += bytes;
  return loads_free_;
}

double DataPaths::start_store(const Transfer& transfer, int bytes, double start) {
  const double load = bytes * (transfer.direction == Transfer::Direction::atomic ? memory_.atomic_cost : 1);
  stores_free_ = std::max(stores_free_, start) + load / memory_.store_bytes_per_cycle;
  write_back_free_ = std::max(write_back_free_, start) + load / memory_.write_back_bytes_per_cycle;
  const double room = transfer.device_scope && memory_.device_stores_write_through ? 0 : memory_.dirty_bytes;
  return stores_free_ = std::max(stores_free_, write_back_free_ - room / memory_.write_back_bytes_per_cycle);
}

Cycle DataPaths::access_scalar_memory(const Transfer& transfer, Cycle issued) const {
  return issued + (transfer.device_scope ? memory_.device_latency : kScalarLoadLatency);
}

}  // namespace gemmsmith::emu::timing
