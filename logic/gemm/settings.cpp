#include "logic/gemm/settings.hpp"

#include <fmt/format.h>

#include "logic/base/enum_table.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kSwitchWords[] = {"false", "true"};
constexpr std::string_view kBatchingWords[] = {"strided", "pointer_array", "column_groups", "depth_groups",
                                               "counted_groups"};
constexpr std::string_view kBiasWords[] = {"none", "f32", "output_type"};
constexpr std::string_view kScaleWords[] = {"none",  "tensor", "vector",  "1x32", "1x64",
                                            "1x128", "1x256",  "128x128", "mx"};
constexpr std::string_view kCTypeWords[] = {"output_type", "f32", "f16", "bf16"};
constexpr std::string_view kGradientWords[] = {"none", "d", "a", "b"};
constexpr std::string_view kGradientTypeWords[] = {"f32", "output_type"};

template <Feature... kFeatures>
Features always_needs(std::size_t /*mode*/) {
  return {kFeatures...};
}

Features batching_needs(std::size_t mode) {
  using enum Feature;
  return {std::array{pointer_arrays, column_groups, depth_groups, counted_groups}.at(mode - 1)};
}

Features activation_needs(std::size_t mode) { return {feature_of(static_cast<Activation>(mode))}; }

Features scale_needs(std::size_t mode) {
  switch (static_cast<ScaleMode>(mode)) {
    case ScaleMode::tensor: return {Feature::tensor_scales};
    case ScaleMode::vector: return {Feature::vector_scales};
    case ScaleMode::mx: return {Feature::mx_scales};
    default: return {Feature::block_scales};
  }
}

Features scale_a_needs(std::size_t mode) {
  const auto scale = static_cast<ScaleMode>(mode);
  const bool has_single_lines = is_block(scale) && scale < ScaleMode::block_128x128;
  return scale_needs(mode) | (has_single_lines ? Features{Feature::line_scales_a} : Features{});
}

}  // namespace

// clang-format off
#define ROW(name, member, is_term, words, needs)                                               \
  {Setting::name, #name, words, is_term, needs,                                                \
   [](const Problem& problem) { return static_cast<std::size_t>(problem.member); },            \
   [](Problem& problem, std::size_t mode) { problem.member = static_cast<decltype(problem.member)>(mode); }}
#define OPTION(name, words, needs) ROW(name, name, false, words, needs)
#define TERM(name, words, needs) ROW(name, epilogue.name, true, words, needs)
// clang-format on
constexpr std::array<SettingInfo, kSettingCount> kSettings{{
    OPTION(conjugate_a, kSwitchWords, always_needs<>),  // every complex kernel conjugates
    OPTION(conjugate_b, kSwitchWords, always_needs<>),
    OPTION(batching, kBatchingWords, batching_needs),
    OPTION(reads_c, kSwitchWords, always_needs<Feature::reads_c>),
    TERM(bias, kBiasWords, always_needs<Feature::bias>),
    TERM(activation, kActivationNames, activation_needs),
    TERM(scale_a, kScaleWords, scale_a_needs),
    TERM(scale_b, kScaleWords, scale_needs),
    TERM(scale_d, kSwitchWords, always_needs<Feature::output_scale>),
    TERM(bias_along_n, kSwitchWords, always_needs<Feature::bias_along_n>),
    TERM(c_type, kCTypeWords, always_needs<Feature::c_type>),
    TERM(aux, kSwitchWords, always_needs<Feature::aux_output>),
    TERM(amax, kSwitchWords, always_needs<Feature::amax>),
    TERM(bias_gradient, kGradientWords, always_needs<Feature::bias_gradient>),
    TERM(bias_gradient_type, kGradientTypeWords, always_needs<Feature::bias_gradient>),
    TERM(zero_a, kSwitchWords, always_needs<Feature::block_scales>),
    TERM(strided_scales, kSwitchWords, always_needs<Feature::strided_scales>),
}};
#undef ROW
#undef OPTION
#undef TERM
static_assert(is_in_enum_order(kSettings, &SettingInfo::setting));

Features features_needed(const Problem& problem) {
  Features features;
  // Selection asks this of every problem, and most have no epilogue.
  const bool has_terms = problem.epilogue != Epilogue{};
  for (const SettingInfo& setting : kSettings) {
    if (setting.is_epilogue_term && !has_terms) break;
    if (const std::size_t mode = setting.mode(problem); mode != 0) features = features | setting.needs(mode);
  }
  return features;
}

std::vector<std::string> describe_settings(const Problem& problem) {
  std::vector<std::string> phrases;
  for (const SettingInfo& setting : kSettings) {
    if (setting.mode(problem) == 0) continue;
    phrases.push_back(setting.is_switch() ? std::string(setting.key)
                                          : fmt::format("{} {}", setting.key, setting.word(problem)));
  }
  return phrases;
}

}  // namespace gemmsmith
