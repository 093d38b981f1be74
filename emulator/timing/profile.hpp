#pragma once

#include <optional>

#include "emulator/launch.hpp"
#include "emulator/timing/l2_cache.hpp"
#include "emulator/timing/shortening.hpp"

namespace gemmsmith::emu::timing {

/// Rounds of a launch that are alike. A round is the workgroups that the chip holds at once.
struct Phase {
  ShortTrace trace;       ///< Of its heaviest workgroup, which stands for all on the fullest unit.
  int resident = 1;       ///< On that unit.
  double workgroups = 0;  ///< In each round.
  double rounds = 1;
  /// The average workgroup's instructions and loads, over those of the traced one.
  double relative_length = 1;
  double relative_loads = 1;
  // Of the average workgroup.
  double loaded_bytes = 0;
  double stored_bytes = 0;
  L2Traffic l2;
};

/// What a launch does, as far as that does not depend on how fast anything is.
struct Profile {
  std::vector<Phase> phases;  ///< The last round is a phase of its own.
  std::optional<Phase> idle;  ///< Workgroups at the end of the grid that find nothing to do.
  double missed_bytes = 0;    ///< That the L2 caches fetch.
  double stored_bytes = 0;
  // The parts of those two that reach memory.
  double memory_read_bytes = 0;
  double memory_written_bytes = 0;
};

void borrow(Allocations allocations, DeviceMemory& memory);

/// Sketches a sample of the workgroups. The caches start cold. The program must ignore the rules.
Profile profile_launch(const Program& program, const Launch& launch, Allocations allocations);

}  // namespace gemmsmith::emu::timing
