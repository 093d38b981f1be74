#pragma once

// CDNA's VGPR indexing, which adds M0 to the register numbers of vector instructions.

#include "emulator/isa/decoder.hpp"

namespace gemmsmith::emu {

/// s_set_gpr_idx_on and s_set_gpr_idx_off.
bool decode_register_indexing(Decoding& decoding);

/// Makes the vector instructions between the two obey the index. The code between them must be straight.
void apply_register_indexing(std::span<Instruction> instructions);

}  // namespace gemmsmith::emu
