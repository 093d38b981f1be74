#pragma once

#include <functional>
#include <span>
#include <vector>

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/scale_loader.hpp"

namespace gemmsmith::amdgpu {

/// The multiplications of a K step, with the block scales of both operands if they have any. Steps are numbered in the
/// order in which a loop takes them, and a step's scales stay in stage `step % plan.scale_stages()`.
class Multiplier {
 public:
  /// The registers that the product with this index takes from A or from B.
  using Factors = std::function<Reg(int, Side)>;

  /// Starts loading the scales of step 0.
  Multiplier(Builder& b, const KernelPlan& plan, const OperandSources& sources, const Accumulators& accumulators);

  /// Each later step needs both, in this order.
  void advance_scales();
  void load_scales(int step);

  void multiply(std::span<const Product> products, int step, const Factors& factors);
  /// The instructions that usually follow each multiplication.
  int followers() const;

 private:
  struct Scales {
    ScaleLoader loader;
    std::vector<Reg> stages;
  };

  void multiply_plainly(const Product& product, std::array<Reg, 2> factors, int step);
  void multiply_by_blocks(std::span<const Product> products, int step, const Factors& factors);
  Reg stage(Side side, int step) const { return scales_[side].stages[step % plan_.scale_stages()]; }
  /// Which 128 of its wave's values of k a product belongs to.
  int block_of(const Product& product) const;

  Builder& b_;
  const KernelPlan& plan_;
  const Accumulators& accumulators_;
  std::vector<Scales> scales_;  // by Side, or empty
};

}  // namespace gemmsmith::amdgpu
