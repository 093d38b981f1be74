#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "generator/config/choice_fields.hpp"
#include "generator/config/yaml.hpp"

namespace gemmsmith::config::tensile {

/// The solution parameters that we honour.
enum class Parameter : std::uint8_t {
  work_group,
  thread_tile,
  matrix_instruction,
  macro_tile,
  wavefront_size,
  depth_u,
  custom_kernel_name,
  global_split_u,
  work_group_mapping,
  stream_k,
  prefetch_global_read,
  nontemporal,
  nontemporal_a,
  nontemporal_b,
  nontemporal_d,
};
inline constexpr std::string_view kParameterNames[] = {
    "WorkGroup",        "ThreadTile",   "MatrixInstruction", "MacroTile", "WavefrontSize",      "DepthU",
    "CustomKernelName", "GlobalSplitU", "WorkGroupMapping",  "StreamK",   "PrefetchGlobalRead", "NonTemporal",
    "NonTemporalA",     "NonTemporalB", "NonTemporalD",
};

/// One value for each parameter. Those left out have Tensile's defaults.
struct Solution {
  std::array<const yaml::Node*, std::size(kParameterNames)> values{};

  const yaml::Node*& operator[](Parameter parameter) { return values.at(static_cast<std::size_t>(parameter)); }
  const yaml::Node* operator[](Parameter parameter) const { return values.at(static_cast<std::size_t>(parameter)); }
};

/// The tile, depth and waves that Tensile would derive. Nothing if Tensile itself rejects the combination.
std::optional<KernelRequest> request_of(const Solution& solution, const ProblemType& type);
/// For a solution of a logic file, in which Tensile has written down what it derived.
/// `defaults` has what its solutions leave out, and may be null.
KernelChoice derived_choice_of(const yaml::Node& solution, const yaml::Node* defaults, const ProblemType& type);

/// Nothing where the solution leaves the choice open, or makes one that we lack.
std::optional<int> split_k_of(const yaml::Node* global_split_u);
bool is_stream_k(const yaml::Node* stream_k);
std::optional<int> tile_group_of(const yaml::Node* work_group_mapping);

}  // namespace gemmsmith::config::tensile
