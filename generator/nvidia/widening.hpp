#pragma once

#include <array>

#include "generator/nvidia/quantised.hpp"
#include "logic/gemm/problem.hpp"

// Weights of 4 or 8 bits become pairs of B's type, which is what a register of a matrix instruction holds.

namespace gemmsmith::ptx {

inline DataType weight_scale_type(const GemmTypes& types) {
  return types.a == DataType::e2m1 ? DataType::e8m0 : types.b;
}

/// The scale and the offset of a block of weights, in one word.
Value weight_terms(const GemmTypes& types, const ScaleSource::Bits& bits);

/// Widens the pairs that lie at one place in a word.
class Widening {
 public:
  /// The lowest bit of a weight within each half of the word: 0, or 4 for a byte's upper nibble. Those of `e2m1` must
  /// be alike. Two 8-bit floats fill the lower half.
  using Shifts = std::array<int, 2>;

  /// ptxas would set a register to a constant anew for each use. So it must not be able to tell that `zero` is 0.
  Widening(const GemmTypes& types, const Shifts& shifts, const Value& zero);

  /// The word's other bits do not matter.
  Value widen(const Value& word, const Value& terms) const;

 private:
  Value unscaled(const Value& word) const;

  Writer& w_;
  DataType stored_, wide_;
  Shifts shifts_;
  /// A pair of weights, before their scale, is one FMA of some bits with these.
  Value factors_, addends_;
};

}  // namespace gemmsmith::ptx
