#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "emulator/device_memory.hpp"
#include "emulator/observer.hpp"
#include "emulator/program.hpp"

namespace gemmsmith::emu {

struct Launch {
  Extent grid{1, 1, 1};  ///< In workgroups.
  Extent block{1, 1, 1};
  uint32_t dynamic_lds_bytes = 0;
  std::span<const std::byte> arguments;  ///< Laid out as the metadata says.

  uint32_t workgroup_size() const { return block[0] * block[1] * block[2]; }
  uint64_t workgroup_count() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
};

struct RunOptions {
  Observer* observer = nullptr;  ///< With one, the launch runs on the calling thread alone.
  uint64_t first_workgroup = 0;
  uint64_t max_workgroups = std::numeric_limits<uint64_t>::max();
  uint64_t instruction_limit = uint64_t{1} << 28;  ///< A workgroup that executes more is taken to hang.
};

/// Throws a Fault if HIP or the hardware would refuse the launch, or if the program has a defect.
void validate(const Program& program, const Launch& launch);

/// Validates and runs a launch, on all cores if it is long. Throws the Fault of the first workgroup that has one.
/// Workgroups that can pass data to each other run in another order at each launch, and their handovers are checked.
void run(const Program& program, const Launch& launch, const DeviceMemory& memory, const RunOptions& options = {});

/// A valid launch that runs on the calling thread, one workgroup at a time, so that others can run in between. Its
/// order varies and its handovers are checked, as in `run`.
class SteppedLaunch {
 public:
  SteppedLaunch(const Program& program, const Launch& launch, const DeviceMemory& memory,
                const RunOptions& options = {});
  ~SteppedLaunch();

  /// Runs the next workgroup, and returns whether any is left.
  bool step();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gemmsmith::emu
