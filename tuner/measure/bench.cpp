#include "tuner/measure/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace gemmsmith {
namespace {

/// Journals store these.
constexpr std::array<std::string_view, 5> kStatusNames{"ok", "wrong", "fault", "hang", "no_memory"};

}  // namespace

std::string_view name(Outcome::Status status) { return kStatusNames.at(static_cast<std::size_t>(status)); }

std::optional<Outcome::Status> parse_status(std::string_view text) {
  const auto* found = std::ranges::find(kStatusNames, text);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Outcome::Status>(found - kStatusNames.begin());
}

std::string to_string(const Incident& incident) {
  return fmt::format("{} ({}): {}\n  on {}", incident.solution, name(incident.outcome.status), incident.outcome.detail,
                     incident.test_case);
}

double patience_seconds(const Job& job, const DeviceInfo& device) {
  // Far below what any machine does, even a busy one.
  constexpr double kGpuFlopsPerSecond = 1e10, kEmulatedFlopsPerSecond = 1e7, kHostElementsPerSecond = 2e6;
  constexpr double kLeastGpuSeconds = 15, kLeastEmulatedSeconds = 120;
  const Problem& problem = job.test.problem;
  if (job.task == Task::model) return kLeastEmulatedSeconds;
  const auto [m, n, k, batch] = std::array{static_cast<double>(problem.m), static_cast<double>(problem.n),
                                           static_cast<double>(problem.k), static_cast<double>(problem.batch)};
  const double on_host = job.task == Task::verify ? batch * (m * n + m * k + k * n) / kHostElementsPerSecond : 0;
  return on_host + (device.emulated ? kLeastEmulatedSeconds + problem.flops() / kEmulatedFlopsPerSecond
                                    : kLeastGpuSeconds + problem.flops() / kGpuFlopsPerSecond);
}

}  // namespace gemmsmith
