#pragma once

#include <filesystem>

#include "emulator/launch.hpp"

namespace gemmsmith::emu {

/// Runs a launch, and saves it for replay elsewhere in the next free numbered folder of `directory`: code.hsaco,
/// kernarg.bin, launch.json, and the contents before and after of each allocation that an argument points into.
/// With GEMMSMITH_EMU_DRY_RUN=1 it only saves it, and large allocations as zeros.
void run_and_record(const Program& program, const Launch& launch, const DeviceMemory& memory,
                    const std::filesystem::path& directory);

}  // namespace gemmsmith::emu
