#pragma once

#include "emulator/timing/chip_design.hpp"
#include "emulator/timing/interface.hpp"
#include "emulator/timing/profile.hpp"

namespace gemmsmith::emu::timing {

/// The time of a launch: each phase on its fullest unit, with that unit's share of the caches and of memory, at the
/// clock that the chip's power allows. With `explains`, the report also has the main loop and its stalls.
LaunchReport model_launch(const Program& program, const Profile& profile, const Calibration& calibration,
                          bool explains = true);

}  // namespace gemmsmith::emu::timing
