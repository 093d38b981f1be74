#pragma once

#include "bench/hopper_costs/timings.hpp"

namespace gemmsmith::bench {

/// Teaches a network the errors that the formula makes with these constants. The same timings give the same weights.
hopper::Correction train_correction(const std::vector<Survey>& surveys, const hopper::WgmmaCosts& costs);

/// The contents of correction_weights.def.
std::string to_source(const hopper::Correction& correction);

}  // namespace gemmsmith::bench
