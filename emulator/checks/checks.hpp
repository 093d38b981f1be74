#pragma once

// The rules that can be checked from the code alone. They cover every path, whether or not a test takes it.

#include <vector>

#include "emulator/program.hpp"

namespace gemmsmith::emu {

using Defects = std::vector<Defect>;

/// The descriptor and the metadata, against each other and against the limits of the hardware.
void check_declarations(const Program& program, Defects& defects);

/// Operands that the assembler accepts and the hardware does not.
void check_operands(const Program& program, Defects& defects);

/// With xnack on, a run of memory instructions may be replayed, so none may overwrite an input of the run.
void check_replay_clauses(const Program& program, Defects& defects);

/// The distance that CDNA needs between dependent instructions.
void check_cdna_wait_states(const Program& program, Defects& defects);

/// The dependencies that RDNA leaves to software.
void check_rdna_dependencies(const Program& program, Defects& defects);

}  // namespace gemmsmith::emu
