#pragma once

#include "logic/operation/folding.hpp"

namespace gemmsmith {

/// Whether the operation has groups, a gated activation or a bias gradient. Each of these gives rows and columns
/// different meanings, so its loops cannot be rearranged, and its operands are used where they lie.
bool must_be_direct(const Operation& operation);

/// Such a checked operation as the GEMM that it describes. Throws, naming the shape or layout that is needed, if one of
/// its tensors does not suit.
Folding direct_gemm(const Operation& operation);

}  // namespace gemmsmith
