#pragma once

#include <vector>

#include "logic/gemm/groups.hpp"
#include "tuner/verify/inputs.hpp"

namespace gemmsmith::verification {

/// The f64 product of each pattern of A with each pattern of B, over a range of k.
struct Products {
  Products(const Lines& a, bool conjugate_a, const Lines& b, bool conjugate_b, GroupRange steps);

  /// Column-major, with a row for each pattern of A. `imaginary` is empty for real types.
  std::vector<double> real, imaginary;
  /// The Euclidean length of each pattern.
  std::vector<double> length_a, length_b;
};

}  // namespace gemmsmith::verification
