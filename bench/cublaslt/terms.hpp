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

constexpr Epilogue with_gradient(Epilogue epilogue, BiasGradient gradient) {
  epilogue.bias_gradient = gradient;
  epilogue.bias_gradient_type = GradientType::output_type;
  return epilogue;
}

inline constexpr auto kTerms = std::to_array<Terms>({
    {"plain", false, {}},
    {"beta", true, {}},
    {"bias", false, {.bias = BiasMode::output_type}},
    {"gelu", false, {.bias = BiasMode::output_type, .activation = Activation::gelu}},
    {"scales", false, {.scale_a = ScaleMode::vector, .scale_b = ScaleMode::vector}},
    {"gelu_aux", false, {.bias = BiasMode::output_type, .activation = Activation::gelu, .aux = true}},
    {"dgelu", false, {.activation = Activation::dgelu}},
    {"dgelu_bgrad", false, with_gradient({.activation = Activation::dgelu}, BiasGradient::d)},
    {"bgrada", false, with_gradient({}, BiasGradient::a)},
    {"bgradb", false, with_gradient({}, BiasGradient::b)},
    {"amax", false, {.scale_a = ScaleMode::tensor, .scale_b = ScaleMode::tensor, .scale_d = true, .amax = true}},
});

/// Takes a packed problem.
inline Problem with_terms(Problem problem, std::string_view name) {
  const auto* terms = std::ranges::find(kTerms, name, &Terms::name);
  if (terms == kTerms.end()) throw Error(ErrorKind::bad_input, "no terms are called '{}'", name);
  problem.reads_c = terms->reads_c;
  problem.epilogue = terms->epilogue;
  return with_packed_layouts(problem);
}

/// Takes what `with_terms` gave.
inline std::string_view terms_of(const Problem& problem) {
  const auto matches = [&](const Terms& terms) {
    return terms.reads_c == problem.reads_c && terms.epilogue == problem.epilogue;
  };
  return std::ranges::find_if(kTerms, matches)->name;
}

}  // namespace gemmsmith::bench
