#include "bench/whole_kernels/fit.hpp"

#include <algorithm>
#include <cmath>

namespace gemmsmith::bench {
namespace {

using emu::timing::Calibration;
using Vector = std::vector<double>;

constexpr int kSteps = 6;
/// The simulation counts whole cycles, so that a much smaller change of a constant would show only noise.
constexpr double kProbe = 0.08;
/// Halving or doubling a constant costs as much as an error of 3% in one observation.
constexpr double kPull = 0.045;
/// Errors beyond this count by their size and not by its square.
constexpr double kOutlier = 0.1;

double squared_length(const Vector& vector) {
  double sum = 0;
  for (const double value : vector) sum += value * value;
  return sum;
}

/// The x that brings `residuals + columns * x` nearest to zero, by Gauss-Seidel sweeps.
Vector least_squares(const std::vector<Vector>& columns, Vector residuals, double damping) {
  Vector x(columns.size());
  for (int sweep = 0; sweep < 2000; ++sweep) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      double slope = damping * x[j];
      for (std::size_t i = 0; i < residuals.size(); ++i) slope += columns[j][i] * residuals[i];
      const double change = -slope / (squared_length(columns[j]) + damping);
      x[j] += change;
      for (std::size_t i = 0; i < residuals.size(); ++i) residuals[i] += columns[j][i] * change;
    }
  }
  return x;
}

}  // namespace

Calibration fit(std::span<const Observation> observations, std::span<const FreeConstant> constants, Calibration start) {
  const auto residuals_of = [&](const Calibration& calibration) {
    Vector residuals;
    for (const auto& [subject, seconds] : observations) {
      const double error = std::log(subject->model(calibration, false).seconds / seconds);
      residuals.push_back(error / std::pow(1 + error * error / (kOutlier * kOutlier), 0.25));
    }
    for (const FreeConstant& constant : constants)
      residuals.push_back(kPull * std::log(calibration.*constant.member / start.*constant.member));
    return residuals;
  };

  Calibration best = start;
  Vector residuals = residuals_of(best);
  for (int step = 0; step < kSteps; ++step) {
    std::vector<Vector> slopes;
    for (const FreeConstant& constant : constants) {
      Calibration probe = best;
      probe.*constant.member *= std::exp(kProbe);
      Vector& slope = slopes.emplace_back(residuals_of(probe));
      std::ranges::transform(slope, residuals, slope.begin(),
                             [](double after, double before) { return (after - before) / kProbe; });
    }
    const Calibration from = best;
    const Vector from_residuals = residuals;
    for (const double damping : {0.003, 0.03, 0.3}) {
      const Vector changes = least_squares(slopes, from_residuals, damping);
      Calibration trial = from;
      for (std::size_t j = 0; j < constants.size(); ++j)
        trial.*constants[j].member = std::min(from.*constants[j].member * std::exp(changes[j]), constants[j].most);
      if (Vector tried = residuals_of(trial); squared_length(tried) < squared_length(residuals)) {
        best = trial;
        residuals = std::move(tried);
      }
    }
    if (squared_length(residuals) > 0.98 * squared_length(from_residuals)) break;
  }
  return best;
}

}  // namespace gemmsmith::bench
