#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// The work of the loader's warpgroup where A and B may have any alignment, which TMA cannot load.
///
/// A stage is rows of 128 bytes, each a piece of one stored column. The loader copies the nine aligned chunks that
/// cover a row by cp.async: eight to the row's place, and the last to its overhang. When they have arrived, one thread
/// moves the row's bytes down to where wgmma expects them:
///
///     memory    |..xx|xxxx|xxxx| ... |xxxx|xx..|        x: the row's bytes
///     copied    |..xx|xxxx|xxxx| ... |xxxx| |xx..|      in the stage, and in the overhang
///     realigned |xxxx|xxxx|xxxx| ... |xxxx|
///
/// The first chunk of a column is read whole, with up to 14 bytes that precede the column and are dropped.
void emit_realigning_loader(const WgmmaBlock& block);

}  // namespace gemmsmith::ptx
