#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::bench {

/// What PyTorch gives hipBLASLt on the MI300 series. Both sides of a comparison get it.
inline constexpr std::size_t kWorkspaceBytes = std::size_t{76} << 20;

struct SuiteRow {
  std::string set;
  Problem problem;

  /// Of the folder that holds the recordings of its launches.
  std::string folder_name() const;
};

/// bench/suite.csv, in f16.
std::vector<SuiteRow> read_suite();

}  // namespace gemmsmith::bench
