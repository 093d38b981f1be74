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
};
inline constexpr int kDataTypeCount = 16;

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
inline bool is_complex(DataType type) { return info(type).number_class == NumberClass::complex; }
inline bool is_integer(DataType type) { return info(type).number_class == NumberClass::integer; }
inline bool is_fp8(DataType type) { return type >= DataType::e4m3 && type <= DataType::e5m2_fnuz; }

/// Accepts the common spellings (`fp16`, `half`, `f16_r`) in either letter case.
std::optional<DataType> parse_data_type(std::string_view text, Fp8Encoding plain_fp8);

}  // namespace gemmsmith
