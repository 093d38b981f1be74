#pragma once

#include <array>
#include <span>
#include <string_view>

#include "logic/gemm/features.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// What a problem says beyond its types, sizes and layouts: the terms of its epilogue, and a few switches. Tables,
/// logs, configs, flags, reports and random tests all go through the rows of `kSettings`. The terms come last.
enum class Setting : std::uint8_t {
  conjugate_a,
  conjugate_b,
  batching,
  reads_c,
  bias,
  activation,
  scale_a,
  scale_b,
  scale_d,
  bias_along_n,
  c_type,
  aux,
  amax,
  bias_gradient,
  bias_gradient_type,
  zero_a,
  strided_scales,
};
inline constexpr std::size_t kSettingCount = static_cast<std::size_t>(Setting::strided_scales) + 1;

/// A setting has a few modes, numbered as its enumeration is. Mode 0 is that of a plain GEMM.
struct SettingInfo {
  Setting setting;
  std::string_view key;
  std::span<const std::string_view> words;  // one for each mode
  bool is_epilogue_term;
  /// What a kernel must implement for any mode but 0.
  Features (*needs)(std::size_t mode);
  std::size_t (*mode)(const Problem& problem);
  void (*set)(Problem& problem, std::size_t mode);

  bool is_switch() const { return words.front() == "false"; }
  std::string_view word(const Problem& problem) const { return words[mode(problem)]; }
};

extern const std::array<SettingInfo, kSettingCount> kSettings;
inline const SettingInfo& info(Setting setting) { return kSettings[static_cast<std::size_t>(setting)]; }

/// What a kernel must implement to compute the problem.
Features features_needed(const Problem& problem);

/// Such as `conjugate_a` or `activation gelu`, for each setting that is not a plain GEMM's.
std::vector<std::string> describe_settings(const Problem& problem);

}  // namespace gemmsmith
