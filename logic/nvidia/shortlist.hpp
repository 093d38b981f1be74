#pragma once

#include "logic/gemm/launch_plan.hpp"

namespace gemmsmith::hopper {

/// LaunchPlanner::shortlist for Hopper, whose libraries have hundreds of kernels for one type. It keeps those with the
/// best rough estimates, which take a fiftieth of the cost model's time.
std::span<const Kernel* const> make_shortlist(std::span<const Kernel* const> kernels, const Problem& problem,
                                              const Hardware& hardware, Shortlist& room);

}  // namespace gemmsmith::hopper
