#pragma once

#include <cstddef>

/// What readers refuse, well above what users bring. docs/config.md lists these.
namespace gemmsmith::config {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

/// YAML is held in memory. Logs and CSV are streamed, so their length has no limit.
inline constexpr std::size_t kMaxYamlBytes = 64 * kMiB;
/// Of one `[...]` or `{...}`: the parser holds all of its tokens at once.
inline constexpr std::size_t kMaxBracketBytes = 8 * kMiB;
inline constexpr std::size_t kMaxLineBytes = 8 * kMiB;
inline constexpr std::size_t kMaxColumns = 4096;
inline constexpr std::size_t kMaxNesting = 64;
inline constexpr std::size_t kMaxNameBytes = 200;
/// Values that aliases add to a document.
inline constexpr std::size_t kMaxAliasedValues = 2'000'000;

/// In one file, once lists and ranges are multiplied out.
inline constexpr std::size_t kMaxProblems = 500'000;
inline constexpr std::size_t kMaxCandidates = 200'000;
inline constexpr std::size_t kMaxGroups = 100'000;

}  // namespace gemmsmith::config
