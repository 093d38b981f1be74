#include "emulator/machine/wait_counters.hpp"

namespace gemmsmith::emu {

void WaitCounters::reset(Family family) {
  lds_shares_counter_ = vector_loads_land_in_order_ = family != Family::rdna4;
  in_flight_.fill(false);
  for (Pending& queue : queues_) queue.issued = queue.completed = queue.last_unordered = 0;
}

Ticket WaitCounters::issue(Queue queue, const Instruction& instruction, RegisterRange destination, bool ordered) {
  Pending& line = pending(queue);
  if (line.issued - line.completed == Pending::kCapacity) drain(queue, Pending::kCapacity - 1);
  const Ticket ticket{queue, ++line.issued};
  line.operations[ticket.number % Pending::kCapacity] = {&instruction, destination};
  if (!ordered) line.last_unordered = ticket.number;
  in_flight_.add(destination);
  for (int id = destination.first; id < destination.end(); ++id) last_load_[id] = ticket;
  return ticket;
}

void WaitCounters::drain(Queue queue, u32 outstanding) {
  Pending& line = pending(queue);
  while (line.issued - line.completed > outstanding) {
    const RegisterRange destination = line.operations[++line.completed % Pending::kCapacity].destination;
    for (int id = destination.first; id < destination.end(); ++id) {
      if (last_load_[id].number == line.completed) in_flight_.assign(id, false);
    }
  }
}

void WaitCounters::wait(const Wait& wait) {
  const bool lds_is_ordered =
      pending(Queue::lds).is_ordered() && (!lds_shares_counter_ || pending(Queue::scalar).is_ordered());
  if (wait.loads == 0 || (wait.loads > 0 && pending(Queue::vector).is_ordered())) drain(Queue::vector, wait.loads);
  if (wait.lds == 0 || (wait.lds > 0 && lds_is_ordered)) drain(Queue::lds, wait.lds);
  if (wait.scalar == 0) drain(Queue::scalar, 0);
}

// A load lands after the earlier loads of its own queue, so it needs no wait to overwrite their registers. gfx12 makes
// no such promise for vector loads.
bool WaitCounters::may_overwrite(const Instruction& instruction, Ticket earlier) const {
  if (!pending(earlier.queue).is_ordered()) return false;
  if (instruction.unit == Unit::lds) return earlier.queue == Queue::lds;
  return instruction.unit == Unit::vector_memory && earlier.queue == Queue::vector && vector_loads_land_in_order_;
}

void WaitCounters::check(const Instruction& instruction, const Program& program) const {
  if (!program.enforcement().wants_to_hear(Rule::wait)) return;
  for (const RegisterRange range : instruction.reads) {
    if (!in_flight_.has_any(range)) continue;
    for (int id = range.first; id < range.end(); ++id) {
      if (in_flight_.has(id)) report(id, "read", program);
    }
  }
  for (const RegisterRange range : instruction.writes) {
    if (!in_flight_.has_any(range)) continue;
    for (int id = range.first; id < range.end(); ++id) {
      if (in_flight_.has(id) && !may_overwrite(instruction, last_load_[id])) report(id, "overwritten", program);
    }
  }
}

void WaitCounters::report(int id, const char* verb, const Program& program) const {
  const Ticket ticket = last_load_[id];
  const Pending& line = pending(ticket.queue);
  const Instruction& load = *line.operations[ticket.number % Pending::kCapacity].instruction;
  program.enforcement().breach(Rule::wait,
                               "missing wait: {} is {} while `{}` at {:#x} is in flight, with {} newer in its queue",
                               register_name(id, program.kernel().descriptor.accum_offset), verb, load.text,
                               load.address, line.issued - ticket.number);
}

}  // namespace gemmsmith::emu
