#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "logic/gemm/epilogue.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith {

/// Something beyond D = alpha * op(A) * op(B) that a problem may need and a kernel may implement. Tables store the
/// names, so the numbers are free to change.
enum class Feature : std::uint8_t {
  pointer_arrays,
  reads_c,
  bias,
  tensor_scales,  // of A or B
  vector_scales,
  output_scale,
  bias_along_n,
  c_type,
  aux_output,
  amax,
  bias_gradient,
  column_groups,
  depth_groups,
  counted_groups,
  block_scales,   // of any mode but mx
  line_scales_a,  // A's blocks may be single lines
  mx_scales,
  strided_scales,
  first_activation,  // the others follow, in the order of Activation
};

/// Takes any activation but `none`.
constexpr Feature feature_of(Activation activation) {
  return static_cast<Feature>(static_cast<int>(Feature::first_activation) + static_cast<int>(activation) - 1);
}

class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) bits_ |= std::uint64_t{1} << static_cast<int>(feature);
  }

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(Feature feature) const { return includes({feature}); }
  constexpr bool includes(Features others) const { return (others - *this).empty(); }

  friend constexpr Features operator|(Features left, Features right) { return from_bits(left.bits_ | right.bits_); }
  friend constexpr Features operator&(Features left, Features right) { return from_bits(left.bits_ & right.bits_); }
  friend constexpr Features operator-(Features left, Features right) { return from_bits(left.bits_ & ~right.bits_); }
  auto operator<=>(const Features&) const = default;

 private:
  static constexpr Features from_bits(std::uint64_t bits) {
    Features features;
    features.bits_ = bits;
    return features;
  }

  std::uint64_t bits_ = 0;
};

/// Sorted, so that they do not depend on the order of Feature.
std::vector<std::string> feature_names(Features features);
/// Skips the names that only a later release knows: no problem can ask for those here.
Features parse_features(std::span<const std::string> names);
/// The names, with commas.
std::string to_string(Features features);

/// What a kernel says that it implements. Selection gives it only problems whose features are all among these.
struct Declaration {
  /// The layout and meaning of its argument block, which each back end numbers for itself.
  int argument_version = 1;
  Features features;

  auto operator<=>(const Declaration&) const = default;
};

inline constexpr Features kGroupFeatures{Feature::column_groups, Feature::depth_groups, Feature::counted_groups};

/// What the general kernels of both back ends implement, for products that accumulate in this type.
Features general_features(DataType accumulator);

}  // namespace gemmsmith
