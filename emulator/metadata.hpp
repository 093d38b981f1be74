#pragma once

#include "emulator/code_object.hpp"

namespace gemmsmith::emu {

struct KernelNote {
  std::string name;
  std::string descriptor_symbol;
  Metadata metadata;
};

/// Reads the MessagePack body of an AMDGPU metadata note, whose own version must be the code object's.
std::vector<KernelNote> read_metadata(std::span<const std::byte> note, int code_object_version);

}  // namespace gemmsmith::emu
