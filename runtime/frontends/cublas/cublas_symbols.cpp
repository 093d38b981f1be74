// cuBLAS's entry points. Each GEMM gathers its arguments into a Call, and passes them on unchanged if we do not serve
// it.

#include "runtime/frontends/cublas/cublas_gemm.hpp"
#include "runtime/frontends/cublas/entry_point.hpp"

namespace gemmsmith::cublas {
namespace {

using Stride = long long;

Cublas& library() {
  static Cublas& release = *new Cublas(GEMMSMITH_VERSION_OF(libcublas));  // Never destroyed: exit handlers call cuBLAS.
  return release;
}

}  // namespace

GEMMSMITH_ENTRY_POINT(libcublas, cublasSetWorkspace_v2)(void* handle, void* workspace, std::size_t bytes) {
  const Status status = GEMMSMITH_PASS_ON(libcublas, cublasSetWorkspace_v2, handle, workspace, bytes);
  if (status == Status::success) library().workspaces.set(handle, Workspace{blas::address_of(workspace), bytes});
  return status;
}

/// It also takes the caller's workspace off the handle.
GEMMSMITH_ENTRY_POINT(libcublas, cublasSetStream_v2)(void* handle, Stream stream) {
  library().workspaces.update(handle, [](auto& workspace) { workspace.reset(); });
  return GEMMSMITH_PASS_ON(libcublas, cublasSetStream_v2, handle, stream);
}

GEMMSMITH_ENTRY_POINT(libcublas, cublasDestroy_v2)(void* handle) {
  library().workspaces.erase(handle);
  return GEMMSMITH_PASS_ON(libcublas, cublasDestroy_v2, handle);
}

// The parameters that every form starts with, and their names.
#define GEMMSMITH_HEAD(Int) void *handle, int operation_a, int operation_b, Int m, Int n, Int k, const void *alpha
#define GEMMSMITH_HEAD_NAMES handle, operation_a, operation_b, m, n, k, alpha
#define GEMMSMITH_SERVE_OR_PASS_ON(name, ...)                 \
  const std::optional<Status> status = library().serve(call); \
  return status ? *status : GEMMSMITH_PASS_ON(libcublas, name, GEMMSMITH_HEAD_NAMES, __VA_ARGS__)

// clang-format off
#define GEMMSMITH_DEFINE_TYPED(plain, batched, stepped, type, compute, Int)                                           \
  GEMMSMITH_ENTRY_POINT(libcublas, plain)(GEMMSMITH_HEAD(Int), const void* a, Int lda, const void* b, Int ldb,        \
                                          const void* beta, void* c, Int ldc) {                                       \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, compute};             \
    GEMMSMITH_SERVE_OR_PASS_ON(plain, a, lda, b, ldb, beta, c, ldc);                                                  \
  }                                                                                                                   \
  GEMMSMITH_ENTRY_POINT(libcublas, batched)(GEMMSMITH_HEAD(Int), const void* a, Int lda, const void* b, Int ldb,      \
                                            const void* beta, void* c, Int ldc, Int batch) {                          \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, compute, batch,       \
                    Batching::pointer_array};                                                                         \
    GEMMSMITH_SERVE_OR_PASS_ON(batched, a, lda, b, ldb, beta, c, ldc, batch);                                         \
  }                                                                                                                   \
  GEMMSMITH_ENTRY_POINT(libcublas, stepped)(GEMMSMITH_HEAD(Int), const void* a, Int lda, Stride stride_a,             \
                                            const void* b, Int ldb, Stride stride_b, const void* beta, void* c,       \
                                            Int ldc, Stride stride_c, Int batch) {                                    \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda, stride_a}, {b, type, ldb, stride_b}, beta,                   \
                    {c, type, ldc, stride_c}, compute, batch};                                                        \
    GEMMSMITH_SERVE_OR_PASS_ON(stepped, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);           \
  }

#define GEMMSMITH_DEFINE_EXTENDED(single, plain, batched, stepped, Int)                                               \
  GEMMSMITH_ENTRY_POINT(libcublas, single)(GEMMSMITH_HEAD(Int), const void* a, int type_a, Int lda, const void* b,    \
                                           int type_b, Int ldb, const void* beta, void* c, int type_c, Int ldc) {     \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda}, {b, type_b, ldb}, beta, {c, type_c, ldc}, kCompute32F};   \
    GEMMSMITH_SERVE_OR_PASS_ON(single, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc);                         \
  }                                                                                                                   \
  GEMMSMITH_ENTRY_POINT(libcublas, plain)(GEMMSMITH_HEAD(Int), const void* a, int type_a, Int lda, const void* b,     \
                                          int type_b, Int ldb, const void* beta, void* c, int type_c, Int ldc,        \
                                          int compute, int algorithm) {                                               \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda}, {b, type_b, ldb}, beta, {c, type_c, ldc}, compute, 1,     \
                    Batching::strided, algorithm};                                                                    \
    GEMMSMITH_SERVE_OR_PASS_ON(plain, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc, compute, algorithm);      \
  }                                                                                                                   \
  GEMMSMITH_ENTRY_POINT(libcublas, batched)(GEMMSMITH_HEAD(Int), const void* a, int type_a, Int lda, const void* b,   \
                                            int type_b, Int ldb, const void* beta, void* c, int type_c, Int ldc,      \
                                            Int batch, int compute, int algorithm) {                                  \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda}, {b, type_b, ldb}, beta, {c, type_c, ldc}, compute, batch, \
                    Batching::pointer_array, algorithm};                                                              \
    GEMMSMITH_SERVE_OR_PASS_ON(batched, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc, batch, compute,         \
                               algorithm);                                                                            \
  }                                                                                                                   \
  GEMMSMITH_ENTRY_POINT(libcublas, stepped)(GEMMSMITH_HEAD(Int), const void* a, int type_a, Int lda, Stride stride_a, \
                                            const void* b, int type_b, Int ldb, Stride stride_b, const void* beta,    \
                                            void* c, int type_c, Int ldc, Stride stride_c, Int batch, int compute,    \
                                            int algorithm) {                                                          \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda, stride_a}, {b, type_b, ldb, stride_b}, beta,               \
                    {c, type_c, ldc, stride_c}, compute, batch, Batching::strided, algorithm};                        \
    GEMMSMITH_SERVE_OR_PASS_ON(stepped, a, type_a, lda, stride_a, b, type_b, ldb, stride_b, beta, c, type_c, ldc,     \
                               stride_c, batch, compute, algorithm);                                                  \
  }

#define GEMMSMITH_DEFINE_BOTH_WIDTHS(plain, stem, type, compute)                                                      \
  GEMMSMITH_DEFINE_TYPED(plain, stem##Batched, stem##StridedBatched, type, compute, std::int32_t)                     \
  GEMMSMITH_DEFINE_TYPED(plain##_64, stem##Batched_64, stem##StridedBatched_64, type, compute, std::int64_t)

GEMMSMITH_DEFINE_BOTH_WIDTHS(cublasHgemm, cublasHgemm, kF16, kCompute16F)
GEMMSMITH_DEFINE_BOTH_WIDTHS(cublasSgemm_v2, cublasSgemm, kF32, kCompute32F)
GEMMSMITH_DEFINE_BOTH_WIDTHS(cublasDgemm_v2, cublasDgemm, kF64, kCompute64F)
GEMMSMITH_DEFINE_BOTH_WIDTHS(cublasCgemm_v2, cublasCgemm, kC32, kCompute32F)
GEMMSMITH_DEFINE_BOTH_WIDTHS(cublasZgemm_v2, cublasZgemm, kC64, kCompute64F)
GEMMSMITH_DEFINE_EXTENDED(cublasSgemmEx, cublasGemmEx, cublasGemmBatchedEx, cublasGemmStridedBatchedEx, std::int32_t)
GEMMSMITH_DEFINE_EXTENDED(cublasSgemmEx_64, cublasGemmEx_64, cublasGemmBatchedEx_64, cublasGemmStridedBatchedEx_64,
                          std::int64_t)
// clang-format on

}  // namespace gemmsmith::cublas
