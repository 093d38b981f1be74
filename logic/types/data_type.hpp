#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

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
  i4,    // two to a byte, the first in the low bits
  e2m1,  // likewise
};
inline constexpr int kDataTypeCount = 18;

/// What a target means by plain `f8` and `bf8`.
enum class Fp8Encoding : std::uint8_t { ocp, fnuz };

enum class NumberClass : std::uint8_t { floating, complex, integer };

struct DataTypeInfo {
  std::string_view name;
  int bits;
  NumberClass number_class;
  DataType accumulator;  // what numbers of this type are added up in
};

const DataTypeInfo& info(DataType type);
inline std::string_view name(DataType type) { return info(type).name; }
inline int bits_of(DataType type) { return info(type).bits; }
/// The bytes of one element, for code that takes no type narrower than a byte.
inline int size_of(DataType type) { return bits_of(type) / 8; }
/// The bytes that so many neighbouring elements take.
inline std::int64_t byte_count(DataType type, std::int64_t elements) {
  return bits_of(type) < 8 ? (elements + (elements > 0 ? 1 : 0)) / 2 : elements * size_of(type);
}
inline bool is_complex(DataType type) { return info(type).number_class == NumberClass::complex; }
inline bool is_integer(DataType type) { return info(type).number_class == NumberClass::integer; }
constexpr bool is_fp8(DataType type) { return type >= DataType::e4m3 && type <= DataType::e5m2_fnuz; }

/// The type of the epilogue, and of alpha and beta, for a D of this type.
inline DataType compute_type_for(DataType d) { return d == DataType::i8 ? DataType::f32 : info(d).accumulator; }

/// Accepts the common spellings (`fp16`, `half`, `f16_r`) in either letter case.
std::optional<DataType> parse_data_type(std::string_view text, Fp8Encoding plain_fp8);

}  // namespace gemmsmith
