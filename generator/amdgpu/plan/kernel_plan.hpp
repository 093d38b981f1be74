#pragma once

#include "generator/amdgpu/plan/output_plan.hpp"
#include "generator/amdgpu/plan/pipeline.hpp"
#include "generator/amdgpu/plan/scale_plan.hpp"
#include "generator/plan/request.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/groups.hpp"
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

  Scaling scaling() const { return scaling_of(type.types, features); }
  /// Whether the multiplications take scales of both A and B.
  bool scales_both() const { return scaling() == Scaling::products || scaling() == Scaling::mx; }
  bool streams() const { return refill.buffers == 0; }
  int wave_count() const { return waves.count() * k_waves; }
  bool operator==(const Parameters&) const = default;
};

/// The type of A or B in memory.
inline DataType stored_type(const GemmTypes& types, Side side) { return side == kA ? types.a : types.b; }
/// The values of k that take so many bytes of B, whose elements are never the narrower.
inline int depth_of(const GemmTypes& types, int bytes) { return 8 * bytes / bits_of(types.b); }

/// The instructions that a kernel with these features can multiply with, the deepest first.
std::vector<const MatrixInstruction*> instructions_for(const Target& target, const GemmTypes& types, Features features);

struct KernelPlan : Parameters {
  const Target* target = nullptr;
  const MatrixInstruction* matrix_instruction = nullptr;
  std::array<OperandPlan, 2> operands;
  std::array<ScalePlan, 2> scales;
  Pipeline pipeline;
  OutputPlan output;
  /// It is the plan of an f32 kernel, whose loop takes any quantised operands instead.
  bool dequantises = false;

  bool finds_groups() const { return dequantises || takes_groups(type.types); }
  int threads() const { return wave_count() * target->wave_size; }
  int parts() const { return parts_of(type.types.compute()); }
  int buffers() const { return refill.buffers; }
  int buffer_bytes() const { return operands[kA].lds_bytes() + operands[kB].lds_bytes(); }
  int lds_bytes() const { return std::max(buffers() * buffer_bytes(), wave_count() * output.lds_bytes()); }
  /// The vector unit, which scales products, cannot reach AccVGPRs. Fragments then take those instead.
  bool accumulates_in_agprs() const { return target->has_accumulator_registers && scaling() != Scaling::products; }
  bool reads_into_agprs() const { return target->has_accumulator_registers && scaling() == Scaling::products; }
  int chain_k() const;
  /// The K steps after which the buffers and all stages of registers repeat. The loop is unrolled so far.
  int unrolling() const;
  int scale_stages() const { return scales_both() ? unrolling() : 0; }

  int accumulator_registers() const;
  /// Of a workgroup's accumulators, or 0 if only a second launch can join the kernel's K ranges.
  int hand_over_bytes() const;
  /// Estimates, on the high side. Allocation has the last word.
  int vgprs() const;
  int registers() const {
    return target->vector_registers(vgprs(), accumulates_in_agprs() ? accumulator_registers()
                                             : reads_into_agprs()   ? pipeline.fragment_registers
                                                                    : 0);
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
