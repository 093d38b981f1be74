#pragma once

#include <vector>

#include "emulator/timing/data_paths.hpp"
#include "emulator/timing/instruction_cost.hpp"
#include "emulator/timing/shortening.hpp"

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
  double left_out_cycles = 0;   ///< What the iterations that the trace lacks would add.
  Cycle write_back_cycles = 0;  ///< From the end until the last store has left the L2 cache.
  Cycle first_multiplication = 0;
  Cycle last_multiplication = 0;
  /// That the average wave waits for memory before its first multiplication, and for its stores at its end.
  double idle_end_cycles = 0;
  /// Of all SIMDs, with the iterations left out; and the same weighted by each instruction's rate.
  double multiplying_cycles = 0;
  double multiplier_energy = 0;
  int simds_with_waves = 0;
  /// If asked for, each SIMD's time up to its last multiplication, without gaps or overlaps.
  std::vector<Interval> intervals;
  /// For each resident wave.
  std::vector<std::vector<TakenBranch>> backward_branches;
};

/// Replays the trace for `resident` workgroups that start together on one unit.
Timeline simulate(const Program& program, std::span<const InstructionCost> costs, const ShortTrace& trace, int resident,
                  const MemoryPaths& memory, bool keeps_intervals);

}  // namespace gemmsmith::emu::timing
