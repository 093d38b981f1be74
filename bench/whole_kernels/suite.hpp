#pragma once

#include <string>
#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::bench {

/// What PyTorch gives hipBLASLt on the MI300 series. Both sides of a comparison get it.
inline constexpr std::size_t kWorkspaceBytes = std::size_t{76} << 20;

struct SuiteRow {
  std::string set;
  Problem problem;
};

/// Of the folder that holds the recordings of a peer's launches for the problem.
std::string folder_name(const Problem& problem);

/// bench/suite.csv, in f16.
std::vector<SuiteRow> read_suite();

}  // namespace gemmsmith::bench
