#include "bench/cost_model/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gemmsmith::bench {
namespace {

using amdgpu::CostConstants;

struct FittedConstant {
  std::string_view name;
  double CostConstants::* member;
};

#define FITTED(name) \
  FittedConstant { #name, &CostConstants::name }
// clang-format off
constexpr FittedConstant kFittedConstants[] = {
    FITTED(launch_seconds), FITTED(reduction_seconds), FITTED(reduction_workgroup_cycles),
    FITTED(hand_over_cycles), FITTED(hand_over_bytes_per_cycle), FITTED(hit_cycles),
    FITTED(miss_cycles), FITTED(follower_share),
    FITTED(bytes_in_flight), FITTED(lead_steps), FITTED(direct_lead_steps),
    FITTED(short_line_share), FITTED(staging_cycles), FITTED(transposing_cycles),
    FITTED(lds_write_cost), FITTED(streaming_cost), FITTED(unhidden_share),
    FITTED(barrier_cycles), FITTED(exposed_lds_share), FITTED(workgroup_cycles),
    FITTED(dispatch_cycles), FITTED(persistent_share), FITTED(end_instructions), FITTED(accumulator_instructions),
    FITTED(transposed_accumulator_instructions), FITTED(store_efficiency), FITTED(memory_efficiency),
    FITTED(last_cache_speedup), FITTED(reread_share), FITTED(matrix_power),
    FITTED(l2_power), FITTED(miss_power),
};
// clang-format on
#undef FITTED
static_assert(std::size(kFittedConstants) * sizeof(double) == sizeof(CostConstants));

/// Selection compares the solutions of one problem, so an error that all of them share counts for less.
double misfit(const TimedProblem& timed, const Hardware& hardware, const CostConstants& constants) {
  constexpr double kSharedErrorWeight = 0.25;
  std::vector<double> errors;
  errors.reserve(timed.timings.size());
  double shared = 0;
  for (const auto& [solution, seconds] : timed.timings) {
    shared +=
        errors.emplace_back(std::log(amdgpu::predict_seconds(solution, timed.problem, hardware, constants) / seconds));
  }
  const auto count = static_cast<double>(errors.size());
  shared /= count;
  double spread = 0;
  for (const double error : errors) spread += std::abs(error - shared);
  return spread / count + kSharedErrorWeight * std::abs(shared);
}

/// A slight pull towards the guesses keeps a constant that the timings say little about from running away.
double drift(const CostConstants& constants) {
  constexpr double kPull = 7e-4;
  double sum = 0;
  for (const auto& [name, member] : kFittedConstants)
    sum += std::abs(std::log(constants.*member / CostConstants{}.*member));
  return kPull * sum;
}

}  // namespace

CostConstants fit_constants(std::span<const TimedProblem> problems, const Hardware& hardware) {
  const auto error_of = [&](const CostConstants& constants) {
    double sum = 0;
    for (const TimedProblem& timed : problems) sum += misfit(timed, hardware, constants);
    return sum / static_cast<double>(problems.size()) + drift(constants);
  };
  CostConstants best;
  double least = error_of(best);
  // Coordinate descent in ever finer steps, and again from coarse ones, since a maximum has flat stretches.
  for (const double coarsest : {1.5, 3.0, 2.0}) {
    for (double step = coarsest; step > 1.005;) {
      const double before = least;
      for (const auto& [name, member] : kFittedConstants) {
        for (const double factor : {step, 1 / step}) {
          CostConstants trial = best;
          trial.*member *= factor;
          if (name.ends_with("share") && trial.*member > 1) continue;
          if (const double error = error_of(trial); error < least) {
            least = error;
            best = trial;
          }
        }
      }
      if (before - least < 2e-5) step = std::sqrt(step);
    }
  }
  return best;
}

std::string to_source(const CostConstants& constants) {
  constexpr std::size_t kLineLength = 116;
  std::string text;
  std::string line;
  for (const auto& [name, member] : kFittedConstants) {
    const std::string field = fmt::format(" .{} = {:.4g},", name, constants.*member);
    if (line.size() + field.size() > kLineLength) text += "   " + std::exchange(line, "") + "\n";
    line += field;
  }
  return fmt::format("{{\n{}   {}\n}};", text, line);
}

}  // namespace gemmsmith::bench
