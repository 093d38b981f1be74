#pragma once

#include <vector>

#include "emulator/timing/data_paths.hpp"

namespace gemmsmith::emu::timing {

/// A stretch of one SIMD's time, or of one wave's.
struct Interval {
  Cycle begin = 0;
  Cycle end = 0;
  Activity activity = Activity::multiplying;
  const Instruction* instruction = nullptr;
};

struct TakenBranch {
  const Instruction* branch = nullptr;
  Cycle cycle = 0;
};

struct Timeline {
  Cycle cycles = 0;
  int simds_with_waves = 0;
  /// Each SIMD's time up to its last multiplication, without gaps or overlaps.
  std::vector<Interval> intervals;
  /// For each resident wave.
  std::vector<std::vector<TakenBranch>> backward_branches;
};

/// Replays the trace for `resident` workgroups that start together on one unit.
Timeline simulate(const Program& program, const Trace& trace, int resident);

}  // namespace gemmsmith::emu::timing
