#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "emulator/processor.hpp"

namespace gemmsmith::emu::hip {

/// A bare code object, or the processor's entry in one of Clang's offload bundles, which may be compressed.
std::vector<std::byte> code_object_in(std::span<const std::byte> file, const Processor& processor);
/// The same for an image in memory, whose size HIP is not told.
std::vector<std::byte> code_object_in(const void* image, const Processor& processor);

}  // namespace gemmsmith::emu::hip
