// cuBLASLt's entry points.

#include "runtime/frontends/cublas/cublaslt_matmul.hpp"
#include "runtime/frontends/cublas/entry_point.hpp"

namespace gemmsmith::cublas {
namespace {

CublasLt& lt_library() {
  // Never destroyed: exit handlers call cuBLASLt.
  static CublasLt& release = *new CublasLt(GEMMSMITH_VERSION_OF(libcublasLt));
  return release;
}

}  // namespace

// clang-format off
GEMMSMITH_ENTRY_POINT(libcublasLt, cublasLtMatmulAlgoGetHeuristic)(
    void* handle, void* descriptor, void* a, void* b, void* c, void* d, void* preference, int wanted,
    HeuristicResult* results, int* found) {
  const Status status = GEMMSMITH_PASS_ON(libcublasLt, cublasLtMatmulAlgoGetHeuristic, handle, descriptor, a, b, c, d,
                                          preference, wanted, results, found);
  if (status == Status::success) lt_library().note_heuristic(preference, {results, static_cast<std::size_t>(*found)});
  return status;
}

GEMMSMITH_ENTRY_POINT(libcublasLt, cublasLtMatmul)(
    void* handle, void* descriptor, const void* alpha, const void* a, void* layout_a, const void* b, void* layout_b,
    const void* beta, const void* c, void* layout_c, void* d, void* layout_d, const Algorithm* algorithm,
    void* workspace, std::size_t workspace_bytes, Stream stream) {
  const std::optional<Status> status = lt_library().serve(
      {__builtin_return_address(0), handle, descriptor, alpha, {a, layout_a}, {b, layout_b}, beta, {c, layout_c},
       {d, layout_d}, algorithm, {blas::address_of(workspace), workspace_bytes}, stream});
  if (status) return *status;
  return GEMMSMITH_PASS_ON(libcublasLt, cublasLtMatmul, handle, descriptor, alpha, a, layout_a, b, layout_b, beta, c,
                           layout_c, d, layout_d, algorithm, workspace, workspace_bytes, stream);
}
// clang-format on

}  // namespace gemmsmith::cublas
