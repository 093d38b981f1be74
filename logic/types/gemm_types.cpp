#include "logic/types/gemm_types.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

using enum DataType;

/// A pair of inputs that some target multiplies.
struct Product {
  DataType a, b;
  std::span<const DataType> outputs;  // the first is the default
};

template <DataType... kTypes>
constexpr std::array kOutputs{kTypes...};
constexpr const auto& kOcpOutputs = kOutputs<bf16, f16, f32, e4m3, e5m2>;
constexpr const auto& kFnuzOutputs = kOutputs<bf16, f16, f32, e4m3_fnuz, e5m2_fnuz>;

constexpr Product kProducts[] = {
    {bf16, bf16, kOutputs<bf16, f32>},
    {f16, f16, kOutputs<f16, f32>},
    {f32, f32, kOutputs<f32>},
    {xf32, xf32, kOutputs<f32>},
    {f64, f64, kOutputs<f64>},
    {c32, c32, kOutputs<c32>},
    {c64, c64, kOutputs<c64>},
    {i8, i8, kOutputs<i32, bf16, f16, f32, i8>},
    {e4m3, e4m3, kOcpOutputs},
    {e4m3, e5m2, kOcpOutputs},
    {e5m2, e4m3, kOcpOutputs},
    {e5m2, e5m2, kOcpOutputs},
    {e4m3_fnuz, e4m3_fnuz, kFnuzOutputs},
    {e4m3_fnuz, e5m2_fnuz, kFnuzOutputs},
    {e5m2_fnuz, e4m3_fnuz, kFnuzOutputs},
    {e5m2_fnuz, e5m2_fnuz, kFnuzOutputs},
    {e2m1, e2m1, kOutputs<bf16, f16, f32>},
    {i4, bf16, kOutputs<bf16, f32>},
    {i4, f16, kOutputs<f16, f32>},
    {e2m1, bf16, kOutputs<bf16, f32>},
    {e2m1, f16, kOutputs<f16, f32>},
    {i8, bf16, kOutputs<bf16, f32>},
    {i8, f16, kOutputs<f16, f32>},
    {e4m3, bf16, kOutputs<bf16, f32>},
    {e4m3, f16, kOutputs<f16, f32>},
    {e4m3_fnuz, bf16, kOutputs<bf16, f32>},
    {e4m3_fnuz, f16, kOutputs<f16, f32>},
};

const Product* find_product(DataType a, DataType b) {
  const auto* found = std::ranges::find_if(kProducts, [&](const Product& row) { return row.a == a && row.b == b; });
  return found != std::end(kProducts) ? found : nullptr;
}

}  // namespace

GemmTypes parse_gemm_types(std::string_view text, Fp8Encoding plain_fp8) {
  const auto one = [&](std::string_view word) {
    if (const auto type = parse_data_type(word, plain_fp8)) return *type;
    throw Error(ErrorKind::bad_input,
                "unknown type '{}': use f16, bf16, f32, f64, c32, c64, i8, i32, f8, bf8, xf32, i4 or e2m1", word);
  };
  const std::size_t colon = text.find(':');
  const std::string_view inputs = text.substr(0, colon);
  const std::size_t comma = inputs.find(',');
  GemmTypes types;
  types.a = one(inputs.substr(0, comma));
  types.b = comma == std::string_view::npos ? types.a : one(inputs.substr(comma + 1));
  const Product* product = find_product(types.a, types.b);
  const DataType usual = product != nullptr ? *product->outputs.begin() : types.a;
  types.d = colon == std::string_view::npos ? usual : one(text.substr(colon + 1));
  check(types);
  return types;
}

void check(const GemmTypes& types) {
  const Product* product = find_product(types.a, types.b);
  if (product == nullptr || std::ranges::count(product->outputs, types.d) == 0) {
    throw Error(ErrorKind::unsupported, "there is no GEMM from {} and {} to {}", name(types.a), name(types.b),
                name(types.d));
  }
}

std::vector<GemmTypes> all_gemm_types() {
  std::vector<GemmTypes> all;
  for (const Product& product : kProducts) {
    for (const DataType d : product.outputs) all.push_back({product.a, product.b, d});
  }
  std::ranges::sort(all);
  return all;
}

std::string to_string(const GemmTypes& types) {
  std::string text(name(types.a));
  if (types.b != types.a) text += fmt::format(",{}", name(types.b));
  // An 8-bit input alone would be read back with its default output.
  if (types.d != types.a || bits_of(types.a) <= 8) text += fmt::format(":{}", name(types.d));
  return text;
}

}  // namespace gemmsmith
