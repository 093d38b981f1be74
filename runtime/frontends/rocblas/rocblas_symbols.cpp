// libgemmsmith_rocblas.so: rocBLAS's GEMM entry points. Each gathers its arguments into a Call, and passes them on
// unchanged if we do not serve it.

#include "runtime/frontends/interposition.hpp"
#include "runtime/frontends/rocblas/rocblas_gemm.hpp"

namespace gemmsmith::rocblas {
namespace {

using Stride = std::int64_t;

/// `kSelf` gives each entry point its own next function.
template <auto kSelf, class... Arguments>
Status serve_or_forward(const char* name, const Call& call, Arguments... arguments) {
  if (const std::optional<Status> status = serve(call)) return *status;
  return blas::call_next<kSelf>({name}, Status::not_implemented, arguments...);
}

}  // namespace

// The parameters that every form starts with, and their names.
#define GEMMSMITH_HEAD(Int) void *handle, Transpose trans_a, Transpose trans_b, Int m, Int n, Int k, const void *alpha
#define GEMMSMITH_HEAD_NAMES handle, trans_a, trans_b, m, n, k, alpha
#define GEMMSMITH_EXPORT extern "C" [[gnu::visibility("default")]] Status

/// rocBLAS's own loads its kernels ahead of their first use, and aborts on a GPU that it has none for.
extern "C" [[gnu::visibility("default")]] void rocblas_initialize() {
  if (initialize()) return;
  if (auto* next = blas::find_next_function<void()>({__func__})) next();
}

GEMMSMITH_EXPORT rocblas_set_start_stop_events(void* handle, Event start, Event stop) {
  const Status status =
      blas::call_next<rocblas_set_start_stop_events>({__func__}, Status::not_implemented, handle, start, stop);
  if (status == Status::success) handle_events().set(handle, {start, stop});
  return status;
}

GEMMSMITH_EXPORT rocblas_destroy_handle(void* handle) {
  handle_events().erase(handle);
  return blas::call_next<rocblas_destroy_handle>({__func__}, Status::not_implemented, handle);
}

// clang-format off
#define GEMMSMITH_DEFINE_TYPED(plain, batched, stepped, type, Int)                                                    \
  GEMMSMITH_EXPORT plain(GEMMSMITH_HEAD(Int), const void* a, Int lda, const void* b, Int ldb, const void* beta,       \
                         void* c, Int ldc) {                                                                          \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, 1,                    \
                    Batching::strided};                                                                               \
    return serve_or_forward<plain>(__func__, call, GEMMSMITH_HEAD_NAMES, a, lda, b, ldb, beta, c, ldc);               \
  }                                                                                                                   \
  GEMMSMITH_EXPORT batched(GEMMSMITH_HEAD(Int), const void* a, Int lda, const void* b, Int ldb, const void* beta,     \
                           void* c, Int ldc, Int batch) {                                                             \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, batch,                \
                    Batching::pointer_array};                                                                         \
    return serve_or_forward<batched>(__func__, call, GEMMSMITH_HEAD_NAMES, a, lda, b, ldb, beta, c, ldc, batch);      \
  }                                                                                                                   \
  GEMMSMITH_EXPORT stepped(GEMMSMITH_HEAD(Int), const void* a, Int lda, Stride stride_a, const void* b, Int ldb,      \
                           Stride stride_b, const void* beta, void* c, Int ldc, Stride stride_c, Int batch) {         \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type, lda, stride_a}, {b, type, ldb, stride_b}, beta,                   \
                    {c, type, ldc, stride_c}, batch, Batching::strided};                                              \
    return serve_or_forward<stepped>(__func__, call, GEMMSMITH_HEAD_NAMES, a, lda, stride_a, b, ldb, stride_b, beta,  \
                                     c, ldc, stride_c, batch);                                                        \
  }

#define GEMMSMITH_DEFINE_EXTENDED(plain, batched, stepped, Int)                                                       \
  GEMMSMITH_EXPORT plain(GEMMSMITH_HEAD(Int), const void* a, Type type_a, Int lda, const void* b, Type type_b,        \
                         Int ldb, const void* beta, const void* c, Type type_c, Int ldc, void* d, Type type_d,        \
                         Int ldd, Type compute, int algorithm, std::int32_t solution, std::uint32_t flags) {          \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda}, {b, type_b, ldb}, beta, {c, type_c, ldc}, 1,              \
                    Batching::strided, Extension{{d, type_d, ldd}, compute, algorithm, solution, flags}};             \
    return serve_or_forward<plain>(__func__, call, GEMMSMITH_HEAD_NAMES, a, type_a, lda, b, type_b, ldb, beta, c,     \
                                   type_c, ldc, d, type_d, ldd, compute, algorithm, solution, flags);                 \
  }                                                                                                                   \
  GEMMSMITH_EXPORT batched(GEMMSMITH_HEAD(Int), const void* a, Type type_a, Int lda, const void* b, Type type_b,      \
                           Int ldb, const void* beta, const void* c, Type type_c, Int ldc, void* d, Type type_d,      \
                           Int ldd, Int batch, Type compute, int algorithm, std::int32_t solution,                    \
                           std::uint32_t flags) {                                                                     \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda}, {b, type_b, ldb}, beta, {c, type_c, ldc}, batch,          \
                    Batching::pointer_array, Extension{{d, type_d, ldd}, compute, algorithm, solution, flags}};       \
    return serve_or_forward<batched>(__func__, call, GEMMSMITH_HEAD_NAMES, a, type_a, lda, b, type_b, ldb, beta, c,   \
                                     type_c, ldc, d, type_d, ldd, batch, compute, algorithm, solution, flags);        \
  }                                                                                                                   \
  GEMMSMITH_EXPORT stepped(GEMMSMITH_HEAD(Int), const void* a, Type type_a, Int lda, Stride stride_a, const void* b,  \
                           Type type_b, Int ldb, Stride stride_b, const void* beta, const void* c, Type type_c,       \
                           Int ldc, Stride stride_c, void* d, Type type_d, Int ldd, Stride stride_d, Int batch,       \
                           Type compute, int algorithm, std::int32_t solution, std::uint32_t flags) {                 \
    const Call call{GEMMSMITH_HEAD_NAMES, {a, type_a, lda, stride_a}, {b, type_b, ldb, stride_b}, beta,               \
                    {c, type_c, ldc, stride_c}, batch, Batching::strided,                                             \
                    Extension{{d, type_d, ldd, stride_d}, compute, algorithm, solution, flags}};                      \
    return serve_or_forward<stepped>(__func__, call, GEMMSMITH_HEAD_NAMES, a, type_a, lda, stride_a, b, type_b, ldb,  \
                                     stride_b, beta, c, type_c, ldc, stride_c, d, type_d, ldd, stride_d, batch,       \
                                     compute, algorithm, solution, flags);                                            \
  }

#define GEMMSMITH_DEFINE_BOTH_WIDTHS(stem, type)                                                                      \
  GEMMSMITH_DEFINE_TYPED(stem, stem##_batched, stem##_strided_batched, type, std::int32_t)                            \
  GEMMSMITH_DEFINE_TYPED(stem##_64, stem##_batched_64, stem##_strided_batched_64, type, std::int64_t)

GEMMSMITH_DEFINE_BOTH_WIDTHS(rocblas_hgemm, Type::f16)
GEMMSMITH_DEFINE_BOTH_WIDTHS(rocblas_sgemm, Type::f32)
GEMMSMITH_DEFINE_BOTH_WIDTHS(rocblas_dgemm, Type::f64)
GEMMSMITH_DEFINE_BOTH_WIDTHS(rocblas_cgemm, Type::c32)
GEMMSMITH_DEFINE_BOTH_WIDTHS(rocblas_zgemm, Type::c64)
GEMMSMITH_DEFINE_EXTENDED(rocblas_gemm_ex, rocblas_gemm_batched_ex, rocblas_gemm_strided_batched_ex, std::int32_t)
GEMMSMITH_DEFINE_EXTENDED(rocblas_gemm_ex_64, rocblas_gemm_batched_ex_64, rocblas_gemm_strided_batched_ex_64,
                          std::int64_t)
// clang-format on

}  // namespace gemmsmith::rocblas
