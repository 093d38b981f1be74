#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "logic/base/error.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith::bench {

/// What a framework's layers add to a product, under the names that the benchmarks' options and files use.
struct Terms {
  std::string_view name;
  bool reads_c;
  Epilogue epilogue;
};

inline constexpr auto kTerms = std::to_array<Terms>({
    {"plain", false, {}},
    {"beta", true, {}},
    {"bias", false, {.bias = BiasMode::output_type}},
    {"gelu", false, {.bias = BiasMode::output_type, .activation = Activation::gelu}},
    {"scales", false, {.scale_a = ScaleMode::vector, .scale_b = ScaleMode::vector}},
});

inline Problem with_terms(Problem problem, std::string_view name) {
  const auto* terms = std::ranges::find(kTerms, name, &Terms::name);
  if (terms == kTerms.end()) throw Error(ErrorKind::bad_input, "'{}' is not plain, beta, bias, gelu or scales", name);
  problem.reads_c = terms->reads_c;
  problem.epilogue = terms->epilogue;
  return problem;
}

/// Takes what `with_terms` gave.
inline std::string_view terms_of(const Problem& problem) {
  const auto matches = [&](const Terms& terms) {
    return terms.reads_c == problem.reads_c && terms.epilogue == problem.epilogue;
  };
  return std::ranges::find_if(kTerms, matches)->name;
}

}  // namespace gemmsmith::bench
