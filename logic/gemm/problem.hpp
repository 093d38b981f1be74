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

/// Tables hold these numbers: add at the end only. In the grouped forms the batch counts the groups, and their sizes
/// are in device memory, at Operands::groups. logic/gemm/groups.hpp says what bad sizes mean.
enum class Batching : std::uint8_t {
  strided,
  pointer_array,
  column_groups,   // each group has its own A, and a range of the columns of one B, C and D
  depth_groups,    // each group has its own C and D, and a range of the k of one A and B
  counted_groups,  // a strided batch, with a count of the columns to compute in each matrix
};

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
  /// Of the m by n matrix that the epilogue may store or read. All zero if it has none.
  MatrixLayout aux;
  /// A hint for selection: the mean number of columns, or of steps of k, that a group will have. 0 if none was given.
  std::int64_t expected_group_size = 0;

  /// Stored shapes: op(A) is m by k, op(B) is k by n.
  std::int64_t rows_a() const { return type.trans_a ? k : m; }
  std::int64_t columns_a() const { return type.trans_a ? m : k; }
  std::int64_t rows_b() const { return type.trans_b ? n : k; }
  std::int64_t columns_b() const { return type.trans_b ? k : n; }
  /// C has D's shape.
  std::int64_t rows_d() const { return is_gated(epilogue.activation) ? m / 2 : m; }
  DataType type_of_c() const;
  bool has_aux() const { return epilogue.aux || epilogue.activation == Activation::dgelu; }
  bool has_empty_output() const { return m == 0 || n == 0 || batch == 0; }
  bool is_grouped() const { return batching >= Batching::column_groups; }
  /// For groups, those of the expected sizes.
  double flops() const;

  auto operator<=>(const Problem&) const = default;
};

/// The largest m, n, k, batch or leading dimension.
inline constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 31) - 1;

/// Throws unless the value is from 0 to kMaxExtent.
void check_extent(std::string_view what, std::int64_t value);

/// A problem whose matrices are packed and best aligned.
Problem packed_problem(const ProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1);
/// The problem with every matrix packed and best aligned, in the shapes that its settings give them.
Problem with_packed_layouts(Problem problem);
/// Throws for negative or overflowing sizes, short leading dimensions, or settings that do not go together.
void check(const Problem& problem);
/// Why no GEMM has this mix of types and settings. Empty if they go together.
std::string_view conflict_in_settings(const Problem& problem);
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

/// Elements between neighbouring block scales: along the rows of op(A) or the columns of op(B), and along k.
struct ScaleStrides {
  std::int64_t line = 0, depth = 0;

  bool operator==(const ScaleStrides&) const = default;
};

/// What changes between executions of one problem. With pointer arrays, a to d address arrays in device memory.
struct Operands {
  DeviceAddress a = 0, b = 0, c = 0, d = 0;
  Scalar alpha{1};
  Scalar beta{0};
  DeviceAddress bias = 0, scale_a = 0, scale_b = 0, scale_d = 0;
  /// Aligned to kBestAlignment. It holds garbage, and belongs to this execution until it ends.
  DeviceAddress workspace = 0;
  DeviceAddress aux = 0, amax = 0, bias_gradient = 0;
  float clamp_min = 0, clamp_max = 0;
  /// An i32 for each group: its end, or for counted groups its count.
  DeviceAddress groups = 0;
  /// Elements from one group's vector or single scale to the next group's. They are 0 unless the problem is grouped,
  /// but block scales have them in a batch too.
  std::int64_t bias_stride = 0, scale_a_stride = 0, scale_b_stride = 0;
  ScaleStrides scale_a_strides, scale_b_strides;
  DeviceAddress zero_a = 0;
};

}  // namespace gemmsmith
