#pragma once

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/features.hpp"
#include "logic/gemm/problem.hpp"

// The epilogue's terms that cost too much code for every kernel to have. A kernel that has any of them is *extended*.

namespace gemmsmith {

inline constexpr Features kGatedTerms{feature_of(Activation::swiglu), feature_of(Activation::clamped_swiglu)};
inline constexpr Features kExtendedTerms =
    kGatedTerms | Features{Feature::bias_along_n,         Feature::c_type,
                           Feature::aux_output,           Feature::amax,
                           feature_of(Activation::clamp), feature_of(Activation::dgelu)};

/// Where x^2 is larger, GELU's slope is 0 or 1 in f32. Kernels cap it here, so that no power of x overflows.
inline constexpr float kGeluFlatSquare = 256;

constexpr bool is_extended(Features features) { return !(features & kExtendedTerms).empty(); }
constexpr bool has_gated_terms(Features features) { return !(features & kGatedTerms).empty(); }
/// Whether aux is stored or read.
constexpr bool has_aux_terms(Features features) {
  return features.has(Feature::aux_output) || features.has(feature_of(Activation::dgelu));
}

/// The terms of a kernel of which these were asked. A bias gradient costs a kernel nothing but a helper, so those that
/// compute the gradients of weights have it unasked.
inline Features declared_terms(const ProblemType& type, Features requested) {
  const Features general = general_features(type.types.compute());
  if (type.types.compute() != DataType::f32) return general;
  const Features gradient{Feature::bias_gradient};
  const bool is_of_weights = !type.trans_a && type.trans_b && size_of(type.types.a) > 1;
  const Features scales = declared_scales(type.types, requested);
  if (!scales.empty()) return (general - Features{Feature::pointer_arrays}) | (requested & kExtendedTerms) | scales;
  const bool has_gradient = is_of_weights || is_extended(requested) || requested.includes(gradient);
  return general | (requested & kExtendedTerms) | (has_gradient ? gradient : Features{});
}

/// What finishes a split K has either no extended term or all of them.
inline Features terms_of_reduction(DataType accumulator, Features of_kernel) {
  return general_features(accumulator) |
         (accumulator == DataType::f32 && is_extended(of_kernel) ? kExtendedTerms : Features{});
}

}  // namespace gemmsmith
