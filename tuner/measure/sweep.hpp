#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "tuner/measure/bench.hpp"
#include "tuner/search/budget.hpp"

namespace gemmsmith {

struct SweepResult {
  std::size_t kernels = 0;  // that ran at least one case
  std::size_t cases = 0;
  std::vector<Incident> incidents;
};

/// Verifies each kernel of a library on seeded random cases, with random splits. Every kernel gets one case before any
/// gets a second, and a kernel that fails gets no more. `progress` takes the cases done and their total.
SweepResult sweep_library(Bench& bench, const Table& table, const std::filesystem::path& folder, int cases_per_kernel,
                          const Budget& budget, const std::function<void(std::size_t, std::size_t)>& progress);

}  // namespace gemmsmith
