#pragma once

#include <memory>
#include <span>
#include <vector>

#include "emulator/timing/subject.hpp"

namespace gemmsmith::bench {

struct Observation {
  std::unique_ptr<emu::timing::Subject> subject;
  double seconds = 0;  ///< On hardware.
};

struct FreeConstant {
  std::string_view name;
  double emu::timing::Calibration::* member;
  double most = 1e9;
};

/// Least squares of the logarithms of the times, in which outliers count less. A weak pull towards the starting values
/// holds the constants that the observations do not tell apart.
emu::timing::Calibration fit(std::span<const Observation> observations, std::span<const FreeConstant> constants,
                             emu::timing::Calibration start);

}  // namespace gemmsmith::bench
