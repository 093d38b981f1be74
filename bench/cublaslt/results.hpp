#pragma once

#include <span>
#include <string>

#include "bench/cublaslt/workload.hpp"

namespace gemmsmith::bench {

/// One row's median seconds for a call. A best time is never above that of the same side's first choice.
struct Result {
  WorkloadRow row;
  std::string solution, best_solution;
  double ours = 0, our_best = 0;
  double first_pick = 0, best_pick = 0;

  /// Above 1 where we are faster.
  double ratio() const { return first_pick / ours; }
  double ratio_to_best() const { return best_pick / ours; }
};

/// The geometric means and the lowest ratio: of all rows, the aligned ones, the others, and each set.
std::string summary_markdown(std::span<const Result> results);
std::string rows_markdown(std::span<const Result> results);
std::string results_csv(std::span<const Result> results);
/// A bar for each row's ratio to the first pick, and a mark for its ratio to the best.
std::string results_svg(std::span<const Result> results);

}  // namespace gemmsmith::bench
