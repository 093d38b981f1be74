#include "logic/nvidia/wgmma/extended_tile.hpp"

#include "logic/gemm/extended_terms.hpp"
#include "logic/nvidia/tensor_map.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"

namespace gemmsmith::hopper {
namespace {

/// TMA stores whole runs of 16 bytes.
bool can_send(const Problem& problem, const MatrixLayout& matrix, DataType type) {
  return has_tensor_map(problem, matrix, type) && problem.m * size_of(type) % kTmaAlignment == 0;
}

}  // namespace

ExtendedTile plan_extended_tile(const Kernel& kernel, const Problem& problem, const TileConditions& conditions) {
  const Features features = kernel.declares.features;
  const Epilogue& epilogue = problem.epilogue;
  const GemmTypes& types = problem.type.types;
  if (!is_extended(features) || size_of(types.a) > 2) return {};
  if (epilogue.activation == Activation::silu || epilogue.activation == Activation::sigmoid) return {};
  const bool gated = is_gated(epilogue.activation);
  if (gated && epilogue.amax) return {};

  // An 8-bit D comes with its amax, so only the kernels that have that carry the code to pack it.
  const bool packs_bytes =
      is_fp8(types.d) && !gated && features.has(Feature::amax) && can_send(problem, problem.d, types.d);
  if (size_of(types.d) != 2 && !packs_bytes) return {};

  const bool may_map_aux = problem.has_aux() && !conditions.reads_c && has_slot_type_of_c(problem);
  const bool sends_aux = may_map_aux && epilogue.aux && can_send(problem, problem.aux, problem.type_of_c());
  const bool stages_aux = may_map_aux && !epilogue.aux && conditions.knows_operands &&
                          !std::get<Traits>(kernel.traits).realigns &&
                          has_tensor_map(problem, problem.aux, problem.type_of_c());
  if (problem.has_aux() && !sends_aux && !stages_aux) return {};
  return {.is_straight = true, .halves_rows = gated || packs_bytes, .stages_aux = stages_aux};
}

}  // namespace gemmsmith::hopper
