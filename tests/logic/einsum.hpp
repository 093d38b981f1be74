#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "logic/operation/operation.hpp"

// Random products in any layout, and their results by plain loops that share no code with the folding.

namespace gemmsmith::test {

using Random = std::mt19937_64;
std::int64_t uniform(Random& random, std::int64_t low, std::int64_t high);
bool one_in(Random& random, int chances);

void for_each_index(const Shape& sizes, const std::function<void(const Shape&)>& visit);
std::size_t place_of(const TensorDescriptor& tensor, const Shape& index);

/// Dimensions in any order in memory, some padded, some reversed. Only an input may repeat elements.
TensorDescriptor random_layout(Random& random, DataType type, const Shape& sizes, bool is_input);

/// An f32 product with alpha = 2 and beta = -3. Its values are small whole numbers, so results are exact.
struct Product {
  static constexpr float kAlpha = 2;
  static constexpr float kBeta = -3;
  /// What lies between elements: it would spoil any result that it reached.
  static constexpr float kPadding = 1e30F;

  Operation operation;  // a tensor's uid is the number of its role
  ByRole<std::vector<float>> memory;
  std::vector<float> expected;  // D's memory afterwards

  std::string describe() const;
};

Product random_contraction(Random& random);
Product random_convolution(Random& random);

}  // namespace gemmsmith::test
