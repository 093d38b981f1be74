#pragma once

#include "logic/library/selection.hpp"
#include "runtime/frontends/gemm.hpp"

namespace gemmsmith::blas {

/// The cases where the vendor's library was measured to be faster than our choice. There are none if
/// GEMMSMITH_SERVE_ALL is 1.
std::optional<Reason> why_the_vendor_is_faster(const Problem& problem, const Choice& choice);

}  // namespace gemmsmith::blas
