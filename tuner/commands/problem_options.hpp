#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "logic/gemm/roles.hpp"
#include "logic/targets/hardware.hpp"
#include "tuner/cli/command.hpp"

namespace gemmsmith {

/// The PROBLEM of `run` and `select`.
struct ProblemOptions {
  struct Matrix {
    std::optional<std::int64_t> ld, stride, alignment;
  };

  std::string types;
  std::string trans = "NN";
  std::int64_t m = 0;
  std::optional<std::int64_t> n, k, batch, expected_group_size;
  std::string groups;
  ByRole<Matrix> matrices;
  std::string alpha = "1", beta = "0";
  /// For each of kSettings: a switch is a flag, and the others take a word.
  std::array<bool, kSettingCount> switches{};
  std::array<std::string, kSettingCount> words;
  std::optional<std::int64_t> workspace;

  /// These options, then `more`.
  std::vector<Option> options(const std::vector<Option>& more);
  /// Checked.
  Problem problem(const Hardware& hardware) const;
  /// The contents of Operands::groups that `--groups` gives. Empty without it.
  std::vector<std::int32_t> group_values(const Problem& problem) const;
  std::size_t workspace_limit() const;
};

/// Reads `1.5`, or for a complex type `1.5-2i` or `1.5,-2`. It must fit the type.
Scalar parse_scalar(std::string_view option, std::string_view text, DataType compute);

}  // namespace gemmsmith
