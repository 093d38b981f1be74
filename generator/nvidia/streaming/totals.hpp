#pragma once

#include "generator/nvidia/streaming/lane.hpp"
#include "generator/nvidia/tile_scheduler.hpp"
#include "logic/nvidia/streaming.hpp"

namespace gemmsmith::ptx::streaming {

/// Adds up the accumulators of a block's warps in their order, and writes the tile. They meet in the warps' rings, of
/// which `ring` is this warp's.
void write_totals(const hopper::StreamingGeometry& geometry, Features features, const BlockWork& work, const Lane& lane,
                  const Value& ring, std::span<const Value> accumulators);

}  // namespace gemmsmith::ptx::streaming
