#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::bench {

struct WorkloadRow {
  std::string set;  // letters, digits and underscores
  Problem problem;  // packed
};

/// Reads a CSV with the columns m, n and k, and perhaps set, batch, trans_a, trans_b and terms. Repeated rows are kept.
std::vector<WorkloadRow> read_workload(const std::filesystem::path& file, const GemmTypes& types);

/// Whether the columns of A, B and D all start on multiples of 16 bytes.
bool is_aligned(const Problem& problem);

/// Such as `512x512x64x192 TN`, where the batch is last.
std::string shape_text(const Problem& problem);

}  // namespace gemmsmith::bench
