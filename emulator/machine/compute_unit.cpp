#include "emulator/machine/compute_unit.hpp"

#include "emulator/fault.hpp"

namespace gemmsmith::emu {

void ComputeUnit::attach(const Dispatch& dispatch, const DeviceMemory& memory, const RunOptions& options) {
  state_.attach(dispatch, memory);
  state_.observer = options.observer;
  instruction_limit_ = options.instruction_limit;
}

u64 ComputeUnit::run_workgroup(u64 index) {
  const Dispatch& dispatch = *state_.dispatch;
  const int count = dispatch.program().kernel().descriptor.waves_for(dispatch.launch().workgroup_size());
  while (std::ssize(waves_) < count) waves_.push_back(std::make_unique<Wave>(state_));
  state_.index = index;
  state_.instructions_left = instruction_limit_;
  state_.lds.start_workgroup(dispatch.lds_bytes(), dispatch.program().enforcement());

  int wave = 0;
  try {
    for (wave = 0; wave < count; ++wave) waves_[wave]->start(wave);
    for (int running = count; running > 0;) {
      state_.lds.start_phase();
      for (wave = 0; wave < count; ++wave) {
        if (waves_[wave]->has_ended()) continue;
        waves_[wave]->take_turn();
        running -= waves_[wave]->has_ended() ? 1 : 0;
      }
    }
  } catch (const Fault& fault) {
    throw Fault(fault.kind(),
                fmt::format("{}, workgroup {}, wave {}: {}", dispatch.program().locate(waves_[wave]->current()), index,
                            wave, fault.what()));
  }
  return instruction_limit_ - state_.instructions_left;
}

}  // namespace gemmsmith::emu
