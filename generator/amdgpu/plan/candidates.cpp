#include "generator/amdgpu/plan/candidates.hpp"
#include "logic/gemm/extended_terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gemmsmith::amdgpu {
namespace {

/// A wave for each SIMD first, or two of 32 lanes that multiply little; then the squarest parts, which read LDS least.
std::vector<Grid> wave_choices(const Target& target, const ProblemType& type, const Tile& tile) {
  const bool wants_eight =
      target.wave_size == 32 && !multiplies_with_matrices(target, type) && std::int64_t{tile.m} * tile.n >= 128 * 128;
  std::vector<Grid> choices;
  for (const int count : wants_eight ? std::array{8, 4, 16, 2, 1} : std::array{4, 8, 2, 1, 16}) {
    const auto first = std::ssize(choices);
    for (int along_m = 1; along_m <= count; along_m *= 2) choices.push_back({along_m, count / along_m});
    std::ranges::stable_sort(choices.begin() + first, choices.end(), {},
                             [&](Grid waves) { return 1.0 * tile.m / waves.m + 1.0 * tile.n / waves.n; });
  }
  return choices;
}

std::vector<int> depth_choices(const ProblemType& type, int k_bytes) {
  std::vector<int> depths;
  for (int bytes = std::max(k_bytes, 4 * size_of(type.types.b)); bytes >= 16; bytes /= 2) {
    depths.push_back(depth_of(type.types, bytes));
  }
  return depths;
}

Parameters parameters_for(const KernelRequest& request, const Tile& tile, Grid waves, Refill refill) {
  return {.type = request.type,
          .tile = tile,
          .waves = waves,
          .refill = refill,
          .instruction_k = request.matrix_instruction ? request.matrix_instruction->k : 0,
          .k_waves = request.k_waves.value_or(1),
          .nontemporal = request.nontemporal.value_or(Nontemporal{}),
          .features = request.features};
}

/// The buffering that keeps the most workgroups resident, and then has the least to do in the loop.
Planned<KernelPlan> plan_buffering(const Target& target, const KernelRequest& request, const Tile& tile, Grid waves) {
  Planned<KernelPlan> best = Rejection{
      "a kernel has 1 or 2 LDS buffers or, with gfx950's aligned loads, one for each step of prefetch and perhaps one "
      "more"};
  const int ahead = request.prefetch.value_or(std::max(request.stages.value_or(0), 3) - 1);
  for (const Refill refill :
       {Refill{ahead + 1, true, ahead}, Refill{ahead, true, ahead}, Refill{2, false, ahead}, Refill{1, false, ahead}}) {
    if (request.stages && *request.stages != refill.buffers) continue;
    if (refill.direct && request.aligned == false) continue;
    Planned<KernelPlan> plan = plan_kernel(target, parameters_for(request, tile, waves, refill));
    // Beyond four waves a SIMD, occupancy hides no more latency.
    const auto useful = [&](const KernelPlan& one) { return std::min(one.workgroups_per_unit() * waves.count(), 16); };
    if (!best || (plan && useful(*plan) > useful(*best))) best = std::move(plan);
  }
  return best;
}

/// Enough steps of prefetch for a workgroup that has its unit to itself to ride out a miss in the L2 cache.
int prefetch_for(const KernelPlan& plan) {
  // In the timing model a miss takes about 1,400 cycles, during which a unit's loads in flight amount to 32 bytes a
  // cycle.
  constexpr double kMissCycles = 1400;
  constexpr double kMissingBytesPerCycle = 32;
  constexpr int kDeepest = 4;
  if (!plan.target->one_wave_fills_simd()) return 2;
  const double multiplying = static_cast<double>(plan.pipeline.products.size()) * plan.matrix_instruction->cycles;
  const double step = std::max(multiplying, plan.buffer_bytes() / kMissingBytesPerCycle);
  return std::min(1 + static_cast<int>(std::ceil(kMissCycles / step)), kDeepest);
}

/// Loads straight into LDS come first here, though their buffers cost occupancy.
KernelPlan with_deeper_prefetch(KernelPlan plan, bool may_be_direct) {
  const int staged_buffers = plan.refill.direct ? 2 : plan.buffers();
  for (int ahead = prefetch_for(plan); ahead > 2; --ahead) {
    for (const Refill refill : {Refill{ahead + 1, true, ahead}, Refill{staged_buffers, false, ahead}}) {
      if (refill.direct && !may_be_direct) continue;
      Parameters deeper = plan;
      deeper.refill = refill;
      if (Planned<KernelPlan> other = plan_kernel(*plan.target, deeper)) return std::move(*other);
    }
  }
  return plan;
}

Planned<KernelPlan> plan_shape(const Target& target, const KernelRequest& request, Grid shape) {
  const int k_bytes = (request.features & kBlockFeatures).empty()
                          ? wanted_k_bytes(target, request.type, shape, kCacheLineBytes)
                          : kCacheLineBytes;
  const bool has_depth = request.tile && request.tile->k != 0;
  const std::vector<int> depths = has_depth ? std::vector{request.tile->k} : depth_choices(request.type, k_bytes);
  const std::vector<Grid> grids =
      request.waves ? std::vector{*request.waves} : wave_choices(target, request.type, {shape.m, shape.n});
  std::optional<Rejection> reason;
  for (const Grid waves : grids) {
    for (const int depth : depths) {
      Planned<KernelPlan> plan = plan_buffering(target, request, {shape.m, shape.n, depth}, waves);
      if (plan && !request.prefetch && !request.stages)
        return with_deeper_prefetch(std::move(*plan), request.aligned != false);
      if (plan) return plan;
      if (!reason) reason = Rejection{plan.error()};
    }
  }
  return *reason;
}

/// Each wave takes a cache line of each row in a step, or two of B beside narrower weights, and a few steps are in
/// flight.
Planned<KernelPlan> plan_streaming(const Target& target, KernelRequest request) {
  // Dense steps make 32 KB of the smallest tile, which covers the latency of memory in the timing model.
  // Widening weights takes longer than loading them, so more waves are worth more than more steps.
  const int deepest = request.type.types.widens_weights() ? 2 : target.one_wave_fills_simd() ? 4 : 3;
  if (request.aligned == false) return Rejection{"a streaming kernel needs k to be a multiple of 16 bytes"};
  request.k_waves = request.k_waves.value_or(kSimdsPerUnit);
  Tile tile = request.tile.value_or(Tile{16, 16});
  if (tile.k == 0)
    tile.k = std::clamp(*request.k_waves, 1, kMaxThreads) *
             depth_of(request.type.types, kCacheLineBytes * (request.type.types.widens_weights() ? 2 : 1));
  const auto plan_for = [&](int prefetch) {
    return plan_kernel(target, parameters_for(request, tile, request.waves.value_or(Grid{}), {0, false, prefetch}));
  };
  if (request.prefetch) return plan_for(*request.prefetch);
  for (int prefetch = deepest; prefetch > 2; --prefetch) {
    Planned<KernelPlan> plan = plan_for(prefetch);
    if (plan) return plan;
  }
  return plan_for(2);
}

Planned<KernelPlan> plan_open_choices(const Target& target, const KernelRequest& request) {
  if (request.stages == 0 || (!request.stages && request.k_waves > 1)) return plan_streaming(target, request);
  if (request.tile) return plan_shape(target, request, {request.tile->m, request.tile->n});
  Planned<KernelPlan> plan = Rejection{""};
  for (const int side : {128, 64, 256, 32}) {
    if (!plan) plan = plan_shape(target, request, {side, side});
  }
  return plan;
}

std::optional<Rejection> check_instruction(const Target& target, const KernelRequest& request) {
  if (!request.matrix_instruction) return std::nullopt;
  std::string shapes;
  for (const MatrixInstruction* known : instructions_for(target, request.type.types, request.features)) {
    const Tile shape{known->lanes->m(), known->lanes->n(), known->k};
    if (shape == *request.matrix_instruction) return std::nullopt;
    shapes += fmt::format("{}{}x{}x{}", shapes.empty() ? "" : " or ", shape.m, shape.n, shape.k);
  }
  return Rejection{fmt::format("the matrix instruction for {} must be {}", to_string(request.type.types), shapes)};
}

}  // namespace

bool multiplies_with_matrices(const Target& target, const ProblemType& type) {
  const auto instructions = instructions_for(target, type.types, {});
  return !instructions.empty() && instructions.front()->op == Op::matrix;
}

int wanted_k_bytes(const Target& target, const ProblemType& type, Grid shape, int usual) {
  // Vector multiplications are so many to a step that less depth is plenty.
  if (!multiplies_with_matrices(target, type)) return usual / (size_of(type.types.b) < 4 ? 4 : 2);
  // Waves that share a SIMD have few registers to stage a large tile in.
  return !target.one_wave_fills_simd() && shape.count() >= 128 * 128 ? usual / 2 : usual;
}

Planned<KernelPlan> plan_request(const Target& target, const KernelRequest& request) {
  if (auto rejection = check_instruction(target, request)) return *rejection;
  Planned<KernelPlan> plan = plan_open_choices(target, request);
  if (plan && request.matrix_instruction && plan->matrix_instruction->k != request.matrix_instruction->k)
    return Rejection{"the tile is shallower than its matrix instruction"};
  // Workgroups that share a unit cover each other's starts and ends as it is.
  if (plan) plan->persistent = request.persistent.value_or(plan->workgroups_per_unit() == 1 && !plan->streams());
  return plan;
}

KernelPlan plan_dequantising_fallback(const Target& target, DataType d) {
  constexpr int kLaneDepth = 4;
  const ProblemType type{{DataType::f32, DataType::f32, d}, true, false};
  const int depth = kLaneDepth * instructions_for(target, type.types, {}).front()->lanes->k_group.size();
  KernelPlan plan = *plan_kernel(
      target, {.type = type, .tile = {32, 32, depth}, .waves = {2, 2}, .far = true, .features = kExtendedTerms});
  plan.dequantises = true;
  return plan;
}

KernelPlan plan_fallback(const Target& target, const ProblemType& type) {
  const int depth = std::min(depth_of(type.types, 64), 32);
  Planned<KernelPlan> plan = plan_kernel(
      target, {.type = type, .tile = {32, 32, depth}, .waves = {2, 2}, .far = true, .features = kExtendedTerms});
  if (plan) return std::move(*plan);
  throw std::logic_error(fmt::format("{} has no fallback: {}", to_string(type), plan.error()));
}

}  // namespace gemmsmith::amdgpu
