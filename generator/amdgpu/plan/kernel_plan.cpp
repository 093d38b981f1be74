#include "generator/amdgpu/plan/kernel_plan.hpp"

#include <fmt/core.h>

#include <bit>

#include "logic/amdgpu/arguments.hpp"
#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kMaxTileSide = 1024;
/// Beyond this the unrolled loop outgrows the instruction cache.
constexpr int kMaxProducts = 2048;
/// Shifts each column of a strip to other banks.
constexpr int kStripPadding = 16;
constexpr int kFewestStripColumns = 2;
/// So little that registers limit occupancy first.
constexpr int kCheapLdsBytes = 20 * 1024;

bool is_power_of_two(int value) { return value > 0 && std::has_single_bit(static_cast<unsigned>(value)); }

template <class... Args>
Rejection reject(fmt::format_string<Args...> reason, Args&&... args) {
  return Rejection{fmt::format(reason, std::forward<Args>(args)...)};
}

std::optional<Rejection> check_shape(const Target& target, const Parameters& parameters,
                                     const MatrixInstruction* matrix_instruction) {
  const auto& [type, tile, waves, refill, far, instruction_k] = parameters;
  if (std::min({tile.m, tile.n, tile.k}) < 1 || std::max({tile.m, tile.n, tile.k}) > kMaxTileSide) {
    return reject("each side of a tile must be from 1 to {}", kMaxTileSide);
  }
  const int max_waves = kMaxThreads / target.wave_size;
  if (!is_power_of_two(waves.m) || !is_power_of_two(waves.n) || waves.m > max_waves / waves.n) {
    return reject("waves must be powers of two, and at most {} in all", max_waves);
  }
  if (!is_power_of_two(tile.k)) return reject("a tile's depth must be a power of two");
  if (matrix_instruction == nullptr || tile.k * narrower_bytes(type.types) < 16) {
    return reject("a depth of {} is too shallow for {}", tile.k, name(type.types.a));
  }
  const LaneMap& lanes = *matrix_instruction->lanes;
  if (tile.m % (waves.m * lanes.m()) != 0 || tile.n % (waves.n * lanes.n()) != 0) {
    return reject("with {}x{} waves, a tile must be a multiple of {}x{}", waves.m, waves.n, waves.m * lanes.m(),
                  waves.n * lanes.n());
  }
  if (refill.direct && !target.has_wide_loads_to_lds) {
    return reject("loads straight into LDS need gfx950");
  }
  return std::nullopt;
}

const MatrixInstruction* choose_instruction(const Target& target, const Parameters& parameters) {
  const GemmTypes& types = parameters.type.types;
  const int most =
      parameters.instruction_k > 0 ? std::min(parameters.instruction_k, parameters.tile.k) : parameters.tile.k;
  for (const MatrixInstruction* instruction : matrix_instructions(target, types.a, types.b)) {
    if (instruction->k <= most) return instruction;
  }
  return nullptr;
}

DataType operand_type(const KernelPlan& plan, Side side) {
  return side == kA ? plan.matrix_instruction->a : plan.matrix_instruction->b;
}

bool is_k_contiguous(const ProblemType& type, Side side) { return side == kA ? type.trans_a : !type.trans_b; }
int lds_element_bytes(const KernelPlan& plan, Side side) { return size_of(operand_type(plan, side)) * plan.parts(); }

/// The consecutive values of k that one LDS read can give a lane.
int longest_run(const KernelPlan& plan, Side side) {
  const int bytes = lds_element_bytes(plan, side);
  const bool is_read_transposed = plan.refill.direct && bytes < 4 && !is_k_contiguous(plan.type, side);
  return (is_read_transposed ? kTransposingReadBytes : 16) / bytes;
}

OperandShape shape_of(const KernelPlan& plan, Side side) {
  const LaneMap& lanes = *plan.matrix_instruction->lanes;
  const int lane_bits = log2_of(plan.target->wave_size);
  const DataType stored = stored_type(plan.type.types, side);
  return {.k_contiguous = is_k_contiguous(plan.type, side),
          .element_bytes = size_of(stored),
          .conversion = find_conversion(stored, operand_type(plan, side)).value_or(Conversion::none),
          .lds_element_bytes = lds_element_bytes(plan, side),
          .tile = {side == kA ? plan.tile.m : plan.tile.n, plan.tile.k},
          .threads = plan.threads(),
          .far = plan.far,
          .direct = plan.refill.direct,
          .max_run = std::min(longest_run(plan, kA), longest_run(plan, kB)),
          .wave = side == kA ? Digit{lane_bits, log2_of(plan.waves.m)}
                             : Digit{lane_bits + log2_of(plan.waves.m), log2_of(plan.waves.n)},
          .lane_row = side == kA ? lanes.a_row : lanes.b_column,
          .lane_group = lanes.k_group,
          .operand_k = plan.matrix_instruction->k_per_lane()};
}

StripPlan plan_strip(const KernelPlan& plan) {
  const int rows = plan.tile.m / plan.waves.m;
  StripPlan strip;
  strip.lane_rows = rows_per_lane(plan.type.types.d);
  strip.lanes_per_column = static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows / strip.lane_rows)));
  strip.columns = plan.matrix_instruction->lanes->n();
  strip.value_bytes = size_of(part_type(plan.type.types.compute()));
  strip.element_bytes = strip.value_bytes * plan.parts() * plan.parts();
  strip.column_bytes = rows * strip.element_bytes + kStripPadding;
  return strip;
}

/// Offsets from the corner of a tile must stay under 2^31 bytes.
std::int64_t max_leading_dimension(const KernelPlan& plan) {
  std::int64_t limit = kMaxExtent;
  for (const OperandPlan& operand : plan.operands) {
    const int lines = operand.outer({operand.padded_free(), operand.tile.k});
    if (!plan.far) limit = std::min(limit, kMaxExtent / (lines * operand.element_bytes));
  }
  return limit;
}

}  // namespace

int KernelPlan::accumulator_registers() const { return tile.m * tile.n * strip.element_bytes / 4 / threads(); }

int KernelPlan::vgprs() const {
  constexpr int kLoopSpares = 10;      // shuffles, and gaps between aligned tuples
  constexpr int kEpilogueSpares = 60;  // a lane's values, scales, biases and addresses
  int staging = 0;
  int addresses = 0;
  for (const OperandPlan& operand : operands) {
    staging += operand.staging_registers();
    addresses += operand.outer(operand.passes) * operand.outer(operand.block) * (far ? 2 : 1) + (far ? 6 : 0);
    // A swizzle gives each chunk of a block, and each one along a line of LDS, an address of its own.
    const int along_line = operand.transposes_in_reads() ? operand.instructions() : operand.lane_k() / operand.run();
    const int pages = ceil_div(buffers() * operand.lds_bytes(), kMaxLdsOffset + 1);
    addresses += operand.block.area() / operand.written_chunk().area() + std::min(along_line, 16) * pages + 1;
  }
  const int ahead = refill.direct ? 0 : staging;
  const int loop = addresses + kLoopSpares + ahead + pipeline.fragment_registers;
  // The first tile has registers of its own, which the accumulators take over unless they are a file apart.
  const int warm_up = addresses + kLoopSpares + ahead + staging;
  const int prefetched_columns = ceil_div(strip.columns * strip.lanes_per_column, target->wave_size);
  const int steady = std::max(loop, kEpilogueSpares + 5 * prefetched_columns);
  return std::max(warm_up, steady + (target->has_accumulator_registers ? 0 : accumulator_registers()));
}

Planned<KernelPlan> plan_kernel(const Target& target, const Parameters& parameters) {
  KernelPlan plan{parameters, &target, choose_instruction(target, parameters)};
  if (auto rejection = check_shape(target, parameters, plan.matrix_instruction)) return *rejection;

  plan.strip = plan_strip(plan);
  if (plan.accumulator_registers() > kMaxVgprs) {
    return reject("it needs {} accumulator registers, of {}", plan.accumulator_registers(), kMaxVgprs);
  }
  if (plan.strip.lanes_per_column > target.wave_size) return reject("a wave's part of the tile has too many rows");
  for (const Side side : kSides) {
    const std::optional<OperandPlan> operand = plan_operand(shape_of(plan, side));
    if (!operand) return reject("its threads cannot share the loads of this tile evenly");
    const int last_offset = operand->inner(operand->block_origin(operand->passes.area() - 1)) * operand->element_bytes;
    if (last_offset > target.max_buffer_offset) return reject("a tile's contiguous side is too long");
    plan.operands[side] = *operand;
  }
  // Narrower strips take more passes, which is better than costing the main loop its occupancy.
  const int loop_bytes = plan.buffers() * plan.buffer_bytes();
  while (plan.strip.columns > kFewestStripColumns && plan.lds_bytes() > std::max(loop_bytes, kCheapLdsBytes)) {
    plan.strip.columns /= 2;
  }
  if (plan.lds_bytes() > target.lds_bytes)
    return reject("it needs {} bytes of LDS, of {}", plan.lds_bytes(), target.lds_bytes);
  const int products = plan.operands[kA].instructions() * plan.operands[kB].instructions() * plan.parts() *
                       plan.parts() * (plan.tile.k / plan.matrix_instruction->k);
  if (products > kMaxProducts) return reject("one K step would take {} instructions, of {}", products, kMaxProducts);

  plan.pipeline = plan_pipeline(target, *plan.matrix_instruction, plan.operands, plan.parts(), plan.refill);
  if (plan.vgprs() > kMaxVgprs) return reject("it needs about {} vector registers, of {}", plan.vgprs(), kMaxVgprs);
  if (plan.workgroups_per_unit() == 0) {
    return reject("{} waves of about {} registers do not fit on one unit", plan.waves.count(), plan.registers());
  }
  return plan;
}

Declaration declaration_for(const GemmTypes& types) {
  return {Traits::kNewestArgumentVersion, general_features(types.compute())};
}

Kernel describe(const KernelPlan& plan) {
  std::string parameters = fmt::format("{}x{} buffers {} direct {} far {}", plan.waves.m, plan.waves.n, plan.buffers(),
                                       plan.refill.direct, plan.far);
  Parameters with_deepest = plan;
  with_deepest.instruction_k = 0;
  if (plan.matrix_instruction != choose_instruction(*plan.target, with_deepest))
    parameters += fmt::format(" instruction {}", plan.matrix_instruction->k);
  Kernel kernel{
      .type = plan.type, .tile = plan.tile, .waves = plan.waves, .declares = declaration_for(plan.type.types)};
  kernel.name = kernel_name(plan.type, plan.tile, kernel.declares, parameters);
  kernel.threads = plan.threads();
  kernel.lds_bytes = plan.lds_bytes();
  kernel.workgroups_per_unit = plan.workgroups_per_unit();
  kernel.helpers = {reduction_name(plan.type.types)};
  kernel.predicates.max_ld = max_leading_dimension(plan);
  // The range check drops a dword that overhangs the tensor. Kernels mend that in the last line only.
  if (!plan.far && narrower_bytes(plan.type.types) == 1) kernel.predicates.min_ld = 3;
  if (plan.refill.direct) kernel.predicates.alignment_a = kernel.predicates.alignment_b = 4;
  kernel.traits = Traits{.lds_buffers = plan.buffers(),
                         .instruction_m = plan.matrix_instruction->lanes->m(),
                         .instruction_n = plan.matrix_instruction->lanes->n(),
                         .instruction_k = plan.matrix_instruction->k * plan.pipeline.issue_width,
                         .instruction_cycles = plan.matrix_instruction->cycles,
                         .direct_to_lds = plan.refill.direct,
                         .far = plan.far};
  return kernel;
}

Parameters parameters_of(const Kernel& kernel) {
  const auto& traits = std::get<Traits>(kernel.traits);
  return {kernel.type, kernel.tile,         kernel.waves, {traits.lds_buffers, traits.direct_to_lds},
          traits.far,  traits.instruction_k};
}

std::string reduction_name(const GemmTypes& types) {
  return helper_name(fmt::format("reduce_to_{}", name(types.d)), declaration_for(types));
}

}  // namespace gemmsmith::amdgpu
