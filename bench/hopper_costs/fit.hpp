#pragma once

#include "bench/hopper_costs/timings.hpp"

namespace gemmsmith::bench {

using Constants = std::vector<double>;
/// The seconds of a survey's timings.
using Model = std::function<std::vector<double>(const Survey&, const Constants&)>;

/// The constants near `start` that best explain the timings. They stay positive.
Constants fit_constants(const std::vector<Survey>& surveys, const Model& model, const Constants& start);

}  // namespace gemmsmith::bench
