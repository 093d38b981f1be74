#pragma once

#include <vector>

#include "emulator/program.hpp"

namespace gemmsmith::emu::timing {

/// What an instruction costs whatever its operands hold, in cycles from its issue.
struct InstructionCost {
  int wave = 0;    ///< Until its wave may issue again.
  int port = 0;    ///< Until its unit takes another instruction from any wave.
  int vector = 0;  ///< For a matrix instruction: until the vector unit is free.
  int result = 0;  ///< Until its result can be read, if no counter tracks that.
  int stall = 0;   ///< For which its unit stays held after `port`, since register banks conflict.
  bool multiplies = false;
  bool holds_matrix_unit = false;  ///< Of a vector instruction.
  float rate = 1;                  ///< Of a multiplication: how much of the multipliers it uses while it holds them.
};

bool uses_matrix_unit(const Program& program);

/// One for each of the program's instructions.
std::vector<InstructionCost> instruction_costs(const Program& program, double bank_stall_cycles);

}  // namespace gemmsmith::emu::timing
