#pragma once

#include <cstdint>
#include <optional>

#include "runtime/frontends/address_map.hpp"
#include "runtime/frontends/gemm.hpp"

// rocBLAS's GEMM as its binary interface has it. We build without its headers.

namespace gemmsmith::rocblas {

enum class Status : int {
  success = 0,
  invalid_handle = 1,
  not_implemented = 2,
  invalid_pointer = 3,
  invalid_size = 4,
  internal_error = 6,
  invalid_value = 11,
};

enum class Transpose : int { none = 111, transpose = 112, conjugate = 113 };
enum class Type : int { f16 = 150, f32 = 151, f64 = 152, c32 = 154, c64 = 155, i8 = 160, i32 = 162, bf16 = 168 };

struct Matrix {
  const void* pointer;
  Type type;
  std::int64_t ld;
  std::int64_t stride = 0;
};

/// What the `_ex` forms add.
struct Extension {
  Matrix d;
  Type compute;
  int algorithm;
  std::int32_t solution_index;
  std::uint32_t flags;
};

struct Call {
  void* handle;
  Transpose trans_a, trans_b;
  std::int64_t m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c;
  std::int64_t batch;
  Batching batching;
  std::optional<Extension> extension;

  const Matrix& d() const { return extension ? extension->d : c; }
  /// Of alpha and beta.
  Type scalar_type() const { return extension ? extension->compute : a.type; }
};

/// What `rocblas_set_start_stop_events` has put on each handle, as rocBLAS has no getter for it.
blas::AddressMap<blas::Events>& handle_events();

/// Opens our library on the current device. False if we cannot serve that device.
bool initialize() noexcept;

/// Checks and enqueues the call. Empty if it is one for rocBLAS itself.
std::optional<Status> serve(const Call& call) noexcept;

}  // namespace gemmsmith::rocblas
