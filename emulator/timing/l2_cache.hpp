#pragma once

#include <map>
#include <span>

#include "emulator/timing/trace.hpp"

namespace gemmsmith::emu::timing {

/// The operands' memory, as the first address of each and its size.
using Operands = std::map<uint64_t, uint64_t>;

/// What becomes of the requests to a die's L2 cache, as shares of them.
struct L2Traffic {
  double missed = 0;
  double followed = 0;  ///< They hit a line that is still on its way.
  std::map<uint64_t, double> missed_by_operand;
};

/// Replays the requests of workgroups that run together on a die, after those of the ones that ran there before.
L2Traffic replay_l2(const Processor& processor, const Operands& operands, std::vector<LineRequest> earlier,
                    std::vector<LineRequest> requests);

}  // namespace gemmsmith::emu::timing
