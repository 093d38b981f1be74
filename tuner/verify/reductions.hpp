#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "tuner/verify/reference.hpp"

namespace gemmsmith::verification {

/// What amax and the bias gradient must be. They depend on the whole of D, so this gathers its columns as they are
/// checked, from any thread.
class Reductions {
 public:
  /// All of these outlive it.
  Reductions(const Problem& problem, const Inputs& inputs) : problem_(problem), inputs_(inputs) {}

  /// `activated` is what the column should be before D's scale, and `stored` is what D holds.
  void add_column(std::span<const Expected> activated, std::span<const double> stored);

  Expected amax() const { return {(least_amax_ + most_amax_) / 2, (most_amax_ - least_amax_) / 2}; }
  /// Sums whose terms' magnitudes add up to less than `exact_below` are allowed no error.
  std::vector<Expected> bias_gradient(double exact_below) const;

 private:
  struct Total {
    double sum = 0, magnitudes = 0;
    void add(double value);
  };

  static std::vector<Total> line_totals(const Lines& lines, std::int64_t count);

  const Problem& problem_;
  const Inputs& inputs_;
  std::mutex mutex_;
  double least_amax_ = 0, most_amax_ = 0;
  std::vector<Total> rows_of_d_;
};

}  // namespace gemmsmith::verification
