#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// The work of a grouped kernel's loader: its first warp finds the tiles, and the others keep the ring full by TMA.
void emit_grouped_loader(const WgmmaBlock& block);

/// The last two coordinates, in a hopper::clipping_map, of the box that has the columns from `first` to at most `end`.
std::array<Value, 2> clipped_box(const Value& first, const Value& end, int box_columns);

}  // namespace gemmsmith::ptx
