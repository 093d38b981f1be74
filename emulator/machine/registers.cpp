#include "emulator/machine/registers.hpp"

namespace gemmsmith::emu {

std::string register_name(int id, int accum_offset) {
  switch (id) {
    case reg::kVcc: return "vcc_lo";
    case reg::kVcc + 1: return "vcc_hi";
    case reg::kM0: return "m0";
    case reg::kExec: return "exec_lo";
    case reg::kExec + 1: return "exec_hi";
    case reg::kScc: return "scc";
    default: break;
  }
  const auto numbered = [id](std::string prefix, int first) { return prefix.append(std::to_string(id - first)); };
  if (id >= reg::kVgpr0 + accum_offset) return numbered("a", reg::kVgpr0 + accum_offset);
  if (id >= reg::kVgpr0) return numbered("v", reg::kVgpr0);
  return id >= reg::kTtmp0 ? numbered("ttmp", reg::kTtmp0) : numbered("s", 0);
}

}  // namespace gemmsmith::emu
