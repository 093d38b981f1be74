#pragma once

#include "emulator/observer.hpp"
#include "emulator/timing/unit_design.hpp"

namespace gemmsmith::emu::timing {

struct BankCycles {
  int total = 0;
  int conflicts = 0;  ///< The part of the total that other addresses would have saved.
};

/// The LDS serves a fixed group of lanes at a time, and each bank one word a cycle to any number of them.
BankCycles bank_cycles(const LdsDesign& design, const LdsAccess& access);

}  // namespace gemmsmith::emu::timing
