// Least squares by the Levenberg-Marquardt method, in the logarithms of the constants and of the times.

#include "bench/hopper_costs/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmsmith::bench {
namespace {

using Point = std::vector<double>;
using Errors = std::vector<double>;

/// A kernel this far behind the best, by measurement and by prediction, counts half.
constexpr double kContention = 0.08;
/// An error common to all of a problem's kernels changes no choice, so most of it is forgiven.
constexpr double kForgiven = 0.7;
/// Errors beyond this count linearly, as the chip's clock makes outliers.
constexpr double kOutlier = 0.06;
/// Holds constants that the timings say nothing about.
constexpr double kTether = 0.004;

Constants constants_at(Point point) {
  for (double& logarithm : point) logarithm = std::exp(logarithm);
  return point;
}

double dot(const Errors& left, const Errors& right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

class Objective {
 public:
  Objective(const std::vector<Survey>& surveys, const Model& model, const Point& start)
      : surveys_(surveys), model_(model), start_(start) {
    for (const Survey& survey : surveys) {
      std::vector<double>& weights = weights_.emplace_back(model(survey, constants_at(start)));
      const double favourite = std::ranges::min(weights);
      for (std::size_t i = 0; i < weights.size(); ++i) {
        const double behind = std::min(weights[i] / favourite, survey.timings[i].seconds / survey.best_seconds()) - 1;
        weights[i] = 1 / (1 + std::pow(behind / kContention, 2));
      }
      const double total = std::reduce(weights.begin(), weights.end());
      for (double& weight : weights) weight /= total;
    }
  }

  Errors operator()(const Point& point) const {
    Errors all;
    for (std::size_t index = 0; index < surveys_.size(); ++index) {
      Errors errors = model_(surveys_[index], constants_at(point));
      for (std::size_t i = 0; i < errors.size(); ++i)
        errors[i] = std::log(errors[i] / surveys_[index].timings[i].seconds);
      const double common = dot(errors, weights_[index]);
      for (std::size_t i = 0; i < errors.size(); ++i) {
        const double error = errors[i] - kForgiven * common;
        all.push_back(error * std::sqrt(weights_[index][i] / std::hypot(1.0, error / kOutlier)));
      }
    }
    for (std::size_t i = 0; i < point.size(); ++i) all.push_back(kTether * (point[i] - start_[i]));
    return all;
  }

 private:
  const std::vector<Survey>& surveys_;
  const Model& model_;
  Point start_;
  std::vector<std::vector<double>> weights_;
};

/// Gauss-Jordan elimination, which needs no pivoting as the damped matrix is positive definite.
Point solve(std::vector<Point> matrix, Point right, double damping) {
  const std::size_t unknowns = right.size();
  for (std::size_t i = 0; i < unknowns; ++i) matrix[i][i] += damping;
  for (std::size_t pivot = 0; pivot < unknowns; ++pivot) {
    for (std::size_t row = 0; row < unknowns; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = 0; column < unknowns; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t i = 0; i < unknowns; ++i) right[i] /= matrix[i][i];
  return right;
}

/// One step downhill, or none if there is none to be found.
Point improve(const Objective& objective, const Point& point) {
  constexpr double kNudge = 1e-4;
  const Errors errors = objective(point);
  const std::size_t unknowns = point.size();
  std::vector<Errors> slopes(unknowns);
  for (std::size_t i = 0; i < unknowns; ++i) {
    Point nudged = point;
    nudged[i] += kNudge;
    slopes[i] = objective(nudged);
    for (std::size_t j = 0; j < errors.size(); ++j) slopes[i][j] = (slopes[i][j] - errors[j]) / kNudge;
  }
  std::vector<Point> curvature(unknowns, Point(unknowns));
  Point gradient(unknowns);
  for (std::size_t i = 0; i < unknowns; ++i) {
    gradient[i] = dot(slopes[i], errors);
    for (std::size_t j = 0; j <= i; ++j) curvature[i][j] = curvature[j][i] = dot(slopes[i], slopes[j]);
  }
  for (const double damping : {1e-3, 1e-2, 1e-1, 1.0, 10.0}) {
    Point next = solve(curvature, gradient, damping);
    for (std::size_t i = 0; i < unknowns; ++i) next[i] = point[i] - std::clamp(next[i], -1.0, 1.0);
    const Errors next_errors = objective(next);
    if (dot(next_errors, next_errors) < dot(errors, errors)) return next;
  }
  return point;
}

}  // namespace

Constants fit_constants(const std::vector<Survey>& surveys, const Model& model, const Constants& start) {
  constexpr int kSteps = 10;
  constexpr double kLeast = 1e-9;
  Point point = start;
  for (double& value : point) value = std::log(std::max(value, kLeast));
  const Objective objective(surveys, model, point);
  for (int step = 0; step < kSteps; ++step) point = improve(objective, point);
  return constants_at(point);
}

}  // namespace gemmsmith::bench
