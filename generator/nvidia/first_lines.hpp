#pragma once

#include <cstddef>

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx {

/// Asks L2 for the line with this index, if the hopper::FirstLines at this offset of the argument block has so many.
/// That is safe while the launch before still runs, as L2 is coherent.
void prefetch_first_line(const Value& index, std::size_t offset);

}  // namespace gemmsmith::ptx
