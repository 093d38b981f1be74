#pragma once

#include <string>
#include <vector>

#include "logic/types/data_type.hpp"

namespace gemmsmith {

/// The element types of one GEMM. C has D's type.
struct GemmTypes {
  DataType a = DataType::f32;
  DataType b = DataType::f32;
  DataType d = DataType::f32;

  /// The type of the epilogue, and of alpha and beta.
  DataType compute() const { return compute_type_for(d); }
  /// What the matrix instructions add the products in. Integers with a D that is no i32 then turn into f32.
  DataType accumulator() const { return info(b).accumulator; }
  /// Whether A holds weights that become numbers of B's type before they are multiplied.
  constexpr bool widens_weights() const { return a != b && !is_fp8(b); }
  /// Whether no kernel multiplies the inputs as they are, whatever their scales.
  constexpr bool is_quantised() const { return widens_weights() || a == DataType::e2m1; }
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
