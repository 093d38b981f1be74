#pragma once

#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"

namespace gemmsmith::hopper {

/// Sets `first_a` and `first_b` from the rest of the arguments, whose operands must be known.
void plan_first_lines(WgmmaArguments& arguments, const Geometry& geometry, const Schedule& schedule);

}  // namespace gemmsmith::hopper
