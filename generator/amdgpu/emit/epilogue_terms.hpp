#pragma once

#include <optional>

#include "generator/amdgpu/emit/extended_terms.hpp"

namespace gemmsmith::amdgpu {

/// Everything in D = scale_d * activation(alpha * scale_a * scale_b * product + beta * C + bias) but the product.
/// Each term is lowered here alone, for GEMM kernels and reductions alike. Whether a launch has it is tested once for a
/// whole strip of values.
class EpilogueTerms {
 public:
  /// Loads the scalars, with the scalar unit alone.
  EpilogueTerms(Builder& b, DataType d, Features features, LoadedArguments arguments, const WorkItem& item,
                const Patch& patch);

  /// Loads what depends on the row alone, and starts on what the first strip needs. It follows Patch::place_lanes.
  void place_lanes();
  /// Works in place. It also starts loading for the next strip, if there may be one.
  void apply(Reg values, const Strip& strip);
  ExtendedTerms& extended() { return extended_; }

 private:
  /// Starts loading the lane's rows of a vector, one register each.
  void load_rows(Reg values, Reg vector, DataType type);
  void load_row_terms();

  void scale_columns(Reg values, const Strip& strip);
  void scale_rows_and_add_bias(Reg values);
  void add_c(Reg values, const Strip& strip);
  void activate(Reg values);
  void scale(Reg values, Reg factor);

  bool is_fused() const { return compute_ == DataType::f32; }
  Condition reads_c() const { return differs(beta_bits_, 0); }

  Builder& b_;
  DataType type_, compute_;
  const Patch& patch_;
  Reg flags_;
  Reg alpha_, beta_, beta_bits_;
  std::optional<TypedWindow> c_;
  ExtendedTerms extended_;
  Reg bias_, scale_a_, scale_b_;  // addresses
  Reg tensor_scale_a_, tensor_scale_b_, scale_d_, activation_;
  Reg row_scales_, biases_, column_scales_;  // VGPRs
};

}  // namespace gemmsmith::amdgpu
