#pragma once

#include "runtime/emulator/code_object.hpp"

namespace gemmsmith::emu {

struct KernelNote {
  std::string name;
  std::string descriptor_symbol;
  Metadata metadata;
};

/// Reads the MessagePack body of an AMDGPU metadata note.
std::vector<KernelNote> read_metadata(std::span<const std::byte> note);

}  // namespace gemmsmith::emu
