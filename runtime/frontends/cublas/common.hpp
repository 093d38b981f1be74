#pragma once

#include <optional>

#include "runtime/frontends/gemm.hpp"
#include "runtime/frontends/statistics.hpp"

// What the front ends of cuBLAS and cuBLASLt share.

namespace gemmsmith::cublas {

enum class Status : int { success = 0, not_initialized = 1, execution_failed = 13 };

/// Empty if the call is one for NVIDIA's library.
std::optional<Status> status_of(blas::Verdict verdict);

/// Narrows what a call allows by the settings that NVIDIA's libraries obey beside their arguments.
blas::Gemm within_limits(blas::Gemm gemm);

}  // namespace gemmsmith::cublas
