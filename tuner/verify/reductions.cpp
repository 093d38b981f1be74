#include "tuner/verify/reductions.hpp"

#include <algorithm>
#include <cmath>

#include "logic/types/numeric.hpp"

namespace gemmsmith::verification {

void Reductions::Total::add(double value) {
  sum += value;
  magnitudes += std::abs(value);
}

void Reductions::add_column(std::span<const Expected> activated, std::span<const double> stored) {
  const bool sums_d = problem_.epilogue.bias_gradient == BiasGradient::d;
  if (!problem_.epilogue.amax && !sums_d) return;
  const std::scoped_lock lock(mutex_);
  for (const Expected& element : activated) {
    least_amax_ = std::max(least_amax_, std::abs(element.real) - element.tolerance);
    most_amax_ = std::max(most_amax_, std::abs(element.real) + element.tolerance);
  }
  if (!sums_d) return;
  rows_of_d_.resize(stored.size());
  for (std::size_t row = 0; row < stored.size(); ++row) rows_of_d_[row].add(stored[row]);
}

std::vector<Reductions::Total> Reductions::line_totals(const Lines& lines, std::int64_t count) {
  const std::vector<double> values = lines.panel(0, lines.depth(), 0);
  std::vector<Total> of_patterns(lines.pattern_count());
  for (std::int64_t at = 0; at < std::ssize(values); ++at) of_patterns[at / lines.depth()].add(values[at]);
  std::vector<Total> totals(count);
  for (std::int64_t line = 0; line < count; ++line) totals[line] = of_patterns[lines.pattern_of(0, line)];
  return totals;
}

std::vector<Expected> Reductions::bias_gradient(double exact_below) const {
  const BiasGradient of = problem_.epilogue.bias_gradient;
  const std::vector<Total> totals = of == BiasGradient::a   ? line_totals(inputs_.a, problem_.m)
                                    : of == BiasGradient::b ? line_totals(inputs_.b, problem_.n)
                                                            : rows_of_d_;
  // Errors of rounding to nearest cancel as a random walk does. The terms need not: a bias may give them one sign.
  const auto terms = static_cast<double>(of == BiasGradient::d ? problem_.n : problem_.k);
  const double error = (2 + std::sqrt(terms)) * unit_roundoff(DataType::f32);
  std::vector<Expected> sums;
  sums.reserve(totals.size());
  for (const auto& [sum, magnitudes] : totals) sums.push_back({sum, magnitudes < exact_below ? 0 : error * magnitudes});
  return sums;
}

}  // namespace gemmsmith::verification
