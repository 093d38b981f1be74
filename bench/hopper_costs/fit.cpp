// Least squares by the Levenberg-Marquardt method, in the logarithms of the constants and of the times.

#include "bench/hopper_costs/fit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace gemmsmith::bench {
namespace {

using hopper::WgmmaCosts;

constexpr std::size_t kUnknowns = sizeof(WgmmaCosts) / sizeof(double);
using Point = std::array<double, kUnknowns>;
using Errors = std::vector<double>;

/// A kernel this far behind the best, by measurement and by prediction, counts half.
constexpr double kContention = 0.08;
/// An error common to all of a problem's kernels changes no choice, so most of it is forgiven.
constexpr double kForgiven = 0.7;
/// Errors beyond this count linearly, as the chip's clock makes outliers.
constexpr double kOutlier = 0.06;
/// Holds constants that the timings say nothing about.
constexpr double kTether = 0.004;

WgmmaCosts costs_at(Point point) {
  for (double& logarithm : point) logarithm = std::exp(logarithm);
  return std::bit_cast<WgmmaCosts>(point);
}

double dot(const Errors& left, const Errors& right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

class Objective {
 public:
  Objective(const std::vector<Survey>& surveys, const Point& start) : surveys_(surveys), start_(start) {
    for (const Survey& survey : surveys) {
      std::vector<double>& weights = weights_.emplace_back(survey.predict(costs_at(start)));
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
      Errors errors = surveys_[index].predict(costs_at(point));
      for (std::size_t i = 0; i < errors.size(); ++i)
        errors[i] = std::log(errors[i] / surveys_[index].timings[i].seconds);
      const double common = dot(errors, weights_[index]);
      for (std::size_t i = 0; i < errors.size(); ++i) {
        const double error = errors[i] - kForgiven * common;
        all.push_back(error * std::sqrt(weights_[index][i] / std::hypot(1.0, error / kOutlier)));
      }
    }
    for (std::size_t i = 0; i < kUnknowns; ++i) all.push_back(kTether * (point[i] - start_[i]));
    return all;
  }

 private:
  const std::vector<Survey>& surveys_;
  Point start_;
  std::vector<std::vector<double>> weights_;
};

/// Gauss-Jordan elimination, which needs no pivoting as the damped matrix is positive definite.
Point solve(std::array<Point, kUnknowns> matrix, Point right, double damping) {
  for (std::size_t i = 0; i < kUnknowns; ++i) matrix[i][i] += damping;
  for (std::size_t pivot = 0; pivot < kUnknowns; ++pivot) {
    for (std::size_t row = 0; row < kUnknowns; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = 0; column < kUnknowns; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t i = 0; i < kUnknowns; ++i) right[i] /= matrix[i][i];
  return right;
}

/// One step downhill, or none if there is none to be found.
Point improve(const Objective& objective, const Point& point) {
  constexpr double kNudge = 1e-4;
  const Errors errors = objective(point);
  std::array<Errors, kUnknowns> slopes;
  for (std::size_t i = 0; i < kUnknowns; ++i) {
    Point nudged = point;
    nudged[i] += kNudge;
    slopes[i] = objective(nudged);
    for (std::size_t j = 0; j < errors.size(); ++j) slopes[i][j] = (slopes[i][j] - errors[j]) / kNudge;
  }
  std::array<Point, kUnknowns> curvature{};
  Point gradient{};
  for (std::size_t i = 0; i < kUnknowns; ++i) {
    gradient[i] = dot(slopes[i], errors);
    for (std::size_t j = 0; j <= i; ++j) curvature[i][j] = curvature[j][i] = dot(slopes[i], slopes[j]);
  }
  for (const double damping : {1e-3, 1e-2, 1e-1, 1.0, 10.0}) {
    Point next = solve(curvature, gradient, damping);
    for (std::size_t i = 0; i < kUnknowns; ++i) next[i] = point[i] - std::clamp(next[i], -1.0, 1.0);
    const Errors next_errors = objective(next);
    if (dot(next_errors, next_errors) < dot(errors, errors)) return next;
  }
  return point;
}

}  // namespace

WgmmaCosts fit_costs(const std::vector<Survey>& surveys, const WgmmaCosts& start) {
  constexpr int kSteps = 10;
  auto point = std::bit_cast<Point>(start);
  for (double& value : point) value = std::log(value);
  const Objective objective(surveys, point);
  for (int step = 0; step < kSteps; ++step) point = improve(objective, point);
  return costs_at(point);
}

}  // namespace gemmsmith::bench
