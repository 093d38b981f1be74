#include "logic/gemm/features.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmsmith {
namespace {

constexpr auto kFeatureNames = std::to_array<std::string_view>(
    {"pointer_arrays", "reads_c", "bias", "tensor_scales", "vector_scales", "output_scale", "bias_along_n", "c_type",
     "aux_output", "amax", "bias_gradient", "column_groups", "depth_groups", "counted_groups", "block_scales",
     "line_scales_a", "mx_scales", "strided_scales"});
static_assert(kFeatureNames.size() == static_cast<std::size_t>(Feature::first_activation));

constexpr std::size_t kFeatureCount = static_cast<std::size_t>(feature_of(kLastActivation)) + 1;

std::string_view feature_name(std::size_t number) {
  return number < kFeatureNames.size() ? kFeatureNames[number] : kActivationNames[number - kFeatureNames.size() + 1];
}

}  // namespace

std::vector<std::string> feature_names(Features features) {
  std::vector<std::string> names;
  for (std::size_t number = 0; number < kFeatureCount; ++number) {
    if (features.has(static_cast<Feature>(number))) names.emplace_back(feature_name(number));
  }
  std::ranges::sort(names);
  return names;
}

Features parse_features(std::span<const std::string> names) {
  Features features;
  for (std::size_t number = 0; number < kFeatureCount; ++number) {
    if (std::ranges::find(names, feature_name(number)) == names.end()) continue;
    features = features | Features{static_cast<Feature>(number)};
  }
  return features;
}

std::string to_string(Features features) { return fmt::format("{}", fmt::join(feature_names(features), ", ")); }

Features general_features(DataType accumulator) {
  using enum Feature;
  Features features{pointer_arrays, reads_c};
  if (accumulator != DataType::f32) return features;
  for (int activation = 1; activation <= static_cast<int>(kLastUnaryActivation); ++activation) {
    features = features | Features{feature_of(static_cast<Activation>(activation))};
  }
  return features | Features{bias, tensor_scales, vector_scales, output_scale};
}

}  // namespace gemmsmith
