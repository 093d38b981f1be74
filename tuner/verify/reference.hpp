#pragma once

#include <optional>
#include <vector>

#include "tuner/verify/products.hpp"

namespace gemmsmith::verification {

/// The true value of an element, and a bound on the error of each part before it is rounded to its type.
struct Expected {
  double real = 0;
  double tolerance = 0;
  double imaginary = 0;
};

/// Whether a right kernel may have stored `found` for this value.
bool admits(DataType type, double value, double tolerance, double found);

/// What each element of the result must be, and how far from it the arithmetic of a right kernel can land.
class Reference {
 public:
  /// A column of the product. Outside grouped problems, its group is its matrix of the batch.
  struct Place {
    std::int64_t group, column;
    std::int64_t pattern_b;
  };

  /// The test case and the inputs outlive it.
  Reference(const TestCase& test, const Inputs& inputs, std::vector<GroupRange> groups, Family family);

  /// For a column of D or of aux. Nothing if no group has it, so that it must stay as it was.
  std::optional<Place> place_of(const Column& column) const;
  /// A row of the product, with C and the bias: what aux gets.
  Expected before_activation(const Place& place, std::int64_t row) const;
  /// A row of D, before D's scale.
  Expected after_activation(const Place& place, std::int64_t row) const;
  /// Sums of exact terms are exact while the terms' magnitudes add up to less than this.
  double exact_below() const { return exact_below_; }

 private:
  /// The products over one range of k, with a bound on the error of their sums.
  struct Sums {
    Products products;
    double error;   // as a share of the largest partial sum
    double spread;  // a bound on partial sums, as a share of the product of the two lines' lengths
  };

  const TestCase& test_;
  const Inputs& inputs_;
  std::vector<GroupRange> groups_;
  std::vector<Sums> sums_;  // one for each depth group, or else one for all
  double roundoff_;         // of the compute type
  double exact_below_;
};

}  // namespace gemmsmith::verification
