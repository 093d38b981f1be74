#pragma once

// With GEMMSMITH_EMU_OVERLAP=1, launches on streams that the program created are held back until some call needs their
// results. Those of different streams then take turns, a workgroup each, as they may on hardware.

#include <memory>
#include <vector>

#include "emulator/hip/runtime.hpp"
#include "emulator/launch.hpp"

namespace gemmsmith::emu::hip {

/// A launch with all that it needs to run later.
struct OwnedLaunch {
  std::shared_ptr<const Program> program;
  Extent grid, block;
  uint32_t dynamic_lds_bytes = 0;
  std::vector<std::byte> arguments;

  Launch launch() const { return {grid, block, dynamic_lds_bytes, arguments}; }
};

/// False if the launch must run at once.
bool hold_back(hipStream_t stream, const OwnedLaunch& launch);

/// Throws the first Fault, and then drops whatever was left to run.
void finish_held_launches();

}  // namespace gemmsmith::emu::hip
