#pragma once

#include "logic/gemm/kernel.hpp"
#include "logic/gemm/roles.hpp"

// Scales that apply inside the sum over k. docs/quantised.md describes them for users.

namespace gemmsmith {

/// One scale for each block of `lines` rows of op(A), or columns of op(B), by `depth` steps of k. Both are powers of
/// two. An operand that has no such scales has a depth of 0.
struct BlockScales {
  DataType type = DataType::f32;
  int lines = 0, depth = 0;

  explicit operator bool() const { return depth != 0; }
};

/// The depth of the blocks of two 8-bit floats, which is that of one partial product, and of MX's blocks.
inline constexpr int kProductBlockDepth = 128, kMxDepth = 32;

/// MX's scales are e8m0, those of widened weights have B's type, and the others are f32.
BlockScales block_scales(ScaleMode mode, const GemmTypes& types);

inline bool has_block_scales(const Problem& problem) {
  return is_block(problem.epilogue.scale_a) || is_block(problem.epilogue.scale_b);
}

/// Whether the elements of A or B need more than a load before they are multiplied.
inline bool is_quantised(const Problem& problem) {
  return has_block_scales(problem) || problem.type.types.is_quantised();
}

/// Why the problem's types and block scales do not go together. Empty if they do.
std::string_view conflict_in_block_scales(const Problem& problem);

/// Scales are *padded* if those of neighbouring lines are neighbours, in whole groups of this many. Others are strided.
inline constexpr int kScalePadding = 4;

/// The block scales of A or of B.
struct ScaleTensor {
  Role role;  // scale_a or scale_b
  BlockScales block;
  /// How many blocks there are along each dimension.
  std::int64_t lines, depth, matrices;
  /// For the programs that make up their own scales: padded, or as checkpoints have them if the problem's are strided.
  ScaleStrides usual_strides;
  std::int64_t usual_matrix_stride;

  std::int64_t usual_bytes() const { return usual_matrix_stride * matrices * size_of(block.type); }
  /// Gives the operands such a tensor, which for A's scales also serves as the offsets.
  void place(Operands& operands, DeviceAddress address) const;
};

/// Those that the problem has.
std::vector<ScaleTensor> scale_tensors(const Problem& problem);

inline ScaleStrides Operands::* strides_of_scales(Role scale) {
  return scale == Role::scale_a ? &Operands::scale_a_strides : &Operands::scale_b_strides;
}

/// How a kernel of either back end finds the elements and the scales of A or B.
struct QuantisedOperand {
  /// Null where there are none. Offsets lie as the scales do.
  DeviceAddress scales = 0, offsets = 0;
  /// Bytes between scales. Those of one matrix span less than 2^31.
  std::int64_t matrix_stride = 0;
  std::uint32_t line_stride = 0, depth_stride = 0;
  /// The logarithms of a block's sides.
  std::uint32_t line_shift = 0, depth_shift = 0;
  /// Only a fallback reads the rest: two DataTypes, and the elements between neighbours along the lines and along k.
  std::uint32_t scale_type = 0, type = 0;
  std::uint32_t line_step = 0, depth_step = 0;
};

struct QuantisedOperands {
  QuantisedOperands() = default;
  /// Throws if the scales lie too far apart.
  QuantisedOperands(const Problem& problem, const Operands& operands);

  QuantisedOperand a, b;
};

inline constexpr Features kBlockFeatures{Feature::block_scales, Feature::mx_scales};
inline constexpr Features kScaleFeatures = kBlockFeatures | Features{Feature::line_scales_a, Feature::strided_scales};

/// What a main loop does with block scales.
enum class Scaling : std::uint8_t {
  none,
  weights,   // widens A's elements, with their scales if they have any
  products,  // multiplies the product of each block of k by its two scales
  mx,        // gives them to the matrix instruction
};

constexpr Scaling scaling_of(const GemmTypes& types, Features features) {
  return types.widens_weights()                ? Scaling::weights
         : features.has(Feature::block_scales) ? Scaling::products
         : features.has(Feature::mx_scales)    ? Scaling::mx
                                               : Scaling::none;
}

/// Those of kScaleFeatures that a kernel has of which these were asked.
Features declared_scales(const GemmTypes& types, Features requested);

/// Whether the kernel has no use but for problems with block scales.
bool takes_only_block_scales(const Kernel& kernel);

/// The problem with the commonest block scales that a kernel with these features takes.
Problem with_usual_scales(Problem problem, Features features);

}  // namespace gemmsmith
