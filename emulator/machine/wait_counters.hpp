#pragma once

#include "emulator/machine/registers.hpp"
#include "emulator/program.hpp"

namespace gemmsmith::emu {

enum class Queue : u8 { vector, lds, scalar };

/// Names one memory operation. Numbers start at 1 in each queue.
struct Ticket {
  Queue queue = Queue::vector;
  u32 number = 0;
};

/// The memory operations that a wave has issued and that no wait has yet proved complete. The emulator performs each
/// at once, so this is all that stands between a missing wait and a right answer.
class WaitCounters {
 public:
  void reset(Family family);

  /// `ordered` is false for operations that may overtake the others in their queue.
  Ticket issue(Queue queue, const Instruction& instruction, RegisterRange destination, bool ordered = true);
  void wait(const Wait& wait);

  bool is_complete(Ticket ticket) const { return ticket.number <= pending(ticket.queue).completed; }
  const RegisterSet& in_flight() const { return in_flight_; }

  /// It is a breach if the instruction touches a register whose load is in flight.
  void check(const Instruction& instruction, const Program& program) const;

 private:
  struct Operation {
    const Instruction* instruction;
    RegisterRange destination;
  };

  struct Pending {
    static constexpr u32 kCapacity = 256;  // Hardware stalls long before it has so many outstanding.
    u32 issued = 0;
    u32 completed = 0;
    u32 last_unordered = 0;
    std::array<Operation, kCapacity> operations;

    bool is_ordered() const { return last_unordered <= completed; }
  };

  Pending& pending(Queue queue) { return queues_[static_cast<size_t>(queue)]; }
  const Pending& pending(Queue queue) const { return queues_[static_cast<size_t>(queue)]; }
  void drain(Queue queue, u32 outstanding);
  bool may_overwrite(const Instruction& instruction, Ticket earlier) const;
  void report(int id, const char* verb, const Program& program) const;

  RegisterSet in_flight_;
  bool lds_shares_counter_ = true;  // With scalar loads.
  bool vector_loads_land_in_order_ = true;
  std::array<Ticket, reg::kCount> last_load_;
  std::array<Pending, 3> queues_;
};

}  // namespace gemmsmith::emu
