#pragma once

#include <span>
#include <string>

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/tile_scheduler.hpp"
#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::simt {

/// Sends the accumulators in shared memory to D through the epilogue, or to the workspace when K is split. A loop over
/// shared memory keeps the code short, and its stores are coalesced whatever the alignment.
void write_tile(Writer& w, const Design& design, const BlockWork& work);

/// The kernel that adds a split's partial sums in order, and applies the epilogue.
std::string reduction_name(DataType accumulator, Features of_kernel);
std::string reduction_text(const std::string& entry_point, DataType compute, Features features);

}  // namespace gemmsmith::ptx::simt
