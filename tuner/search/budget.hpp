#pragma once

#include <functional>
#include <limits>
#include <string_view>

namespace gemmsmith {

/// Reads such as `90s`, `10m`, `1.5h` or `1h30m`. A bare number counts seconds.
double parse_duration(std::string_view text);

double steady_seconds();

/// The time that a tuning may take, from its construction.
class Budget {
 public:
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  Budget() : Budget(kUnlimited) {}
  explicit Budget(double seconds, std::function<double()> clock = steady_seconds)
      : clock_(std::move(clock)), start_(clock_()), seconds_(seconds) {}

  bool is_limited() const { return seconds_ != kUnlimited; }
  double elapsed() const { return clock_() - start_; }
  /// No work starts once this is negative.
  double remaining() const { return seconds_ - elapsed(); }
  /// Work that has started is abandoned after this.
  double remaining_with_grace() const { return seconds_ * 1.03 - elapsed(); }

 private:
  std::function<double()> clock_;
  double start_;
  double seconds_;
};

/// Thrown by work that the budget does not allow.
struct OutOfTime {};

}  // namespace gemmsmith
