#pragma once

#include <atomic>
#include <span>
#include <string>

#include "tuner/verify/products.hpp"

namespace gemmsmith::verification {

/// What each element of D must be, and how far from it the arithmetic of a right kernel can land.
class Reference {
 public:
  /// The problem and the inputs outlive it.
  Reference(const Problem& problem, DataKind data, const Inputs& inputs, Family family);

  /// Names the first wrong element, if there is one.
  std::string check(const Column& column, std::span<const std::byte> bytes) const;
  /// Whether no element so far was allowed any error.
  bool was_exact() const { return was_exact_; }

 private:
  /// The true value of an element, and a bound on the error of each part before it is rounded to D's type.
  struct Expected {
    double parts[2];
    double tolerance;
  };

  Expected expected(const Column& column, std::int64_t pattern_b, std::int64_t row) const;
  bool admits(double value, double tolerance, double found) const;

  const Problem& problem_;
  const Inputs& inputs_;
  Products products_;
  double roundoff_;         // of the compute type
  double output_roundoff_;  // of D's
  double summation_error_;  // as a share of the largest partial sum
  double spread_;           // a bound on partial sums, as a share of the product of the two lines' lengths
  double exact_below_;      // results of smaller terms are exact
  mutable std::atomic<bool> was_exact_ = true;
};

}  // namespace gemmsmith::verification
