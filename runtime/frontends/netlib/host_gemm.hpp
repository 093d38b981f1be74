#pragma once

#include <string_view>

#include "logic/types/data_type.hpp"

namespace gemmsmith::blas {

/// The arguments of a Fortran ?GEMM: column-major, in host memory, with transposes as the letters N, T and C.
struct HostGemm {
  DataType type;
  char trans_a, trans_b;
  int m, n, k;
  const void* alpha;
  const void* a;
  int lda;
  const void* b;
  int ldb;
  const void* beta;
  void* c;
  int ldc;
};

/// Computes a valid call on the device. False, with C untouched, if it is too small or there is no device to do it.
bool compute_on_device(const HostGemm& call, bool has_next_blas) noexcept;
/// The last resort, for a process with neither a device nor another BLAS.
void compute_with_loops(const HostGemm& call);

/// Notes a call with a bad argument in GEMMSMITH_LOG.
void log_refusal(std::string_view routine, int argument) noexcept;

}  // namespace gemmsmith::blas
