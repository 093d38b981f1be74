#include "runtime/frontends/cublas/common.hpp"

#include "runtime/library/installation.hpp"

namespace gemmsmith::cublas {

std::optional<Status> status_of(blas::Verdict verdict) {
  if (verdict == blas::Verdict::declined) return std::nullopt;
  return verdict == blas::Verdict::served ? Status::success : Status::execution_failed;
}

blas::Gemm within_limits(blas::Gemm gemm) {
  static const bool forbids_tf32 = environment_variable("NVIDIA_TF32_OVERRIDE") == "0";
  if (forbids_tf32) gemm.allows_xf32 = false;
  // Programs stop cuBLAS from splitting K by starving it, with CUBLAS_WORKSPACE_CONFIG=:16:8. We could split K within
  // a cluster, with no workspace at all.
  constexpr std::size_t kStarvedBytes = 16 * 8 * 1024;
  if (gemm.workspace && gemm.workspace->bytes <= kStarvedBytes) gemm.allows_split_k = false;
  return gemm;
}

}  // namespace gemmsmith::cublas
