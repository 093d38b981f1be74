#pragma once

#include "emulator/timing/trace.hpp"

namespace gemmsmith::emu::timing {

/// A trace without the middle of its long loops, whose time follows from that of the iterations marked steady.
struct ShortTrace {
  Trace waves;
  /// For each wave: the events left out, over those marked steady.
  std::vector<double> left_out;
};

ShortTrace shorten(const Trace& trace);

}  // namespace gemmsmith::emu::timing
