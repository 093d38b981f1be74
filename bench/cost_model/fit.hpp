#pragma once

#include <span>
#include <string>
#include <vector>

#include "logic/amdgpu/cost.hpp"

namespace gemmsmith::bench {

struct Timing {
  Solution solution;
  double seconds = 0;
};

/// The solutions of one problem that the timing model has timed.
struct TimedProblem {
  Problem problem;
  std::vector<Timing> timings;
};

/// It starts from round guesses, so that the shipped constants play no part.
amdgpu::CostConstants fit_constants(std::span<const TimedProblem> problems, const Hardware& hardware);

/// As logic/amdgpu/cost_constants.cpp has them.
std::string to_source(const amdgpu::CostConstants& constants);

}  // namespace gemmsmith::bench
