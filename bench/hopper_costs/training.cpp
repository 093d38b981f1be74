// Gradient descent by Adam, with one problem's timings to a step.

#include "bench/hopper_costs/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <valarray>

namespace gemmsmith::bench {
namespace {

using hopper::Correction;

// Chosen by the loss of selection on problems that were held out.
constexpr int kEpochs = 120;
constexpr float kFirstRate = 1.5e-3F;
constexpr float kDecay = 0.03F;
/// A kernel this far behind the best, by measurement and by prediction, counts half.
constexpr float kContention = 0.06F;
/// An error common to all of a problem's kernels changes no choice, so most of it is forgiven.
constexpr float kForgiven = 0.8F;
/// Errors beyond this count linearly.
constexpr float kOutlier = 0.03F;
/// Selection is taught as if it were blind to differences this small, so that its loss has a slope.
constexpr float kBlur = 0.02F;
constexpr float kWeightOfSelection = 0.8F;

using Numbers = std::valarray<float>;

/// One problem, with an example for each of its timings.
struct Lesson {
  std::vector<hopper::Clues> clues;
  /// The formula's time over the measured one, and the measured time over the problem's best.
  Numbers formula, behind;
};

Lesson lesson_of(const Survey& survey, const hopper::WgmmaCosts& costs) {
  Lesson lesson{{}, Numbers(survey.timings.size()), Numbers(survey.timings.size())};
  const double best = survey.best_seconds();
  for (std::size_t i = 0; const auto& [kernel, split_k, seconds] : survey.timings) {
    const hopper::WgmmaModel model(kernel, survey.problem, hardware_for("sm_90a"), costs);
    const hopper::WgmmaModel::Account account = model.account(split_k);
    lesson.clues.push_back(clues_of(model, account));
    lesson.formula[i] = static_cast<float>(1e-9 * account.nanoseconds / seconds);
    lesson.behind[i++] = static_cast<float>(seconds / best);
  }
  return lesson;
}

/// The slope of the loss along each example's share. It wants the contenders' times right, and the best one first.
Numbers slopes_of(const Lesson& lesson, const Numbers& shares) {
  const Numbers ratios = lesson.formula * (1.0F + shares).apply([](float factor) { return std::max(factor, 0.1F); });
  Numbers predicted = ratios * lesson.behind;
  predicted /= predicted.min();

  Numbers weights(shares.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = 1 / (1 + std::pow((std::min(predicted[i], lesson.behind[i]) - 1) / kContention, 2.0F));
  weights /= weights.sum();
  Numbers errors = std::log(ratios);
  errors -= kForgiven * (errors * weights).sum();
  errors = errors.apply([](float error) { return std::clamp(error, -kOutlier, kOutlier); });

  Numbers chances = std::exp((1.0F - predicted) / kBlur) + 1e-9F;
  chances /= chances.sum();
  return weights * errors - kWeightOfSelection * chances * (lesson.behind - (chances * lesson.behind).sum());
}

Correction gradient_of(const Correction& network, const Lesson& lesson) {
  std::vector<Correction::Units> sums;
  Numbers shares(lesson.clues.size());
  for (std::size_t i = 0; i < shares.size(); ++i)
    shares[i] = network.share(sums.emplace_back(network.sums_of(lesson.clues[i])));
  const Numbers slopes = slopes_of(lesson, shares);

  Correction gradient;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    Correction::Units inner_slopes;
    for (std::size_t unit = 0; unit < inner_slopes.size(); ++unit) {
      gradient.outer[unit] += slopes[i] * std::abs(sums[i][unit]);
      inner_slopes[unit] = std::copysign(1.0F, sums[i][unit]) * slopes[i] * network.outer[unit];
    }
    for (std::size_t clue = 0; clue < gradient.inner.size(); ++clue) {
      const float value = lesson.clues[i][clue];
      for (std::size_t unit = 0; unit < inner_slopes.size(); ++unit)
        gradient.inner[clue][unit] += value * inner_slopes[unit];
    }
  }
  return gradient;
}

class Adam {
 public:
  void step(Correction& network, const Correction& gradient, float rate) {
    for (std::size_t clue = 0; clue < network.inner.size(); ++clue)
      step(network.inner[clue], gradient.inner[clue], mean_.inner[clue], square_.inner[clue], rate);
    step(network.outer, gradient.outer, mean_.outer, square_.outer, rate / 4);
  }

 private:
  using Units = Correction::Units;

  static void step(Units& weights, const Units& gradient, Units& mean, Units& square, float rate) {
    for (std::size_t unit = 0; unit < weights.size(); ++unit) {
      const float slope = gradient[unit] + 1e-12F;  // keeps the averages of idle units out of the slow denormals
      mean[unit] += 0.1F * (slope - mean[unit]);
      square[unit] += 0.002F * (slope * slope - square[unit]);
      weights[unit] -= rate * (mean[unit] / (std::sqrt(square[unit]) + 1e-7F) + kDecay * weights[unit]);
    }
  }

  Correction mean_, square_;
};

}  // namespace

Correction train_correction(const std::vector<Survey>& surveys, const hopper::WgmmaCosts& costs) {
  std::vector<Lesson> lessons;
  lessons.reserve(surveys.size());
  for (const Survey& survey : surveys) lessons.push_back(lesson_of(survey, costs));

  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.3F);
  Correction network;
  for (Correction::Units& row : network.inner) std::ranges::generate(row, [&] { return normal(random); });
  Adam adam;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    std::ranges::shuffle(lessons, random);
    const float rate = kFirstRate * static_cast<float>(kEpochs - epoch) / static_cast<float>(kEpochs);
    for (const Lesson& lesson : lessons) adam.step(network, gradient_of(network, lesson), rate);
  }
  return network;
}

std::string to_source(const Correction& correction) {
  const auto row = [](const Correction::Units& units) {
    const auto half = std::ssize(units) / 2;
    return fmt::format("{{{:.3f}F,\n {:.3f}F}}", fmt::join(units.begin(), units.begin() + half, "F, "),
                       fmt::join(units.begin() + half, units.end(), "F, "));
  };
  std::string text = "// Written by bench_hopper_costs: the weights of each clue, and then those of the units.\n{{\n";
  for (const Correction::Units& units : correction.inner) text += row(units) + ",\n";
  return text + "}},\n" + row(correction.outer) + "\n";
}

}  // namespace gemmsmith::bench
