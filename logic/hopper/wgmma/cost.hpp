#pragma once

#include "logic/hardware.hpp"
#include "logic/kernel.hpp"

namespace gemmsmith::hopper {

/// The time of all the launches of one execution, among others of its kind, with its operands in memory.
double wgmma_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::hopper
