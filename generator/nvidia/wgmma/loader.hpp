#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// The warps that take turns at the K steps: several where the tensor cores would outrun one.
int loader_warps(const hopper::Geometry& geometry);

/// The work of one thread of each of those: they keep the ring of stages full, through all of the block's tiles.
void emit_loader(const WgmmaBlock& block, const Value& turn);

/// Another thread's: it asks L2 for the first steps. L2 is coherent, so it need not wait for the launch before.
void emit_prefetcher(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
