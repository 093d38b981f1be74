#pragma once

#include <atomic>
#include <span>
#include <string>

#include "tuner/verify/reductions.hpp"

namespace gemmsmith::verification {

/// Holds what one execution stored against the reference. Each check names the first wrong element, if there is one.
/// They may come from many threads.
class ResultCheck {
 public:
  /// All of these outlive it.
  ResultCheck(const TestCase& test, const Inputs& inputs, const Reference& reference)
      : test_(test), inputs_(inputs), reference_(reference), reductions_(test.problem, inputs) {}

  /// Takes a column of anything that the problem writes. amax and the bias gradient must come after all of D.
  std::string check(const MatrixShape& output, const Column& column, std::span<const std::byte> bytes);
  /// Whether no element so far was allowed any error.
  bool was_exact() const { return was_exact_; }

 private:
  std::vector<Expected> expected_column(Role role, const Reference::Place& place, std::span<const double> found);
  std::string check_untouched(const MatrixShape& output, const Column& column, std::span<const std::byte> bytes) const;

  const TestCase& test_;
  const Inputs& inputs_;
  const Reference& reference_;
  Reductions reductions_;
  std::atomic<bool> was_exact_ = true;
};

}  // namespace gemmsmith::verification
