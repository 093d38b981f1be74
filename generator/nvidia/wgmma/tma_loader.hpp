#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// The work of the loader's warpgroup: it keeps the ring of stages full by TMA, through all of the block's tiles.
void emit_tma_loader(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
