#pragma once

// What global memory and LDS instructions have in common: their widths, and moving data to and from registers.

#include "emulator/isa/decoder.hpp"
#include "emulator/machine/payload.hpp"

namespace gemmsmith::emu {

/// Reads the end of a mnemonic, such as "dwordx2", "b128", "ubyte_d16_hi" or "d16_i8".
Transfer parse_width(std::string_view name, Transfer::Direction direction, const Decoding& decoding);

/// Copies a store's data into the payload, from its row `first_row` on.
void collect(Wave& wave, const Operand& data, Part part, Payload& payload, int first_row = 0);

/// Writes loaded data to the active lanes of the instruction's destination.
void deliver(Wave& wave, const Instruction& instruction, Payload& payload);

}  // namespace gemmsmith::emu
