#pragma once

#include <cmath>

namespace gemmsmith {

/// The time of activities that overlap: a maximum with soft corners, as they overlap poorly where they are about equal.
double bottleneck(auto... times) {
  const auto fourth_power = [](double time) { return time * time * (time * time); };
  return std::sqrt(std::sqrt((fourth_power(times) + ...)));
}

}  // namespace gemmsmith
