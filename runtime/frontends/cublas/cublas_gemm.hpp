#pragma once

#include "runtime/frontends/address_map.hpp"
#include "runtime/frontends/cublas/common.hpp"

// cuBLAS's GEMM as its binary interface has it.

namespace gemmsmith::cublas {

/// The cudaDataType and cublasComputeType_t of the typed entry points.
inline constexpr int kF32 = 0, kF64 = 1, kF16 = 2, kC32 = 4, kC64 = 5;
inline constexpr int kCompute16F = 64, kCompute32F = 68, kCompute64F = 70;
inline constexpr int kDefaultAlgorithm = -1;

struct Matrix {
  const void* pointer;
  int type;
  std::int64_t ld;
  std::int64_t stride = 0;
};

struct Call {
  void* handle;
  int operation_a, operation_b;
  std::int64_t m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c;
  int compute_type;
  std::int64_t batch = 1;
  Batching batching = Batching::strided;
  int algorithm = kDefaultAlgorithm;
};

/// One release of cuBLAS. Its handles stay its own, and each call reads their settings anew.
class Cublas {
 public:
  /// Takes the version of its symbols.
  explicit Cublas(const char* version);

  /// Enqueues the call. Empty if it is one for cuBLAS itself.
  std::optional<Status> serve(const Call& call) const noexcept;

  /// cuBLAS has no getter for these. A handle that is absent or has none uses cuBLAS's own memory.
  blas::AddressMap<std::optional<Workspace>> workspaces;

 private:
  blas::OrReason<blas::Gemm> describe(const Call& call) const;

  Status (*get_stream_)(void*, Stream*);
  Status (*get_pointer_mode_)(void*, int*);
  Status (*get_math_mode_)(void*, int*);
  Status (*get_multiprocessor_target_)(void*, int*);
};

}  // namespace gemmsmith::cublas
