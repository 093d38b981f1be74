#include "tuner/search/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmsmith {
namespace {

// Standard deviations of the cost model's error, by cause, as logarithms.
constexpr double kErrorOfAll = 0.5;
constexpr double kErrorOfSimilarCandidates = 0.15;
constexpr double kErrorOfOneKernel = 0.03;
constexpr double kErrorPerHandicap = 0.3;
constexpr double kMeasurementNoise = 0.015;
/// The distance, in octaves of a tile's side, at which errors stop being alike.
constexpr double kLikenessOctaves = 1.2;
/// Each lesson costs time in proportion to those before it, and later ones change little.
constexpr std::size_t kMostLessons = 200;

std::vector<double> features_of(const Solution& solution) {
  const Kernel& kernel = *solution.kernel;
  std::vector<double> features;
  const auto add = [&](double weight, double value) {
    features.push_back(weight * std::log2(value) / kLikenessOctaves);
  };
  add(1, kernel.tile.m);
  add(1, kernel.tile.n);
  add(0.5, kernel.tile.k);
  add(0.5, kernel.waves.m);
  add(0.5, kernel.waves.n);
  add(0.7, solution.options.split_k);
  add(0.5, solution.options.split_k > 1 ? 2 : 1);
  add(0.1, 1 + solution.options.tile_group);
  const auto add_trait = [&]<class T>(std::string_view, const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) add(0.5, 1 + static_cast<double>(value));
  };
  std::visit([&](auto traits) { traits.fields(add_trait); }, kernel.traits);
  return features;
}

double squared(double value) { return value * value; }

}  // namespace

double Forecast::Belief::optimistic(double deviations) const {
  return mean - deviations * std::sqrt(std::max(variance, 0.0));
}

double Forecast::prior_covariance(const Belief& left, const Belief& right) {
  const double distance = std::transform_reduce(left.features.begin(), left.features.end(), right.features.begin(), 0.0,
                                                std::plus{}, [](double from, double to) { return squared(from - to); });
  return squared(kErrorOfAll) + squared(kErrorOfSimilarCandidates) * std::exp(-distance / 2) +
         (left.kernel == right.kernel ? squared(kErrorOfOneKernel) : 0) +
         squared(kErrorPerHandicap) * left.handicap * right.handicap;
}

Forecast::Forecast(std::span<const Candidate> candidates) {
  const double favourite = std::ranges::min(candidates, {}, &Candidate::predicted_seconds).predicted_seconds;
  for (const auto& [solution, seconds] : candidates) {
    Belief belief{solution.kernel, features_of(solution), std::log(seconds / favourite), std::log(seconds)};
    belief.variance = prior_covariance(belief, belief);
    beliefs_.push_back(std::move(belief));
  }
}

std::optional<std::size_t> Forecast::most_promising() const {
  const auto best = std::ranges::min_element(
      beliefs_, {}, [](const Belief& belief) { return std::pair(belief.tried, belief.optimistic(1.5)); });
  return best->tried ? std::nullopt : std::optional<std::size_t>(best - beliefs_.begin());
}

bool Forecast::might_beat(double seconds) const {
  return std::ranges::any_of(
      beliefs_, [&](const Belief& belief) { return !belief.tried && belief.optimistic(3) < std::log(seconds); });
}

void Forecast::learn(std::size_t index, std::optional<double> seconds) {
  beliefs_[index].tried = true;
  const Belief measured = beliefs_[index];
  if (!seconds || measured.factor.size() == kMostLessons) return;
  const double deviation = std::sqrt(std::max(measured.variance, 0.0) + squared(kMeasurementNoise));
  // One freak, such as a kernel that falls off a cliff, must not condemn its neighbours.
  const double surprise = std::clamp((std::log(*seconds) - measured.mean) / deviation, -6.0, 3.0);
  for (Belief& belief : beliefs_) {
    if (belief.tried) continue;
    const double explained =
        std::transform_reduce(belief.factor.begin(), belief.factor.end(), measured.factor.begin(), 0.0);
    const double weight = (prior_covariance(belief, measured) - explained) / deviation;
    belief.factor.push_back(weight);
    belief.mean += weight * surprise;
    belief.variance -= squared(weight);
  }
}

}  // namespace gemmsmith
