#include "tuner/commands/tuning_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tuner/cli/console.hpp"
#include "tuner/commands/choice_output.hpp"

namespace gemmsmith {
namespace {

constexpr std::size_t kMostRows = 40;

std::string_view name_of(Standing standing) {
  constexpr std::array<std::string_view, 5> kNames{"not_reached", "cut_short", "tuned", "no_memory", "no_right_kernel"};
  return kNames.at(static_cast<std::size_t>(standing));
}

bool has_both_times(const ProblemResult& result) {
  return result.entry && result.entry->seconds > 0 && result.entry->untuned_seconds > 0;
}

void print_row(const ProblemResult& result, std::size_t width) {
  if (!has_both_times(result)) {
    return fmt::print("{:<{}} {}\n", describe_fully(result.problem), width,
                      result.entry ? name(result.entry->origin) : name_of(result.standing));
  }
  const TunedEntry& entry = *result.entry;
  fmt::print("{:<{}} {:>8g} {:>11} {:>11} {:>7.2f}x  {:<8}  {}\n", describe_fully(result.problem), width, entry.calls,
             format_seconds(entry.untuned_seconds), format_seconds(entry.seconds),
             entry.untuned_seconds / entry.seconds, name(entry.origin), solution_name(entry));
}

}  // namespace

Json to_json(const Incident& incident) {
  return {{"solution", incident.solution},
          {"status", name(incident.outcome.status)},
          {"detail", incident.outcome.detail},
          {"case", incident.test_case}};
}

Json to_json(const TuningResult& result) {
  Json problems = Json::array(), incidents = Json::array();
  for (const ProblemResult& each : result.problems) {
    Json row{{"problem", to_json(each.problem)},
             {"status", name_of(each.standing)},
             {"candidates", each.candidates},
             {"timed", each.timed}};
    if (each.entry) {
      row.update({{"solution", solution_name(*each.entry)},
                  {"origin", name(each.entry->origin)},
                  {"seconds", each.entry->seconds},
                  {"untuned_seconds", each.entry->untuned_seconds},
                  {"calls", each.entry->calls}});
    }
    problems.emplace_back(std::move(row));
  }
  for (const Incident& incident : result.incidents) incidents.push_back(to_json(incident));
  return {{"kernels", result.kernels},
          {"tuned_entries", result.tuned_sizes},
          {"problems", std::move(problems)},
          {"barred", std::move(incidents)}};
}

void print_tuning(const TuningResult& result) {
  const std::vector<ProblemResult>& problems = result.problems;
  if (problems.empty()) return;
  const std::span shown = std::span(problems).first(std::min(problems.size(), kMostRows));
  std::size_t width = 0;
  for (const ProblemResult& each : shown) width = std::max(width, describe_fully(each.problem).size());
  fmt::print("{:<{}} {:>8} {:>11} {:>11} {:>8}  {:<8}  {}\n", "problem", width, "calls", "untuned", "tuned", "speed-up",
             "origin", "solution");
  for (const ProblemResult& each : shown) print_row(each, width);
  if (problems.size() > kMostRows) fmt::print("and {} more, which --json lists\n", problems.size() - kMostRows);

  double before = 0, after = 0;
  std::size_t candidates = 0, timed = 0;
  for (const ProblemResult& each : problems) {
    candidates += each.candidates;
    timed += each.timed;
    if (!has_both_times(each)) continue;
    before += each.entry->calls * each.entry->untuned_seconds;
    after += each.entry->calls * each.entry->seconds;
  }
  if (timed == 0) return;
  fmt::print("\nTried {} of {}; every winner is verified. The workload takes {} tuned, and {} untuned.\n", timed,
             counted(candidates, "candidate"), format_seconds(after), format_seconds(before));
}

}  // namespace gemmsmith
