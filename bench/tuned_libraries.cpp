// Times two tuned libraries side by side on the GPU, on every problem that the reference has an entry for:
//   bench_tuned_libraries LIBRARY REFERENCE
// A share of 1 is the reference's speed. With `tune --exhaustive` as the reference, it shows what the search misses.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "runtime/library/installation.hpp"
#include "tuner/library/merge.hpp"
#include "tuner/measure/median.hpp"
#include "tuner/measure/stopwatch.hpp"

namespace gemmsmith {
namespace {

constexpr std::size_t kRounds = 9;
constexpr double kSampleSeconds = 3e-3;

/// The median seconds of each library's choice.
std::array<double, 2> time_both(Stopwatch& stopwatch, std::array<const Library*, 2> libraries, const Problem& problem) {
  const auto sample = [&](std::size_t side, int launches) {
    return stopwatch.time(*libraries[side], libraries[side]->selector().select(problem).solution, problem, launches);
  };
  const int launches = launches_to_fill(kSampleSeconds, std::min(sample(0, 1), sample(1, 1)));
  std::array<std::vector<double>, 2> samples;
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (const std::size_t side : {round % 2, 1 - round % 2}) samples[side].push_back(sample(side, launches));
  }
  return {median(samples[0]), median(samples[1])};
}

void compare_libraries(const char* folder, const char* reference_folder) {
  const std::shared_ptr<Device> device = open_device(default_device_id());
  const Library library(device, folder), reference(device, reference_folder), shipped(device, shipped_library_folder());
  Stopwatch stopwatch(*device);
  double total = 0, reference_total = 0, log_shares = 0, worst = 1;
  int count = 0;
  for (const auto& [problem, alternatives] : entries_by_problem(reference.table())) {
    const TunedEntry& entry = alternatives.back();
    // A tuned library inherits the shipped one's entries, which say nothing of the search.
    const TunedEntry* inherited = shipped.selector().select(problem).tuned;
    if (inherited != nullptr && inherited->seconds == entry.seconds) continue;
    const auto [seconds, reference_seconds] = time_both(stopwatch, {&library, &reference}, problem);
    const double share = reference_seconds / seconds;
    fmt::print("{:<32} {:>9.2f} us {:>9.2f} us {:.3f}\n", to_string(problem), seconds * 1e6, reference_seconds * 1e6,
               share);
    total += entry.calls * seconds;
    reference_total += entry.calls * reference_seconds;
    log_shares += std::log(share);
    worst = std::min(worst, share);
    ++count;
  }
  if (count == 0) throw std::runtime_error("the reference has no tuned entries of its own");
  fmt::print("{} problems on {}: workload {:.4f}, geometric mean {:.4f}, worst {:.3f}\n", count, device->info().name,
             reference_total / total, std::exp(log_shares / count), worst);
}

}  // namespace
}  // namespace gemmsmith

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: bench_tuned_libraries LIBRARY REFERENCE");
  gemmsmith::compare_libraries(argv[1], argv[2]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
