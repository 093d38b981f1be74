#pragma once

#include <cstdint>
#include <span>

#include "logic/base/divisor.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith::hopper {

/// Distances count bytes. With pointer arrays `address` is the array's, and `stride` is unused.
struct MatrixArgument {
  DeviceAddress address = 0;
  std::int64_t ld = 0;
  std::int64_t stride = 0;
};

/// alpha or beta in the compute type: `value` holds it, unless `address` is set.
struct ScalarArgument {
  std::uint64_t value[2]{};
  DeviceAddress address = 0;
};

/// The argument block of every Hopper GEMM kernel begins with this. Flags and enumerators take 32 bits each.
struct GemmArguments {
  MatrixArgument a, b, c, d;
  ScalarArgument alpha, beta;
  /// Null where the epilogue has none.
  DeviceAddress bias = 0, scale_a = 0, scale_b = 0, scale_d = 0;
  /// k is 0 when alpha is known to be.
  std::uint32_t m = 0, n = 0, k = 0, batch = 0;
  /// The `pointer_array_bit` of each matrix that is reached through an array.
  std::uint32_t pointer_arrays = 0;
  std::uint32_t conjugate_a = 0, conjugate_b = 0;
  /// DataType, so that one entry point serves several.
  std::uint32_t output_type = 0, bias_type = 0;
  std::uint32_t activation = 0;
  /// Bytes from one row's or column's scale to the next: 0 for a scale per tensor.
  std::uint32_t scale_a_step = 0, scale_b_step = 0;
};

/// The cache lines of A or B that a launch's first K steps read. They lie in columns, and those in pieces. The struct
/// fills one line of the constant cache.
struct alignas(64) FirstLines {
  static constexpr int kLineBytes = 128;

  DeviceAddress address = 0;
  std::int64_t ld = 0, piece_step = 0;  // in bytes
  std::uint32_t lines = 0;
  /// Of a column, and of a piece.
  Divisor column_lines, columns;
};

/// What only extended kernels read. Each argument block has it after the members of its version 1.
struct TermArguments {
  MatrixArgument aux;
  /// Null where the epilogue has none. A bias along n is here, and not in GemmArguments.
  DeviceAddress column_biases = 0, amax = 0;
  float clamp_min = 0, clamp_max = 0;
  /// The DataType of C and aux, and its size.
  std::uint32_t c_type = 0, c_bytes = 0;
  std::uint32_t stores_aux = 0;
};

/// Takes the offset of a, b, c or d in GemmArguments.
constexpr std::uint32_t pointer_array_bit(std::size_t offset) { return 1U << (offset / sizeof(MatrixArgument)); }

GemmArguments gemm_arguments(const Problem& problem, const Operands& operands);
TermArguments term_arguments(const Problem& problem, const Operands& operands);

/// The bits of a 32-bit alpha or beta of which one is set unless it is zero. A float's sign is not among them.
std::uint32_t nonzero_mask(const GemmArguments& gemm);
bool is_known_nonzero(const GemmArguments& gemm, const ScalarArgument& scalar);
/// Whether the host knows that A and B are read, and where they are.
bool knows_operands(const GemmArguments& gemm);

template <class Arguments>
std::span<std::byte> bytes_of(Arguments& arguments) {
  return std::as_writable_bytes(std::span(&arguments, 1));
}

}  // namespace gemmsmith::hopper
