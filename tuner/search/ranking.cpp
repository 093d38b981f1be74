#include "tuner/search/ranking.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "tuner/measure/median.hpp"
#include "tuner/search/forecast.hpp"

namespace gemmsmith {
namespace {

// Screening.
/// A GPU that has idled runs above the clock that it can sustain, which would flatter the first candidates.
constexpr double kWarmUpSeconds = 30e-3;
constexpr double kScreeningSampleSeconds = 0.4e-3;
constexpr std::size_t kLeastScreened = 6;
constexpr std::size_t kCandidatesPerScreened = 5;
/// A first launch pays for cold code and for the timer.
constexpr double kHopelessRatio = 1.4, kFirstLaunchSeconds = 25e-6;

// The race.
constexpr double kRaceSampleSeconds = 2.5e-3;
constexpr std::size_t kMostChallengers = 8;
constexpr int kLeastRounds = 3;
/// How far behind the leader a challenger may be to enter each round. Early margins are wide, as early times are noisy.
constexpr double kMargins[] = {1.12, 1.08, 1.05, 1.04, 1.03, 1.025, 1.02, 1.02};
constexpr double kStandardErrors = 3;

/// The cost model can hardly tell kernels of one tile apart, so they would fill the shortlist.
constexpr std::size_t kModelledKernels = 8, kModelledPerTile = 2;

struct Runner {
  Solution solution;
  double seconds = 0;  // the median of its samples, once it has any
  std::vector<double> samples;
};

/// The logarithm of the speed-up. Samples of one round are compared, so that a drifting clock cancels.
double gain(const Runner& challenger, const Runner& incumbent, std::size_t round) {
  return std::log(incumbent.samples[round] / challenger.samples[round]);
}

class Contest {
 public:
  Contest(Lab& lab, const Problem& problem, const Effort& effort)
      : lab_(lab), problem_(problem), effort_(effort), start_(lab.busy_seconds()) {}

  Ranking run(std::span<const Candidate> candidates) {
    if (!screen(candidates) || !race()) return ranking_;
    for (const Runner& runner : runners_) {
      ranking_.finalists.push_back({runner.solution, runner.seconds, is_surely_faster(runner)});
    }
    return ranking_;
  }

 private:
  Job job_for(const Solution& solution, double sample_seconds, double hopeless_seconds = Budget::kUnlimited) const {
    return {Task::time, {problem_}, solution.options, sample_seconds, hopeless_seconds};
  }

  /// What an earlier run measured costs nothing, so it is never cut.
  bool can_afford(const Solution& solution, const std::string& step, double share_of_time) {
    const bool can = lab_.busy_seconds() - start_ < share_of_time * effort_.seconds ||
                     lab_.has_answer(job_for(solution, 0), *solution.kernel, step);
    ranking_.was_cut_short = ranking_.was_cut_short || !can;
    return can;
  }

  /// False if the incumbent fails.
  bool screen(std::span<const Candidate> candidates) {
    const std::size_t most = effort_.reach == Reach::all
                                 ? candidates.size()
                                 : std::max(kLeastScreened, candidates.size() / kCandidatesPerScreened);
    const Solution& incumbent = candidates.front().solution;
    if (!lab_.ask(job_for(incumbent, kWarmUpSeconds), *incumbent.kernel, "warm-up")) return false;
    Forecast forecast(candidates);
    double best = Budget::kUnlimited;
    for (std::optional<std::size_t> next = 0; next && runners_.size() < most; next = forecast.most_promising()) {
      const Solution& solution = candidates[*next].solution;
      if (runners_.size() >= kLeastScreened) {
        if (effort_.reach == Reach::promising && !forecast.might_beat(best)) break;
        if (!can_afford(solution, "screen", 0.5)) break;
      }
      const Job job = job_for(solution, kScreeningSampleSeconds, kHopelessRatio * best + kFirstLaunchSeconds);
      const std::optional<double> seconds = lab_.ask(job, *solution.kernel, "screen");
      if (!seconds && runners_.empty()) return false;
      forecast.learn(*next, seconds);
      if (!seconds) continue;
      runners_.push_back({solution, *seconds});
      best = std::min(best, *seconds);
    }
    ranking_.timed = runners_.size();
    return true;
  }

  /// Sorts the challengers, and drops those that have failed or fallen behind. The incumbent always stays.
  void drop_stragglers(double margin) {
    auto challengers = std::views::drop(runners_, 1);
    const auto failed = std::ranges::remove_if(
        challengers, [&](const Runner& runner) { return lab_.is_barred(*runner.solution.kernel); });
    runners_.erase(failed.begin(), runners_.end());
    std::ranges::stable_sort(runners_.begin() + 1, runners_.end(), {}, &Runner::seconds);
    const double limit = margin * std::ranges::min(runners_, {}, &Runner::seconds).seconds;
    while (runners_.size() > 1 && (runners_.size() > 1 + kMostChallengers || runners_.back().seconds > limit)) {
      runners_.pop_back();
    }
  }

  /// Times are comparable only within one race, so the journal knows a race by its field.
  std::string name_of_race() const {
    std::string field;
    for (const Runner& runner : runners_) field += solution_name(runner.solution) + ' ';
    return fmt::format("race {:08x}", XXH32(field.data(), field.size(), 0));
  }

  /// A second look must not replace a whole race's result with a shorter one's.
  bool is_worth_a_round(const std::string& step) {
    return runners_.size() > 1 && (effort_.reach == Reach::a_fifth || can_afford(runners_.front().solution, step, 0.9));
  }

  /// False if a runner fails.
  bool race() {
    drop_stragglers(kMargins[0]);
    const std::string name = name_of_race();
    for (int round = 0; round < std::ssize(kMargins); ++round) {
      drop_stragglers(kMargins[round]);
      const std::string step = fmt::format("{} round {}", name, round + 1);
      if (round >= kLeastRounds && !is_worth_a_round(step)) break;
      for (std::size_t place = 0; place < runners_.size(); ++place) {
        // Each runs early in one round and late in the next.
        Runner& runner = runners_[round % 2 == 0 ? place : runners_.size() - 1 - place];
        const std::optional<double> seconds =
            lab_.ask(job_for(runner.solution, kRaceSampleSeconds), *runner.solution.kernel, step);
        if (!seconds) return false;
        runner.samples.push_back(*seconds);
        runner.seconds = median(runner.samples);
      }
      for (std::size_t place = 1; place < runners_.size() && round > 0; ++place) {
        const Runner& runner = runners_[place];
        wobbles_.push_back(std::abs(gain(runner, runners_[0], round) - gain(runner, runners_[0], round - 1)));
      }
    }
    drop_stragglers(Budget::kUnlimited);
    return true;
  }

  bool is_surely_faster(const Runner& challenger) const {
    if (wobbles_.empty()) return false;
    std::vector<double> gains(challenger.samples.size());
    for (std::size_t round = 0; round < gains.size(); ++round) gains[round] = gain(challenger, runners_[0], round);
    // For normal noise, the standard error of a median is 1.31 median wobbles over the root of the count.
    const double standard_error = 1.31 * median(wobbles_) / std::sqrt(static_cast<double>(gains.size()));
    return median(gains) > kStandardErrors * standard_error;
  }

  Lab& lab_;
  const Problem& problem_;
  const Effort& effort_;
  double start_;
  std::vector<Runner> runners_;  // the incumbent first
  /// How much gains changed from one round to the next. One runner has too few samples to tell the noise.
  std::vector<double> wobbles_;
  Ranking ranking_;
};

}  // namespace

Ranking rank_by_measuring(Lab& lab, const Problem& problem, std::span<const Candidate> candidates,
                          const Effort& effort) {
  return Contest(lab, problem, effort).run(candidates);
}

Ranking rank_by_modelling(Lab& lab, const Problem& problem, std::span<const Candidate> candidates,
                          const Effort& effort) {
  std::vector<Solution> shortlist;
  std::set<std::string_view> kernels;
  std::map<std::pair<int, int>, std::size_t> per_tile;
  for (const auto& [solution, predicted] : candidates) {
    // The cost model has already put each kernel's best options first.
    const Kernel& kernel = *solution.kernel;
    // It knows nothing of a hand-edited kernel's code, so such a kernel always gets its turn.
    const bool is_wanted = kernels.insert(kernel.name).second &&
                           (is_own_kernel(kernel) || (shortlist.size() < kModelledKernels &&
                                                      ++per_tile[{kernel.tile.m, kernel.tile.n}] <= kModelledPerTile));
    if (!is_wanted && effort.reach != Reach::all) continue;
    shortlist.push_back(solution);
    lab.expect(kernel);
  }
  Ranking ranking;
  std::vector<Finalist>& finalists = ranking.finalists;
  for (const Solution& solution : shortlist) {
    const std::optional<double> seconds =
        lab.ask({Task::model, {problem}, solution.options}, *solution.kernel, "model");
    if (!seconds && finalists.empty()) return ranking;
    if (seconds) finalists.push_back({solution, *seconds, !finalists.empty() && *seconds < finalists.front().seconds});
  }
  std::ranges::stable_sort(finalists.begin() + 1, finalists.end(), {}, &Finalist::seconds);
  ranking.timed = finalists.size();
  return ranking;
}

}  // namespace gemmsmith
