#pragma once

#include "generator/ptx/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// One thread's work: it keeps the ring of stages full, through all of the block's tiles.
void emit_loader(const WgmmaBlock& block);

/// Another thread's: it asks L2 for the first steps. L2 is coherent, so it need not wait for the launch before.
void emit_prefetcher(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
