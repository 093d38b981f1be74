#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

/// A wave's accumulators: one tuple for each instruction's worth of columns. A complex product is kept as its four real
/// ones, so the loop needs no negation, and conjugation is only a choice of signs at the end.
class Accumulators {
 public:
  Accumulators(Builder& b, const KernelPlan& plan)
      : parts_(plan.parts()), registers_(plan.matrix_instruction->lanes->d_values * plan.output.value_bytes / 4) {
    const int per_column = plan.operands[kA].instructions() * parts_ * parts_ * registers_;
    for (int column = 0; column < plan.operands[kB].instructions(); ++column) {
      columns_.push_back(
          b.named("accumulators", b.tuple(plan.accumulates_in_agprs() ? File::agpr : File::vgpr, per_column)));
    }
  }

  const std::vector<Reg>& columns() const { return columns_; }

  /// The result of one instruction.
  Reg of(const Product& product) const {
    const int index = (product.instruction[kA] * parts_ + product.part[kB]) * parts_ + product.part[kA];
    return columns_[product.instruction[kB]].slice(index * registers_, registers_);
  }

 private:
  int parts_, registers_;
  std::vector<Reg> columns_;
};

}  // namespace gemmsmith::amdgpu
