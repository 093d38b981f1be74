#pragma once

#include <memory>
#include <vector>

#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {

/// Runs workgroups, one at a time. It is large, and meant to be kept between launches.
class ComputeUnit {
 public:
  void attach(const Dispatch& dispatch, const DeviceMemory& memory, const RunOptions& options);
  void detach() { state_.memory.detach(); }

  /// Returns how many instructions that took. A Fault names the kernel, instruction, workgroup and wave.
  u64 run_workgroup(u64 index);

 private:
  WorkgroupState state_;
  u64 instruction_limit_ = 0;
  std::vector<std::unique_ptr<Wave>> waves_;
};

}  // namespace gemmsmith::emu
