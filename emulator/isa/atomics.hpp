#pragma once

// What the atomic instructions of the vector and the scalar memory unit do to a word.

#include "emulator/isa/decoder.hpp"

namespace gemmsmith::emu {

/// Reads the end of a mnemonic, such as "add_u32" or "cmpswap_x2".
Transfer parse_atomic(std::string_view name);

/// Updates the word at `place`, which must be aligned, and returns what it held.
u64 apply_atomic(const Transfer& transfer, std::byte* place, u64 data, u64 compare);

}  // namespace gemmsmith::emu
