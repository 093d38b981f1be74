#include "emulator/machine/wave.hpp"

#include "emulator/fault.hpp"

namespace gemmsmith::emu {

void WorkgroupState::attach(const Dispatch& launched, const DeviceMemory& device_memory) {
  dispatch = &launched;
  const Descriptor& descriptor = launched.program().kernel().descriptor;
  const int work_items = descriptor.waves_for(launched.launch().workgroup_size()) * descriptor.wave_size;
  scratch.resize(size_t{descriptor.scratch_bytes} * static_cast<size_t>(work_items));
  const auto [arguments, packet, image] = launched.constants();
  const std::array regions{arguments, packet, image,
                           MemoryView::Region{reinterpret_cast<u64>(scratch.data()), scratch.size(), true}};
  memory.attach(device_memory, regions, launched.program().enforcement());
}

[[gnu::always_inline]] inline void Wave::step(const Instruction& instruction) {
  const auto suspects = [&](size_t index) {
    const Instruction::Touch& touch = instruction.touches[index];
    return (counters_.in_flight().word(touch.word) | poison_.tainted().word(touch.word)) & touch.mask;
  };
  // Few instructions have more than three, and unused ones are empty. A loop over them all would often be mispredicted.
  u64 suspect = suspects(0) | suspects(1) | suspects(2);
  for (size_t index = 3; index < instruction.touches.size(); ++index) suspect |= suspects(index);
  if (suspect == 0) {
    instruction.execute(*this, instruction);
  } else {
    step_with_checks(instruction);
  }
}

void Wave::take_turn() {
  group_.lds.start_turn();
  for (const LdsOperation& operation : lds_operations_) group_.lds.carry_over(operation, counters_);
  state_ = State::running;
  while (state_ == State::running) {
    current_ = next_++;
    if (group_.instructions_left-- == 0) fail("the kernel hangs: this workgroup has run past the instruction limit");
    if (group_.observer == nullptr) {
      step(*current_);
    } else {
      step_observed(*current_);
    }
  }
}

void Wave::step_observed(const Instruction& instruction) {
  const u64 active = exec();
  new_lds_accesses_ = 0;
  group_.global_access.bytes = 0;
  step(instruction);
  std::array<LdsAccess, 2> lds;
  for (size_t i = 0; i < new_lds_accesses_; ++i) {
    lds.at(i) = lds_operations_[lds_operations_.size() - new_lds_accesses_ + i].access;
  }
  group_.observer->executed({instruction, group_.index, index_, active, std::span(lds).first(new_lds_accesses_),
                             group_.global_access.bytes != 0 ? &group_.global_access : nullptr});
}

void Wave::step_with_checks(const Instruction& instruction) {
  counters_.check(instruction, program());
  const auto is_tainted = [&](RegisterRange range) { return poison_.tainted().has_any(range); };
  switch (instruction.unit) {
    case Unit::scalar:
    case Unit::vector:
    case Unit::matrix: {
      const bool keeps_old_lanes = instruction.unit == Unit::vector && exec() != all_lanes_;
      if (std::ranges::any_of(instruction.reads, is_tainted) ||
          (keeps_old_lanes && std::ranges::any_of(instruction.writes, is_tainted))) {
        return compute_with_twin(instruction);
      }
      for (const RegisterRange range : instruction.writes) poison_.define(range);
      break;
    }
    default:
      // Memory instructions follow undefined vector data themselves, lane by lane.
      for (const RegisterRange range : instruction.reads) {
        if (!range.is_vector()) require_defined(range, 0, instruction.unit == Unit::branch ? "a branch" : "an address");
        if (is_tainted(range)) poison_.prepare(range);
      }
  }
  instruction.execute(*this, instruction);
}

void Wave::compute_with_twin(const Instruction& instruction) {
  for (const RegisterRange range : instruction.reads) poison_.prepare(range);
  for (const RegisterRange range : instruction.writes) poison_.prepare(range);
  registers_ = &poison_.twin();
  instruction.execute(*this, instruction);
  registers_ = &real_;
  instruction.execute(*this, instruction);
  for (const RegisterRange range : instruction.writes) poison_.settle(range);
  require_defined({reg::kExec, static_cast<u16>(lanes_ / 32)}, 0, "the set of active lanes");
}

void Wave::require_defined(RegisterRange range, u64 lanes, const char* use) {
  if (!poison_.tainted().has_any(range) || !enforcement().wants_to_hear(Rule::undefined_value)) return;
  for (int id = range.first; id < range.end(); ++id) {
    if (!range.is_vector()) {
      if (poison_.tainted().has(id))
        enforcement().breach(Rule::undefined_value, "undefined value in {} decides {}: {}", name(id), use,
                             poison_.origin());
    } else if (const u64 undefined = poison_.undefined_lanes(id) & lanes; undefined != 0) {
      enforcement().breach(Rule::undefined_value, "undefined value in lane {} of {} decides {}: {}",
                           std::countr_zero(undefined), name(id), use, poison_.origin());
    }
  }
}

LdsOperation& Wave::begin_lds_access(const Instruction& instruction, Ticket ticket) {
  constexpr size_t kTidyEvery = 64;
  if (!has_signalled_ && lds_operations_.size() % kTidyEvery == kTidyEvery - 1) forget_complete_lds_accesses();
  ++new_lds_accesses_;
  return lds_operations_.emplace_back(instruction, ticket);
}

void Wave::forget_complete_lds_accesses() {
  std::erase_if(lds_operations_,
                [&](const LdsOperation& operation) { return counters_.is_complete(operation.ticket); });
}

// Other waves may pass the barrier as soon as this one has signalled, so only what is complete by now is safe from
// them.
void Wave::signal_barrier() {
  if (has_signalled_) fail("the wave signals the barrier twice without waiting at it");
  has_signalled_ = true;
  forget_complete_lds_accesses();
}

void Wave::wait_at_barrier() {
  if (!has_signalled_) fail("the wave waits at a barrier that it has not signalled");
  has_signalled_ = false;
  state_ = State::at_barrier;
}

}  // namespace gemmsmith::emu
