#include "logic/types/data_type.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

using enum DataType;
using enum NumberClass;

constexpr std::array<DataTypeInfo, kDataTypeCount> kTypes{{
    {"f16", 2, floating, f32},
    {"bf16", 2, floating, f32},
    {"f32", 4, floating, f32},
    {"f64", 8, floating, f64},
    {"c32", 8, complex, c32},
    {"c64", 16, complex, c64},
    {"i8", 1, integer, i32},
    {"i32", 4, integer, i32},
    {"e4m3", 1, floating, f32},
    {"e5m2", 1, floating, f32},
    {"e4m3_fnuz", 1, floating, f32},
    {"e5m2_fnuz", 1, floating, f32},
    {"xf32", 4, floating, f32},
    {"u8", 1, integer, i32},
    {"i64", 8, integer, i64},
    {"e8m0", 1, floating, f32},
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

bool is_fnuz(DataType type) { return type == e4m3_fnuz || type == e5m2_fnuz; }

DataType default_output(DataType input) {
  if (is_fp8(input)) return bf16;
  return input == i8 || input == xf32 ? info(input).accumulator : input;
}

bool makes_a_gemm(const GemmTypes& types) {
  const auto [a, b, d] = types;
  if (is_fp8(a)) {
    const auto same_encoding = [&](DataType other) { return is_fp8(other) && is_fnuz(other) == is_fnuz(types.a); };
    return same_encoding(b) && (d == f16 || d == bf16 || d == f32 || same_encoding(d));
  }
  if (a != b || a == i32 || a == u8 || a == i64 || a == e8m0) return false;
  return d == default_output(a) || d == types.compute();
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

GemmTypes parse_gemm_types(std::string_view text, Fp8Encoding plain_fp8) {
  const auto one = [&](std::string_view word) {
    if (const auto type = parse_data_type(word, plain_fp8)) return *type;
    throw Error(ErrorKind::bad_input, "unknown type '{}': use f16, bf16, f32, f64, c32, c64, i8, i32, f8, bf8 or xf32",
                word);
  };
  const std::size_t colon = text.find(':');
  const std::string_view inputs = text.substr(0, colon);
  const std::size_t comma = inputs.find(',');
  GemmTypes types;
  types.a = one(inputs.substr(0, comma));
  types.b = comma == std::string_view::npos ? types.a : one(inputs.substr(comma + 1));
  types.d = colon == std::string_view::npos ? default_output(types.a) : one(text.substr(colon + 1));
  check(types);
  return types;
}

void check(const GemmTypes& types) {
  if (makes_a_gemm(types)) return;
  throw Error(ErrorKind::unsupported, "there is no GEMM from {} and {} to {}", name(types.a), name(types.b),
              name(types.d));
}

std::vector<GemmTypes> all_gemm_types() {
  std::vector<GemmTypes> all;
  for (int index = 0; index < kDataTypeCount * kDataTypeCount * kDataTypeCount; ++index) {
    const auto digit = [&](int place) { return static_cast<DataType>(index / place % kDataTypeCount); };
    const GemmTypes types{digit(kDataTypeCount * kDataTypeCount), digit(kDataTypeCount), digit(1)};
    if (makes_a_gemm(types)) all.push_back(types);
  }
  return all;
}

std::string to_string(const GemmTypes& types) {
  std::string text(name(types.a));
  if (types.b != types.a) text += fmt::format(",{}", name(types.b));
  if (types.d != types.a) text += fmt::format(":{}", name(types.d));
  return text;
}

}  // namespace gemmsmith
