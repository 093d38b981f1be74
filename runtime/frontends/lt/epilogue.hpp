#pragma once

#include "runtime/frontends/lt/matmul.hpp"

namespace gemmsmith::lt {

/// Gives a GEMM that has its matrices the descriptor's activation, aux, bias or bias gradient, and amax.
OrReason<void> add_epilogue(blas::Gemm& gemm, const Descriptor& descriptor, const Dialect& dialect);

}  // namespace gemmsmith::lt
