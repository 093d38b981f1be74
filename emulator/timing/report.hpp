#pragma once

#include "emulator/launch.hpp"
#include "emulator/timing/interface.hpp"
#include "emulator/timing/simulation.hpp"

namespace gemmsmith::emu::timing {

/// Runs the launch's first workgroup, with every check, and models a unit on which as many like it are resident as
/// fit, or `most_resident` if that is fewer and not 0.
Report model(const Program& program, const Launch& launch, const DeviceMemory& memory, int most_resident);

/// The timeline must have its intervals.
Report summarize(const Program& program, const Trace& trace, const Timeline& timeline, int resident);

/// Cut short if it does not fit.
Text to_text(std::string_view text);

}  // namespace gemmsmith::emu::timing
