#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// A consumer warpgroup's work: it multiplies and stores its rows of each of the block's tiles.
void emit_consumer(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
