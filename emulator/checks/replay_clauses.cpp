#include <fmt/core.h>

#include "emulator/checks/checks.hpp"
#include "emulator/checks/flow.hpp"

namespace gemmsmith::emu {

void check_replay_clauses(const Program& program, Defects& defects) {
  if (!program.object().may_replay()) return;
  const std::span<const Instruction> instructions = program.instructions();
  for (size_t last = 0, first = 0; last < instructions.size(); ++last) {
    const Instruction& added = instructions[last];
    if (added.unit != instructions[first].unit) first = last;
    // On gfx10.1, LLVM breaks only runs of scalar loads.
    if (added.unit != Unit::scalar_memory && (added.unit != Unit::vector_memory || !is_cdna(program.family())))
      continue;
    const std::span<const Instruction> run = instructions.subspan(first, last + 1 - first);
    // An instruction may overwrite its own input if nothing has been loaded before it, or comes after it.
    const bool has_loaded = std::ranges::any_of(run.first(run.size() - 1),
                                                [](const Instruction& earlier) { return !earlier.writes.empty(); });
    for (const Instruction& member : run) {
      const RegisterRange loaded = member.result.registers;
      if (has_loaded && (reads(member, added.result.registers) || reads(added, loaded) || reads(member, loaded))) {
        defects.push_back(
            {added.address, fmt::format("xnack replay: this run of memory instructions overwrites its own input, "
                                        "with `{}` at {:#x}",
                                        member.text, member.address)});
        break;
      }
    }
  }
}

}  // namespace gemmsmith::emu
