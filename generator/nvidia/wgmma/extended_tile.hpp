#pragma once

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/main_loop.hpp"
#include "generator/nvidia/wgmma/subtile_store.hpp"

namespace gemmsmith::ptx {

/// An extended kernel's straight code for all that follows the linear terms, where hopper::ExtendedTile allows it.
///
/// If D's rows are halved, each subtile's results end in the first half of its accumulators: two for each fragment of
/// eight rows. Those of an 8-bit D are already packed, as the first of each two.
void finish_extended_tile(const WgmmaBlock& block, const WgmmaMainLoop& main_loop, const SubtileStore& store,
                          const FusedEpilogue& epilogue);

/// Whether that code can pack an 8-bit D.
bool packs_bytes(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
