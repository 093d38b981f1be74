#pragma once

#include <istream>
#include <span>
#include <vector>

#include "logic/amdgpu/cost.hpp"

namespace gemmsmith::bench {

/// A kernel's speed on one problem, as recorded on a GPU.
struct Recording {
  Problem problem;
  Kernel kernel;
  int split_k = 1;
  double percent_of_peak = 0;
  double seconds_at_peak = 0;
};

/// Reads a CSV file with the columns type, trans, m, n, k, batch, tile_m, tile_n, tile_k, matrix_instruction, threads,
/// split_k and percent_of_peak, in any order. The file gives no occupancy, so that is estimated from the tile.
std::vector<Recording> read_recordings(std::istream& csv, const Hardware& hardware);

double predicted_percent(const Recording& recording, const Hardware& hardware, const amdgpu::CostConstants& constants);

/// Absolute errors, in points of peak.
struct ErrorSummary {
  double median = 0;
  double percentile_90 = 0;
};

/// There must be a recording.
ErrorSummary summarize_errors(std::span<const Recording> recordings, const Hardware& hardware,
                              const amdgpu::CostConstants& constants);

}  // namespace gemmsmith::bench
