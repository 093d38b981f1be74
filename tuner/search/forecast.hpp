#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tuner/search/workload.hpp"

namespace gemmsmith {

/// The cost model's predictions for one problem, corrected by each measurement.
///
/// The model's error is taken to be a Gaussian process over the candidates' parameters: what is learnt of one candidate
/// moves the forecast for its like, and candidates unlike any that was measured stay uncertain, and so worth a try.
class Forecast {
 public:
  explicit Forecast(std::span<const Candidate> candidates);

  /// The untried candidate with the best optimistic forecast.
  std::optional<std::size_t> most_promising() const;
  /// Whether any untried candidate has more than a remote chance of taking less than this.
  bool might_beat(double seconds) const;
  /// Marks a candidate as tried. It has no time if it failed.
  void learn(std::size_t index, std::optional<double> seconds);

 private:
  /// Times are logarithms.
  struct Belief {
    const Kernel* kernel;
    std::vector<double> features;
    double handicap;  // how far the model puts it behind its favourite
    double mean, variance;
    /// Its row of the Cholesky factor of the covariance with the measured candidates.
    std::vector<double> factor;
    bool tried = false;

    double optimistic(double deviations) const;
  };

  static double prior_covariance(const Belief& left, const Belief& right);

  std::vector<Belief> beliefs_;
};

}  // namespace gemmsmith
