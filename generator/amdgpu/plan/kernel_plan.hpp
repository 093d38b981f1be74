#pragma once

#include "generator/amdgpu/plan/output_plan.hpp"
#include "generator/amdgpu/plan/pipeline.hpp"
#include "generator/plan/request.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::amdgpu {

/// Everything that determines a GEMM kernel on one target.
struct Parameters {
  ProblemType type;
  Tile tile;
  Grid waves;
  Refill refill;
  /// Slow, element-wise loads that take any leading dimension.
  bool far = false;
  /// The depth of the matrix instruction. With 0, it is the deepest that the tile allows.
  int instruction_k = 0;
  /// The waves of a streaming kernel, which share each K step.
  int k_waves = 1;
  Nontemporal nontemporal;
  /// A workgroup can take one tile after another.
  bool persistent = false;
  /// The epilogue's terms, as `declared_terms` gives them. None stands for those that need no asking.
  Features features;

  bool streams() const { return refill.buffers == 0; }
  int wave_count() const { return waves.count() * k_waves; }
  bool operator==(const Parameters&) const = default;
};

/// The type of A or B in memory.
inline DataType stored_type(const GemmTypes& types, Side side) { return side == kA ? types.a : types.b; }
/// The bytes of the narrower and of the wider of A's and B's elements.
inline int narrower_bytes(const GemmTypes& types) { return std::min(size_of(types.a), size_of(types.b)); }
inline int wider_bytes(const GemmTypes& types) { return std::max(size_of(types.a), size_of(types.b)); }

struct KernelPlan : Parameters {
  const Target* target = nullptr;
  const MatrixInstruction* matrix_instruction = nullptr;
  std::array<OperandPlan, 2> operands;
  Pipeline pipeline;
  OutputPlan output;

  int threads() const { return wave_count() * target->wave_size; }
  int parts() const { return parts_of(type.types.compute()); }
  int buffers() const { return refill.buffers; }
  int buffer_bytes() const { return operands[kA].lds_bytes() + operands[kB].lds_bytes(); }
  int lds_bytes() const { return std::max(buffers() * buffer_bytes(), wave_count() * output.lds_bytes()); }
  int accumulator_registers() const;
  /// Of a workgroup's accumulators, or 0 if only a second launch can join the kernel's K ranges.
  int hand_over_bytes() const;
  /// Estimates, on the high side. Allocation has the last word.
  int vgprs() const;
  int registers() const {
    return target->vector_registers(vgprs(), target->has_accumulator_registers ? accumulator_registers() : 0);
  }
  /// Those that are free between the main loop and the epilogue.
  int spare_vgprs() const;
  int workgroups_per_unit() const { return occupancy(*target, wave_count(), registers(), lds_bytes()); }
};

Planned<KernelPlan> plan_kernel(const Target& target, const Parameters& parameters);

/// The kernel as tables know it, and back.
Kernel describe(const KernelPlan& plan);
Parameters parameters_of(const Kernel& kernel);

/// The rows that a lane of the reduction takes, after a kernel whose cells have `cell_rows`.
int reduction_rows(DataType d, int cell_rows);
/// The entry point that finishes a split K.
std::string reduction_name(const GemmTypes& types, int rows, Features of_kernel);

}  // namespace gemmsmith::amdgpu
