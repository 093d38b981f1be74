#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith {

/// Tables store these numbers: add at the end only.
enum class DataType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  c32,
  c64,
  i8,
  i32,
  e4m3,
  e5m2,
  e4m3_fnuz,
  e5m2_fnuz,
  xf32,  // stored as f32, multiplied with a 10-bit mantissa
  u8,
  i64,
  e8m0,
};
inline constexpr int kDataTypeCount = 16;

/// What a target means by plain `f8` and `bf8`.
enum class Fp8Encoding : std::uint8_t { ocp, fnuz };

enum class NumberClass : std::uint8_t { floating, complex, integer };

struct DataTypeInfo {
  std::string_view name;
  int bytes;
  NumberClass number_class;
  DataType accumulator;  // what products of this type are summed in
};

const DataTypeInfo& info(DataType type);
inline std::string_view name(DataType type) { return info(type).name; }
inline int size_of(DataType type) { return info(type).bytes; }
inline bool is_complex(DataType type) { return info(type).number_class == NumberClass::complex; }
inline bool is_integer(DataType type) { return info(type).number_class == NumberClass::integer; }
inline bool is_fp8(DataType type) { return type >= DataType::e4m3 && type <= DataType::e5m2_fnuz; }

/// Accepts the common spellings (`fp16`, `half`, `f16_r`) in either letter case.
std::optional<DataType> parse_data_type(std::string_view text, Fp8Encoding plain_fp8);

/// The element types of one GEMM. C has D's type.
struct GemmTypes {
  DataType a = DataType::f32;
  DataType b = DataType::f32;
  DataType d = DataType::f32;

  /// The type of the sums, and of alpha and beta.
  DataType compute() const { return info(a).accumulator; }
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
