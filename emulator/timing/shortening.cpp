#include "emulator/timing/shortening.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace gemmsmith::emu::timing {
namespace {

/// Enough to fill the queues and the prefetch.
constexpr size_t kWarmingIterations = 4;
/// A multiple of the usual periods: of prefetch depths, and of K steps in a cache line.
constexpr size_t kSteadyIterations = 12;
constexpr size_t kClosingIterations = 2;
constexpr size_t kKeptIterations = kWarmingIterations + kSteadyIterations + kClosingIterations;

/// Places in a wave's events: those from `steady` to `begin` stand for those from `begin` to `end`.
struct Cut {
  size_t steady = 0;
  size_t begin = 0;
  size_t end = 0;
};

/// One cut for each long run of iterations, given where each iteration ends. An iteration that is much longer than
/// the one before it has left the loop and come back.
std::vector<Cut> cuts_between(std::span<const size_t> ends) {
  std::vector<Cut> cuts;
  for (size_t first = 0; first + 1 < ends.size();) {
    const size_t length = ends[first + 1] - ends[first];
    const auto is_alike = [&](size_t other) { return 8 * other <= 9 * length && 8 * length <= 9 * other; };
    size_t last = first + 1;
    while (last + 1 < ends.size() && is_alike(ends[last + 1] - ends[last])) ++last;
    if (last - first > kKeptIterations) {
      cuts.push_back({ends[first + kWarmingIterations], ends[first + kWarmingIterations + kSteadyIterations],
                      ends[last - kClosingIterations]});
    }
    first = last;
  }
  return cuts;
}

size_t events_within(const std::vector<Cut>& cuts) {
  size_t events = 0;
  for (const Cut& cut : cuts) events += cut.end - cut.begin;
  return events;
}

/// Those of the loop that saves most.
std::vector<Cut> best_cuts(const std::vector<Event>& events) {
  std::map<const Instruction*, std::vector<size_t>> iteration_ends;
  for (size_t index = 1; index < events.size(); ++index) {
    if (events[index].instruction <= events[index - 1].instruction)
      iteration_ends[events[index - 1].instruction].push_back(index);
  }
  std::vector<Cut> best;
  for (const auto& [branch, ends] : iteration_ends) {
    if (std::vector<Cut> cuts = cuts_between(ends); events_within(cuts) > events_within(best)) best = std::move(cuts);
  }
  return best;
}

ptrdiff_t barriers_within(const std::vector<Cut>& cuts, std::span<const Event> events) {
  ptrdiff_t barriers = 0;
  for (const Cut& cut : cuts) {
    barriers += std::ranges::count_if(events.subspan(cut.begin, cut.end - cut.begin),
                                      [](const Event& event) { return event.instruction->unit == Unit::barrier; });
  }
  return barriers;
}

}  // namespace

ShortTrace shorten(const Trace& trace) {
  std::vector<std::vector<Cut>> cuts;
  for (const std::vector<Event>& events : trace) {
    cuts.push_back(best_cuts(events));
    // The waves must still meet at the same barriers.
    if (barriers_within(cuts.back(), events) != barriers_within(cuts.front(), trace.front()))
      return {trace, std::vector<double>(trace.size())};
  }

  ShortTrace shortened;
  for (size_t wave = 0; wave < trace.size(); ++wave) {
    const std::span<const Event> events = trace[wave];
    std::vector<Event>& kept = shortened.waves.emplace_back();
    size_t next = 0;
    size_t steady = 0;
    for (const Cut& cut : cuts[wave]) {
      for (; next < cut.begin; ++next) kept.emplace_back(events[next]).is_steady = next >= cut.steady;
      steady += cut.begin - cut.steady;
      next = cut.end;
    }
    kept.insert(kept.end(), events.subspan(next).begin(), events.subspan(next).end());
    shortened.left_out.push_back(static_cast<double>(events_within(cuts[wave])) /
                                 static_cast<double>(std::max<size_t>(steady, 1)));
  }
  return shortened;
}

}  // namespace gemmsmith::emu::timing
