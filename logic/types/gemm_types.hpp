#pragma once

#include <string>
#include <vector>

#include "logic/types/data_type.hpp"

namespace gemmsmith {

/// The scales of a quantised operand, which apply inside the sum over k: one for each block of `lines` rows of op(A),
/// or columns of op(B), by `depth` steps of k. An operand that has none has a depth of 0.
struct BlockScales {
  DataType type = DataType::f32;
  std::uint16_t lines = 0, depth = 0;

  explicit operator bool() const { return depth != 0; }
  auto operator<=>(const BlockScales&) const = default;
};

/// How A or B lies in memory.
struct OperandFormat {
  DataType type;
  int bits;
  BlockScales scales;
};

/// The element types of one GEMM. C has D's type.
struct GemmTypes {
  DataType a = DataType::f32;
  DataType b = DataType::f32;
  DataType d = DataType::f32;
  BlockScales scales_a, scales_b;

  OperandFormat format_a() const { return {a, bits_of(a), scales_a}; }
  OperandFormat format_b() const { return {b, bits_of(b), scales_b}; }
  /// The type of the accumulators, and of alpha and beta. The types must have passed `check`.
  DataType compute() const;
  auto operator<=>(const GemmTypes&) const = default;
};

/// Reads `input`, `input:output` or `a,b:output`. Throws unless the types make a GEMM.
GemmTypes parse_gemm_types(std::string_view text, Fp8Encoding plain_fp8);
/// Throws unless the types make a GEMM on some target.
void check(const GemmTypes& types);
/// Every combination that makes a GEMM on some target.
std::vector<GemmTypes> all_gemm_types();
/// The shortest text that `parse_gemm_types` reads back on any target.
std::string to_string(const GemmTypes& types);

}  // namespace gemmsmith
