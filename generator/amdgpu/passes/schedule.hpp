#pragma once

#include <limits>
#include <vector>

#include "generator/amdgpu/isa/ir.hpp"

namespace gemmsmith::amdgpu {

/// Code to fit between the multiplications, in one piece. Times count multiplications.
struct Task {
  Code code;
  /// It runs no sooner, and tasks keep the order of their times.
  double time = 0;
  /// The multiplication that needs its result.
  int deadline = std::numeric_limits<int>::max();
};

/// A wave issues one instruction in this many cycles.
inline constexpr int kIssueCycles = 4;

/// Where the multiplications leave room.
struct Gaps {
  int period = 1;  // multiplications from one gap to the next
  int cycles = 0;  // of issue that a gap hides
};

/// Cuts code into tasks that are spread evenly over a span of time, keeping masked regions whole.
void spread(Code code, double from, double to, std::vector<Task>& tasks);

/// Where the first piece ends, if all of them share a span of time by what they have to issue.
double end_of_first(std::span<const Code> pieces, double from, double to);

/// Keeps the multiplications' order and fills their gaps, overfilling one only for a deadline, or with a task that
/// fits in none. There is no gap before the first, where a loop's branch has just left the matrix unit idle.
/// Other instructions among the multiplications stay right behind the one that they follow.
Code interleave(Code multiplications, std::vector<Task> tasks, Gaps gaps);

}  // namespace gemmsmith::amdgpu
