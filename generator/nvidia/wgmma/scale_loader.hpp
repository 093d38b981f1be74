#pragma once

#include "generator/nvidia/wgmma/block.hpp"

// Block scales may lie at any strides, which TMA cannot follow. So two warps of the loader bring them, and arrive at
// each stage's barrier beside TMA. They write one scale for each line of the tile, whatever the size of the blocks.

namespace gemmsmith::ptx {

/// They take turns at the K steps.
inline constexpr int kScaleWarps = 2;

/// The arrivals that fill a stage.
int loader_arrivals(const hopper::Geometry& geometry);

/// Bytes from the first scale of a tile's rows to that of this one. A thread's two rows are neighbours there.
Value place_of_row_scale(const Value& row);

/// Those warps have few loads in flight. So each consumer thread asks L2 for some of the first tile's scales.
void prefetch_first_scales(const WgmmaBlock& block, const WorkItem& item);

/// The work of one of those warps, all of whose lanes come here.
void load_block_scales(const WgmmaBlock& block, const Value& turn);

}  // namespace gemmsmith::ptx
