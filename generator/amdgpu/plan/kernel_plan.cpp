#include "generator/amdgpu/plan/kernel_plan.hpp"

#include <fmt/core.h>

#include <bit>

#include <numeric>

#include "generator/amdgpu/isa/ir.hpp"
#include "logic/amdgpu/arguments.hpp"
#include "logic/amdgpu/widening.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/matrix_sums.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kMaxTileSide = 1024;
/// Beyond this the unrolled loop outgrows the instruction cache.
constexpr int kMaxProducts = 2048;
/// So little that registers limit occupancy first.
constexpr int kCheapLdsBytes = 20 * 1024;
/// A streaming kernel needs few workgroups on a unit, and saves barriers with wide strips.
constexpr int kStreamingLdsBytes = 40 * 1024;
constexpr int kMaxPrefetch = 16;
/// One workgroup adds up what is handed over, and a second launch has the whole chip. That wins for larger tiles.
constexpr int kLargestHandOver = 64 * 1024;

bool is_power_of_two(int value) { return value > 0 && std::has_single_bit(static_cast<unsigned>(value)); }

template <class... Args>
Rejection reject(fmt::format_string<Args...> reason, Args&&... args) {
  return Rejection{fmt::format(reason, std::forward<Args>(args)...)};
}

std::optional<Rejection> check_shape(const Target& target, const Parameters& parameters,
                                     const MatrixInstruction* matrix_instruction) {
  const auto& [type, tile, waves, refill, far, instruction_k, k_waves, nontemporal, persistent, features] = parameters;
  if (std::min({tile.m, tile.n, tile.k}) < 1 || std::max({tile.m, tile.n, tile.k}) > kMaxTileSide) {
    return reject("each side of a tile must be from 1 to {}", kMaxTileSide);
  }
  const int max_waves = kMaxThreads / target.wave_size;
  if (!is_power_of_two(waves.m) || !is_power_of_two(waves.n) || !is_power_of_two(k_waves) ||
      waves.m > max_waves / waves.n / k_waves) {
    return reject("waves must be powers of two, and at most {} in all", max_waves);
  }
  if (!is_power_of_two(tile.k)) return reject("a tile's depth must be a power of two");
  const int least_depth = parameters.scales_both() ? kProductBlockDepth : 1;
  if (matrix_instruction == nullptr || tile.k * bits_of(type.types.a) < 128 || tile.k / k_waves < least_depth) {
    return reject("a depth of {} is too shallow for {}", tile.k, name(type.types.a));
  }
  const LaneMap& lanes = *matrix_instruction->lanes;
  if (tile.m % (waves.m * lanes.m()) != 0 || tile.n % (waves.n * lanes.n()) != 0) {
    return reject("with {}x{} waves, a tile must be a multiple of {}x{}", waves.m, waves.n, waves.m * lanes.m(),
                  waves.n * lanes.n());
  }
  return std::nullopt;
}

std::optional<Rejection> check_refill(const KernelPlan& plan) {
  const Refill& refill = plan.refill;
  if (refill.prefetch < 2 || refill.prefetch > kMaxPrefetch)
    return reject("prefetch must be from 2 to {}", kMaxPrefetch);
  if (refill.direct && !plan.target->has_wide_loads_to_lds) return reject("loads straight into LDS need gfx950");
  if (refill.buffers > kMaxLdsBuffers) return reject("a kernel has at most {} LDS buffers", kMaxLdsBuffers);
  if (!plan.streams()) {
    if (plan.k_waves > 1) return reject("only a streaming kernel, which has 0 stages, shares k among its waves");
    return std::nullopt;
  }
  if (!plan.type.trans_a || plan.type.trans_b) return reject("a streaming kernel is TN");
  if (plan.matrix_instruction->op != Op::matrix || plan.parts() > 1)
    return reject("a streaming kernel needs a matrix instruction, and real numbers");
  if (plan.waves.count() > 1) return reject("a streaming kernel has 1x1 waves, and k_waves of those");
  return std::nullopt;
}

/// What the matrix instruction is given of A or B.
DataType instruction_type(const GemmTypes& types, Side side) {
  return stored_type(types, types.widens_weights() ? kB : side);
}

/// Other orders are left to the fallback.
std::optional<Rejection> check_scaling(const KernelPlan& plan) {
  if (plan.scaling() == Scaling::mx && (!plan.type.trans_a || plan.type.trans_b)) return reject("an MX kernel is TN");
  if (plan.scaling() != Scaling::weights) return std::nullopt;
  if (!plan.type.trans_a) return reject("a kernel that widens weights is TN or TT");
  if (plan.refill.direct) return reject("weights are widened on their way into at most 2 LDS buffers");
  return std::nullopt;
}

const MatrixInstruction* choose_instruction(const Target& target, const GemmTypes& types, Features features,
                                            int max_k) {
  for (const MatrixInstruction* instruction : instructions_for(target, types, features)) {
    if (instruction->k <= max_k) return instruction;
  }
  return nullptr;
}

DataType operand_type(const KernelPlan& plan, Side side) {
  return side == kA ? plan.matrix_instruction->a : plan.matrix_instruction->b;
}

bool is_k_contiguous(const ProblemType& type, Side side) { return side == kA ? type.trans_a : !type.trans_b; }
int lds_element_bytes(const KernelPlan& plan, Side side) {
  return std::max(size_of(operand_type(plan, side)), 1) * plan.parts();
}

/// The consecutive values of k that one LDS read can give a lane.
int longest_run(const KernelPlan& plan, Side side) {
  const int bytes = lds_element_bytes(plan, side);
  const bool is_read_transposed = plan.refill.direct && bytes < 4 && !is_k_contiguous(plan.type, side);
  return (is_read_transposed ? kTransposingReadBytes : 16) / bytes;
}

OperandShape shape_of(const KernelPlan& plan, Side side) {
  const LaneMap& lanes = *plan.matrix_instruction->lanes;
  const int lane_bits = log2_of(plan.target->wave_size);
  const bool is_widened = side == kA && plan.type.types.widens_weights();
  const DataType stored = stored_type(plan.type.types, is_widened ? kB : side);
  const int packing = bits_of(stored) < 8 ? 2 : 1;
  return {.k_contiguous = is_k_contiguous(plan.type, side),
          .element_bytes = packing * bits_of(stored) / 8,
          .packing = packing,
          .weight_bits = is_widened ? bits_of(plan.type.types.a) : 0,
          .conversion = find_conversion(stored, operand_type(plan, side)).value_or(Conversion::none),
          .lds_element_bytes = lds_element_bytes(plan, side),
          .tile = {side == kA ? plan.tile.m : plan.tile.n, plan.tile.k / packing},
          .threads = plan.threads(),
          .far = plan.far,
          .direct = plan.refill.direct,
          .nontemporal = side == kA ? plan.nontemporal.a : plan.nontemporal.b,
          .max_run = std::min(longest_run(plan, kA), longest_run(plan, kB)),
          .wave = side == kA ? Digit{lane_bits, log2_of(plan.waves.m)}
                             : Digit{lane_bits + log2_of(plan.waves.m), log2_of(plan.waves.n)},
          .lane_row = side == kA ? lanes.a_row : lanes.b_column,
          .lane_group = lanes.k_group,
          .operand_k = plan.matrix_instruction->k_per_lane() / packing};
}

std::optional<Rejection> plan_operands(KernelPlan& plan) {
  for (const Side side : kSides) {
    const OperandShape shape = shape_of(plan, side);
    const std::optional<OperandPlan> operand =
        plan.streams() ? plan_streamed_operand(shape, plan.k_waves, plan.scaling() == Scaling::weights)
                       : plan_operand(shape);
    if (!operand) return reject("its threads cannot share the loads of this tile evenly");
    const int last_offset = operand->inner(operand->block_origin(operand->passes.area() - 1)) * operand->element_bytes;
    if (last_offset > plan.target->max_buffer_offset) return reject("a tile's contiguous side is too long");
    plan.operands[side] = *operand;
  }
  return std::nullopt;
}

/// Stores straight from registers wherever the plan allows, which swaps the operands of its matrix instruction.
void plan_output(KernelPlan& plan) {
  const GemmTypes& types = plan.type.types;
  OperandPlan& a = plan.operands[kA];
  const int spare =
      plan.streams() ? kStreamingLdsBytes : std::max(plan.buffers() * plan.buffer_bytes(), kCheapLdsBytes);
  const OutputShape shape{*plan.target,
                          *plan.matrix_instruction->lanes,
                          a,
                          plan.operands[kB],
                          types.d,
                          types.compute(),
                          plan.wave_count(),
                          plan.k_waves,
                          spare,
                          is_extended(plan.features)};
  // Unswapped, the values of a lane share their column's scale.
  const bool may_swap = plan.matrix_instruction->op == Op::matrix && plan.parts() == 1 && !plan.far &&
                        !plan.streams() && plan.scaling() != Scaling::products;
  const int rows = may_swap ? rows_for_register_output(shape) : 0;
  const MatrixInstruction* swapped =
      choose_instruction(*plan.target, {instruction_type(types, kB), instruction_type(types, kA), types.d},
                         plan.features, plan.matrix_instruction->k);
  if (rows == 0 || swapped == nullptr) {
    plan.output = plan_lds_output(shape);
    return;
  }
  a.interleave = rows;
  plan.matrix_instruction = swapped;
  plan.output = plan_register_output(shape);
}

/// A lane that has neighbouring lines for several instructions gets their padded MX scales in one load.
void interleave_for_scales(KernelPlan& plan) {
  if (plan.scaling() != Scaling::mx || plan.features.has(Feature::strided_scales)) return;
  for (OperandPlan& operand : plan.operands)
    operand.interleave = std::min(lowest_bit(operand.instructions()), kScalePadding);
}

void plan_scales(KernelPlan& plan) {
  const GemmTypes& types = plan.type.types;
  const auto& [a, b] = plan.operands;
  const LaneMap& lanes = *plan.matrix_instruction->lanes;
  const int length = plan.tile.k / plan.k_waves;
  const WaveDepth depth{{log2_of(plan.target->wave_size), log2_of(plan.k_waves), length}, length};
  const bool is_padded = !plan.features.has(Feature::strided_scales);
  switch (plan.scaling()) {
    case Scaling::none: break;
    case Scaling::weights:
      plan.scales[kA] = plan.streams() ? plan_streamed_weight_scales(a, depth) : plan_weight_scales(a);
      plan.scales[kA].type = types.a == DataType::e2m1 ? DataType::e8m0 : types.b;
      plan.scales[kA].has_offsets = types.a == DataType::i4;
      break;
    case Scaling::products:
      plan.scales = {plan_row_scales(a, lanes, depth, plan.features.has(Feature::line_scales_a)),
                     plan_column_scales(b, lanes, depth)};
      break;
    case Scaling::mx: plan.scales = {plan_mx_scales(a, depth, is_padded), plan_mx_scales(b, depth, is_padded)};
  }
}

/// The places of the scales, their stages, and what works with them: a widened block, or products yet to be scaled.
int scaling_registers(const KernelPlan& plan) {
  const int stages = plan.scales_both() || plan.streams() ? plan.unrolling() : plan.refill.prefetch - 1;
  int count = 0;
  for (const ScalePlan& scales : plan.scales) count += scales.loads() + stages * scales.stage_registers();
  if (plan.scaling() == Scaling::weights) {
    constexpr int kTemporaries = 4;
    const OperandPlan& a = plan.operands[kA];
    const int terms = widening_of(plan.type.types).term_registers;
    // A streaming kernel works on a block of each instruction's rows at once, but only on one word of each.
    const int working =
        plan.streams() ? a.instructions() * (terms + std::max(a.operand_k / 2, 4)) : terms + a.block.k / 2;
    return count + working + kTemporaries;
  }
  if (plan.scaling() != Scaling::products) return count;
  const int scale_products = std::min(plan.scales[kA].loads() * plan.scales[kB].loads(), 8);
  return count + 16 + scale_products;
}

/// Addresses, and the temporaries of one cell.
constexpr int kEpilogueSpares = 24;

/// What a lane keeps from strip to strip: its scales and biases, the offsets of its runs, and the next strip of C.
int prepared_registers(const KernelPlan& plan) {
  const LaneCells& cells = plan.output.cells;
  const int c = cells.values() * (plan.features.has(Feature::c_type) ? 4 : size_of(plan.type.types.d)) / 4;
  // The same again for aux and the columns' biases, and the offsets of a gated D.
  const int extended = is_extended(plan.features) ? 2 * cells.runs + cells.columns + c + 2 : 0;
  return 2 * cells.runs * (cells.rows + 1) + cells.columns + c + 4 + extended;
}

int epilogue_registers(const KernelPlan& plan) {
  const LaneCells& cells = plan.output.cells;
  const int size = size_of(plan.type.types.compute()) / 4;
  return prepared_registers(plan) + (cells.values() + cells.rows * (plan.k_waves - 1)) * size + kEpilogueSpares;
}

Features group_features(const Parameters& parameters) {
  if (!takes_groups(parameters.type.types)) return {};
  if (parameters.scaling() == Scaling::none) return kGroupFeatures;
  // A group of columns may begin within the scales of four.
  return parameters.features.has(Feature::strided_scales) ? Features{Feature::column_groups, Feature::counted_groups}
                                                          : Features{Feature::counted_groups};
}

/// Offsets from the corner of a tile must stay under 2^31 bytes.
std::int64_t max_leading_dimension(const KernelPlan& plan) {
  std::int64_t limit = kMaxExtent;
  for (const OperandPlan& operand : plan.operands) {
    const int lines =
        operand.outer({round_up(operand.padded_free(), operand.lane_row.size() * operand.interleave), operand.tile.k});
    if (!plan.far) limit = std::min(limit, kMaxExtent / (lines * operand.element_bytes));
  }
  return limit;
}

}  // namespace

std::vector<const MatrixInstruction*> instructions_for(const Target& target, const GemmTypes& types,
                                                       Features features) {
  const bool is_mx = scaling_of(types, declared_scales(types, features)) == Scaling::mx;
  std::vector<const MatrixInstruction*> instructions =
      matrix_instructions(target, instruction_type(types, kA), instruction_type(types, kB), is_mx);
  if (types.widens_weights())
    std::erase_if(instructions, [](const MatrixInstruction* one) { return one->op != Op::matrix; });
  return instructions;
}

int KernelPlan::chain_k() const {
  const OperandPlan& a = operands[kA];
  return scaling() == Scaling::products ? kProductBlockDepth / a.lane_group.size() : a.operand_k;
}

int KernelPlan::unrolling() const {
  if (streams()) return refill.prefetch;
  // One stage of scales is being loaded while another is in use.
  return std::max(refill.direct ? buffers() : std::lcm(buffers(), refill.prefetch - 1), scales_both() ? 2 : 1);
}

int KernelPlan::accumulator_registers() const {
  return tile.m * tile.n * size_of(type.types.compute()) * parts() / 4 / (waves.count() * target->wave_size);
}

int KernelPlan::hand_over_bytes() const {
  const int bytes = accumulator_registers() * 4 * threads();
  return target->device_scope && !far && bytes <= kLargestHandOver ? bytes : 0;
}

int KernelPlan::spare_vgprs() const {
  constexpr int kAddresses = 16;
  return vgprs() - (accumulates_in_agprs() ? 0 : accumulator_registers()) -
         (streams() ? prepared_registers(*this) : 0) - kAddresses;
}

int KernelPlan::vgprs() const {
  constexpr int kLoopSpares = 10;  // shuffles, and gaps between aligned tuples
  const int accumulators = accumulates_in_agprs() ? 0 : accumulator_registers();
  if (streams()) {
    int loop = kLoopSpares + prepared_registers(*this) + scaling_registers(*this);
    for (const OperandPlan& operand : operands)
      loop += refill.prefetch * operand.staging_registers() + operand.passes.free;
    return std::max(loop, epilogue_registers(*this)) + accumulators;
  }
  int staging = 0;
  int addresses = scaling_registers(*this);
  for (const OperandPlan& operand : operands) {
    staging += operand.staging_registers();
    addresses += operand.outer(operand.passes) * operand.outer(operand.block) * (far ? 2 : 1) + (far ? 6 : 0);
    // A swizzle gives each chunk of a block, and each one along a line of LDS, an address of its own.
    const int along_line = operand.transposes_in_reads() ? operand.instructions() : operand.lane_k() / operand.run();
    const int pages = ceil_div(buffers() * operand.lds_bytes(), kMaxLdsOffset + 1);
    addresses += operand.block.area() / operand.written_chunk().area() + std::min(along_line, 16) * pages + 1;
  }
  const int ahead = refill.direct ? 0 : staging * (refill.prefetch - 1);
  const int widened_chunk = operands[kA].conversion == Conversion::none ? 0 : 4;
  const int loop =
      addresses + kLoopSpares + widened_chunk + ahead + (reads_into_agprs() ? 0 : pipeline.fragment_registers);
  // The first tile has registers of its own, which the accumulators take over unless they are a file apart.
  const int warm_up = addresses + kLoopSpares + ahead + staging;
  return std::max(warm_up, std::max(loop, epilogue_registers(*this)) + accumulators);
}

Planned<KernelPlan> plan_kernel(const Target& target, const Parameters& parameters) {
  const GemmTypes& types = parameters.type.types;
  const int wave_k = parameters.tile.k / std::max(parameters.k_waves, 1);
  const int max_k = parameters.instruction_k > 0 ? std::min(parameters.instruction_k, wave_k) : wave_k;
  KernelPlan plan{parameters, &target, choose_instruction(target, types, parameters.features, max_k)};
  plan.features = declared_terms(plan.type, plan.features);
  if (auto rejection = check_shape(target, plan, plan.matrix_instruction)) return *rejection;
  if (auto rejection = check_scaling(plan)) return *rejection;
  if (plan.matrix_instruction->op != Op::matrix && target.without_matrix_unit != nullptr)
    plan.target = target.without_matrix_unit;
  if (auto rejection = check_refill(plan)) return *rejection;
  if (plan.accumulator_registers() > kMaxVgprs) {
    return reject("it needs {} accumulator registers, of {}", plan.accumulator_registers(), kMaxVgprs);
  }
  if (auto rejection = plan_operands(plan)) return *rejection;
  if (!plan.streams()) interleave_for_scales(plan);
  plan_output(plan);
  plan_scales(plan);
  if (plan.output.cells.first_row.size() > target.wave_size)
    return reject("a wave's part of the tile has too many rows");
  if (plan.lds_bytes() > target.lds_bytes)
    return reject("it needs {} bytes of LDS, of {}", plan.lds_bytes(), target.lds_bytes);
  const int products = plan.operands[kA].instructions() * plan.operands[kB].instructions() * plan.parts() *
                       plan.parts() * (wave_k / plan.matrix_instruction->k);
  if (products > kMaxProducts) return reject("one K step would take {} instructions, of {}", products, kMaxProducts);

  if (!plan.streams())
    plan.pipeline =
        plan_pipeline(*plan.target, *plan.matrix_instruction, plan.operands, plan.parts(), plan.chain_k(), plan.refill);
  if (plan.pipeline.fragment_registers > kMaxVgprs)
    return reject("its fragments need more than {} registers", kMaxVgprs);
  if (plan.vgprs() > kMaxVgprs) return reject("it needs about {} vector registers, of {}", plan.vgprs(), kMaxVgprs);
  if (plan.workgroups_per_unit() == 0) {
    return reject("{} waves of about {} registers do not fit on one unit", plan.wave_count(), plan.registers());
  }
  return plan;
}

Kernel describe(const KernelPlan& plan) {
  const auto [nontemporal_a, nontemporal_b, nontemporal_d] = plan.nontemporal;
  const std::string parameters =
      fmt::format("{}x{}x{} buffers {} direct {} prefetch {} far {} instruction {} nontemporal {} {} {} persistent {}",
                  plan.waves.m, plan.waves.n, plan.k_waves, plan.buffers(), plan.refill.direct, plan.refill.prefetch,
                  plan.far, plan.matrix_instruction->k, nontemporal_a, nontemporal_b, nontemporal_d, plan.persistent);
  Kernel kernel{.type = plan.type,
                .tile = plan.tile,
                .waves = plan.waves,
                .declares = {Traits::kNewestArgumentVersion, plan.features}};
  kernel.declares.features = kernel.declares.features | group_features(plan);
  kernel.name = kernel_name(plan.type, plan.tile, kernel.declares, parameters);
  kernel.threads = plan.threads();
  kernel.lds_bytes = plan.lds_bytes();
  kernel.workgroups_per_unit = plan.workgroups_per_unit();
  const int rows = reduction_rows(plan.type.types.d, plan.output.cells.rows);
  kernel.helpers = {reduction_name(plan.type.types, rows, plan.features)};
  add_sum_helper(kernel);
  kernel.predicates.max_ld = max_leading_dimension(plan);
  // The range check drops a dword that overhangs the tensor. Kernels mend that in the last line only.
  if (!plan.far && bits_of(plan.type.types.a) == 8) kernel.predicates.min_ld = 3;
  if (plan.operands[kA].needs_whole_dwords()) kernel.predicates.rows_multiple_a = 32 / bits_of(plan.type.types.a);
  if (plan.refill.direct) kernel.predicates.alignment_a = kernel.predicates.alignment_b = 4;
  // A streaming kernel takes each of its loads whole, or not at all.
  if (plan.streams()) {
    kernel.predicates.rows_multiple_a = plan.operands[kA].block.k * plan.operands[kA].packing;
    kernel.predicates.rows_multiple_b = plan.operands[kB].block.k * plan.operands[kB].packing;
  }
  kernel.traits = Traits{.lds_buffers = plan.buffers(),
                         .k_waves = plan.k_waves,
                         .prefetch = plan.refill.prefetch,
                         .instruction_m = plan.matrix_instruction->lanes->m(),
                         .instruction_n = plan.matrix_instruction->lanes->n(),
                         .instruction_k = plan.matrix_instruction->k * plan.pipeline.issue_width,
                         .instruction_cycles = plan.matrix_instruction->cycles,
                         .direct_to_lds = plan.refill.direct,
                         .far = plan.far,
                         .stores_from_registers = plan.output.from_registers,
                         .reduction_rows = rows,
                         .nontemporal_a = nontemporal_a,
                         .nontemporal_b = nontemporal_b,
                         .nontemporal_d = nontemporal_d,
                         .hand_over_bytes = plan.hand_over_bytes(),
                         .persistent = plan.persistent};
  return kernel;
}

Parameters parameters_of(const Kernel& kernel) {
  const auto& traits = std::get<Traits>(kernel.traits);
  return {.type = kernel.type,
          .tile = kernel.tile,
          .waves = kernel.waves,
          .refill = {traits.lds_buffers, traits.direct_to_lds, traits.prefetch},
          .far = traits.far,
          .instruction_k = traits.instruction_k,
          .k_waves = traits.k_waves,
          .nontemporal = {traits.nontemporal_a, traits.nontemporal_b, traits.nontemporal_d},
          .persistent = traits.persistent,
          .features = kernel.declares.features};
}

int reduction_rows(DataType d, int cell_rows) {
  return std::clamp(cell_rows, 16 / size_of(compute_type_for(d)), rows_per_lane(d));
}

std::string reduction_name(const GemmTypes& types, int rows, Features of_kernel) {
  return helper_name(fmt::format("reduce_to_{}_by_{}", name(types.d), rows),
                     {Traits::kNewestArgumentVersion, terms_of_reduction(types.compute(), of_kernel)});
}

}  // namespace gemmsmith::amdgpu
