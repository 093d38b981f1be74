#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// A consumer warpgroup's work: it multiplies and stores its rows of each of the block's tiles.
void emit_consumer(const WgmmaBlock& block);

/// The types of D that one entry point serves for these inputs.
std::vector<DataType> output_types(DataType input);

}  // namespace gemmsmith::ptx
