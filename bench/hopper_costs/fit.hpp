#pragma once

#include "bench/hopper_costs/timings.hpp"

namespace gemmsmith::bench {

/// The constants near `start` that best explain the timings. They stay positive.
hopper::WgmmaCosts fit_costs(const std::vector<Survey>& surveys, const hopper::WgmmaCosts& start);

}  // namespace gemmsmith::bench
