#include "logic/types/data_type.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace gemmsmith {
namespace {

using enum DataType;
using enum NumberClass;

constexpr std::array<DataTypeInfo, kDataTypeCount> kTypes{{
    {"f16", 16, floating, f32},
    {"bf16", 16, floating, f32},
    {"f32", 32, floating, f32},
    {"f64", 64, floating, f64},
    {"c32", 64, complex, c32},
    {"c64", 128, complex, c64},
    {"i8", 8, integer, i32},
    {"i32", 32, integer, i32},
    {"e4m3", 8, floating, f32},
    {"e5m2", 8, floating, f32},
    {"e4m3_fnuz", 8, floating, f32},
    {"e5m2_fnuz", 8, floating, f32},
    {"xf32", 32, floating, f32},
    {"u8", 8, integer, i32},
    {"i64", 64, integer, i64},
    {"e8m0", 8, floating, f32},
    {"i4", 4, integer, i32},
    {"e2m1", 4, floating, f32},
}};

struct Spelling {
  std::string_view text;  // lower case, without underscores
  DataType ocp;
  DataType fnuz = ocp;
};

// clang-format off
constexpr Spelling kSpellings[] = {
    {"fp16", f16}, {"half", f16}, {"float16", f16}, {"f16r", f16},
    {"bfloat16", bf16}, {"bf16r", bf16},
    {"fp32", f32}, {"float", f32}, {"float32", f32}, {"single", f32}, {"f32r", f32},
    {"fp64", f64}, {"double", f64}, {"float64", f64}, {"f64r", f64},
    {"complex64", c32}, {"f32c", c32}, {"complex128", c64}, {"f64c", c64},
    {"int8", i8}, {"s8", i8}, {"i8r", i8}, {"int32", i32}, {"s32", i32}, {"i32r", i32},
    {"uint8", u8}, {"int64", i64}, {"s64", i64}, {"tf32", xf32}, {"xf32r", xf32},
    {"int4", i4}, {"s4", i4}, {"f4", e2m1}, {"fp4", e2m1}, {"f4r", e2m1}, {"r4fe2m1", e2m1}, {"float4e2m1fn", e2m1}, {"float4e2m1fnx2", e2m1},
    {"f8", e4m3, e4m3_fnuz}, {"fp8", e4m3, e4m3_fnuz}, {"f8r", e4m3, e4m3_fnuz},
    {"bf8", e5m2, e5m2_fnuz}, {"bf8r", e5m2, e5m2_fnuz},
    {"f8ocp", e4m3}, {"f8e4m3", e4m3}, {"fp8e4m3", e4m3}, {"e4m3fn", e4m3}, {"float8e4m3fn", e4m3},
    {"bf8ocp", e5m2}, {"f8e5m2", e5m2}, {"fp8e5m2", e5m2}, {"float8e5m2", e5m2},
    {"e4m3fnuz", e4m3_fnuz}, {"f8fnuz", e4m3_fnuz}, {"f8fnuzr", e4m3_fnuz}, {"float8e4m3fnuz", e4m3_fnuz},
    {"e5m2fnuz", e5m2_fnuz}, {"bf8fnuz", e5m2_fnuz}, {"bf8fnuzr", e5m2_fnuz}, {"float8e5m2fnuz", e5m2_fnuz},
};
// clang-format on

std::string simplified_spelling(std::string_view text) {
  std::string simple;
  for (const unsigned char letter : text) {
    if (letter != '_' && std::isspace(letter) == 0) simple += static_cast<char>(std::tolower(letter));
  }
  return simple;
}

}  // namespace

const DataTypeInfo& info(DataType type) { return kTypes.at(static_cast<std::size_t>(type)); }

std::optional<DataType> parse_data_type(std::string_view text, Fp8Encoding plain_fp8) {
  const std::string simple = simplified_spelling(text);
  if (const auto* own = std::ranges::find(kTypes, simple, &DataTypeInfo::name); own != kTypes.end()) {
    return static_cast<DataType>(own - kTypes.begin());
  }
  const auto* found = std::ranges::find(kSpellings, simple, &Spelling::text);
  if (found == std::end(kSpellings)) return std::nullopt;
  return plain_fp8 == Fp8Encoding::fnuz ? found->fnuz : found->ocp;
}

}  // namespace gemmsmith
