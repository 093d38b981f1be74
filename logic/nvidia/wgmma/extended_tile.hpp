#pragma once

#include "logic/gemm/kernel.hpp"

namespace gemmsmith::hopper {

/// How the tiles of an extended wgmma kernel end. By default the extended terms run in the loop over subtiles, which
/// takes any problem, and moves aux and a gated D element by element.
struct ExtendedTile {
  /// Whether straight code applies every term to the whole tile at once, so that only D's stores are left.
  bool is_straight = false;
  /// Whether D then leaves as a 16-bit matrix of half the rows: it is gated, or has 8 bits.
  bool halves_rows = false;
  /// An aux then takes the place of C, which is not read. It leaves by TMA, or else this says that it comes through the
  /// ring.
  bool stages_aux = false;
};

/// What is known of a launch whose linear terms are applied to whole tiles.
struct TileConditions {
  bool reads_c;
  /// Whether the loader knows, without reading device memory, that tiles have K steps for aux to follow.
  bool knows_operands;
};

/// The default, for a kernel that is not extended.
ExtendedTile plan_extended_tile(const Kernel& kernel, const Problem& problem, const TileConditions& conditions);

}  // namespace gemmsmith::hopper
