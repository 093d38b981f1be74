#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "logic/gemm/epilogue.hpp"
#include "logic/types/gemm_types.hpp"

namespace gemmsmith {

/// What a kernel is compiled for. Everything else about a problem is a launch argument.
struct ProblemType {
  GemmTypes types;
  bool trans_a = false;
  bool trans_b = false;

  auto operator<=>(const ProblemType&) const = default;
};

/// `NN`, `NT`, `TN` or `TT`.
std::string_view transposes(const ProblemType& type);
/// Such as `f16:f32 TN`.
std::string to_string(const ProblemType& type);

/// A column-major matrix of a batch. Distances count elements.
struct MatrixLayout {
  std::int64_t ld = 0;
  std::int64_t stride = 0;
  /// Bytes that the address of each matrix is a multiple of, before its batch stride. At most kBestAlignment.
  int alignment = 0;

  auto operator<=>(const MatrixLayout&) const = default;
};
inline constexpr int kBestAlignment = 256;

enum class Batching : std::uint8_t { strided, pointer_array };

/// Everything that selection may depend on. It holds no address and no scalar.
struct Problem {
  ProblemType type;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  MatrixLayout a, b, c, d;
  bool conjugate_a = false;
  bool conjugate_b = false;
  Batching batching = Batching::strided;
  Epilogue epilogue;
  /// Whether beta may be other than zero.
  bool reads_c = false;

  /// Stored shapes: op(A) is m by k, op(B) is k by n.
  std::int64_t rows_a() const { return type.trans_a ? k : m; }
  std::int64_t columns_a() const { return type.trans_a ? m : k; }
  std::int64_t rows_b() const { return type.trans_b ? n : k; }
  std::int64_t columns_b() const { return type.trans_b ? k : n; }
  double flops() const;

  auto operator<=>(const Problem&) const = default;
};

/// The largest m, n, k, batch or leading dimension.
inline constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 31) - 1;

/// A problem whose matrices are packed and best aligned.
Problem packed_problem(const ProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1);
/// Throws for negative or overflowing sizes, short leading dimensions, or an epilogue that the types lack.
void check(const Problem& problem);
/// A checked problem with packed strides in place of those that are never used, so that equal problems compare equal.
Problem normalised(Problem problem);
/// Such as `f16 TN 4096x1024x512`, with the batch if there is one.
std::string to_string(const Problem& problem);

/// Bytes that every column of every matrix of the batch starts on a multiple of.
int column_alignment(const MatrixLayout& matrix, DataType type, std::int64_t batch);

using DeviceAddress = std::uint64_t;

/// alpha or beta. A double holds every f32, f64 and i32 exactly.
struct Scalar {
  double real = 0;
  double imaginary = 0;
  /// If set, the kernel reads the value from here, in the compute type.
  DeviceAddress address = 0;

  bool is_known_zero() const { return address == 0 && real == 0 && imaginary == 0; }
};

/// What changes between executions of one problem. With pointer arrays, a to d address arrays in device memory.
struct Operands {
  DeviceAddress a = 0, b = 0, c = 0, d = 0;
  Scalar alpha{1};
  Scalar beta{0};
  DeviceAddress bias = 0, scale_a = 0, scale_b = 0, scale_d = 0;
  /// Aligned to kBestAlignment. It holds garbage, and belongs to this execution until it ends.
  DeviceAddress workspace = 0;
};

}  // namespace gemmsmith
