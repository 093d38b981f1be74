#pragma once

// What each family's cache bits and cache instructions mean, by its ISA guide and LLVM's memory model.

#include <optional>

#include "emulator/isa/decoder.hpp"

namespace gemmsmith::emu {

/// Takes a memory instruction's cache modifiers into the transfer. Returns whether an atomic gives back the old value.
bool take_cache_policy(Decoding& decoding, Transfer& transfer);

/// For a mnemonic such as "wbl2" or "gl1_inv", without its "buffer_" or "global_".
std::optional<Transfer> parse_cache_control(std::string_view name, Decoding& decoding);

}  // namespace gemmsmith::emu
