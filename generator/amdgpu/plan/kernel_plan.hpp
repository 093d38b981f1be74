#pragma once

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
};

/// How a wave's accumulators leave. They pass through LDS a strip of columns at a time, so that each lane ends up with
/// consecutive rows, and one short loop can finish them all.
struct StripPlan {
  int lane_rows = 0;
  int lanes_per_column = 0;  // a power of two, of which the last may idle
  int columns = 0;           // those of one instruction, or a fraction of them where LDS is dear
  int value_bytes = 0;       // of one real accumulator
  int element_bytes = 0;     // a complex element is still four real accumulators here
  int column_bytes = 0;      // with padding

  int bytes() const { return columns * column_bytes; }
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
  StripPlan strip;

  int threads() const { return waves.count() * target->wave_size; }
  int parts() const { return parts_of(type.types.compute()); }
  int buffers() const { return refill.buffers; }
  int buffer_bytes() const { return operands[kA].lds_bytes() + operands[kB].lds_bytes(); }
  int lds_bytes() const { return std::max(buffers() * buffer_bytes(), waves.count() * strip.bytes()); }
  int accumulator_registers() const;
  /// Estimates, on the high side. Allocation has the last word.
  int vgprs() const;
  int registers() const { return vgprs() + (target->has_accumulator_registers ? accumulator_registers() : 0); }
  int workgroups_per_unit() const { return occupancy(*target, waves.count(), registers(), lds_bytes()); }
};

Planned<KernelPlan> plan_kernel(const Target& target, const Parameters& parameters);

/// The kernel as tables know it, and back.
Kernel describe(const KernelPlan& plan);
Parameters parameters_of(const Kernel& kernel);

/// The entry point that finishes a split K.
/// What the kernels of these types, and their reductions, implement.
Declaration declaration_for(const GemmTypes& types);
std::string reduction_name(const GemmTypes& types);

}  // namespace gemmsmith::amdgpu
