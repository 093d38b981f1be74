#include "logic/amdgpu/step_costs.hpp"

#include <numeric>

#include "logic/amdgpu/widening.hpp"
#include "logic/gemm/block_scales.hpp"

namespace gemmsmith::amdgpu {
namespace {

double end_cycles(const Kernel& kernel, const UnitPaths& paths, const CostConstants& constants) {
  const auto& traits = std::get<Traits>(kernel.traits);
  const double per_accumulator = constants.accumulator_instructions +
                                 (traits.stores_from_registers ? 0 : constants.transposed_accumulator_instructions);
  return (constants.end_instructions * kernel.threads +
          per_accumulator * kernel.tile.m * kernel.tile.n * traits.k_waves) /
         (paths.lanes_per_cycle * kUnitSimds);
}

/// What block scales add to the time of a step's multiplications.
double scaling_cycles(const Kernel& kernel, const UnitPaths& paths, double matrix_cycles) {
  // Vector instructions, as the generated loops have them.
  constexpr double kPerProduct = 1.25;
  const Tile& tile = kernel.tile;
  const Features features = kernel.declares.features;
  const double lanes = paths.lanes_per_cycle * kUnitSimds;
  const Scaling scaling = scaling_of(kernel.type.types, features);
  if (scaling == Scaling::weights) return widening_of(kernel.type.types).instructions * tile.m * tile.k / lanes;
  if (scaling != Scaling::products) return 0;
  const double additions =
      (features.has(Feature::line_scales_a) ? 2 : kPerProduct) * tile.m * tile.n * tile.k / kProductBlockDepth / lanes;
  // They run beside the matrix unit, for as long as they take half of its time.
  return std::max(additions - matrix_cycles / 2, 0.0);
}

/// What the loads of a step's MX scales take of the address unit, which is as much as loads of 16 bytes a lane do.
double mx_load_cycles(const Kernel& kernel, const UnitPaths& paths) {
  const Features features = kernel.declares.features;
  if (scaling_of(kernel.type.types, features) != Scaling::mx) return 0;
  const auto& traits = std::get<Traits>(kernel.traits);
  const bool are_single = features.has(Feature::strided_scales) || traits.lds_buffers == 0;
  const auto loads = [&](int instructions) {
    return are_single ? instructions : instructions / std::gcd(instructions, kScalePadding);
  };
  const int of_wave = loads(kernel.tile.m / kernel.waves.m / traits.instruction_m) +
                      loads(kernel.tile.n / kernel.waves.n / traits.instruction_n);
  return 16.0 * paths.wave_size * of_wave * kernel.waves.count() * kernel.tile.k / traits.instruction_k /
         paths.l1_bytes_per_cycle;
}

}  // namespace

StepCosts::StepCosts(const Kernel& kernel, const UnitPaths& paths, const CostConstants& constants)
    : element{bits_of(kernel.type.types.a) / 8.0, bits_of(kernel.type.types.b) / 8.0},
      ends(end_cycles(kernel, paths, constants)) {
  constexpr double kKiB = 1024;
  const auto& traits = std::get<Traits>(kernel.traits);
  const ProblemType& type = kernel.type;
  const Tile& tile = kernel.tile;
  const double a_bytes = tile.m * tile.k * element.a;
  const double b_bytes = tile.n * tile.k * element.b;
  const double bytes = a_bytes + b_bytes;
  matrix = 1.0 * tile.m * tile.n * tile.k * (element.a >= 8 && is_complex(type.types.a) ? 4 : 1) *
           traits.instruction_cycles /
           (kUnitSimds * traits.instruction_m * traits.instruction_n * traits.instruction_k);
  simd = matrix + scaling_cycles(kernel, paths, matrix);
  address = bytes / paths.l1_bytes_per_cycle + mx_load_cycles(kernel, paths);
  lead = traits.prefetch - 1 + (traits.direct_to_lds ? constants.direct_lead_steps : constants.lead_steps);
  if (traits.lds_buffers == 0) {
    address = bytes * constants.streaming_cost / paths.streaming_bytes_per_cycle + mx_load_cycles(kernel, paths);
    return;
  }
  // In a vector kernel each lane holds its own operands.
  const bool is_vector = traits.instruction_m * traits.instruction_n <= paths.wave_size;
  const double read =
      a_bytes * element.b / element.a * kernel.waves.n * (is_vector ? traits.instruction_n : paths.operand_copies) +
      b_bytes * kernel.waves.m * (is_vector ? traits.instruction_m : paths.operand_copies);
  lds = (read + bytes * (traits.direct_to_lds ? 1 : constants.lds_write_cost)) / paths.lds_bytes_per_cycle;
  exposed = lds * constants.exposed_lds_share + constants.barrier_cycles * (traits.lds_buffers == 1 ? 2 : 1);
  if (traits.direct_to_lds) return;
  const double transposed = element.a >= 4 ? 0 : (type.trans_a ? 0 : a_bytes) + (type.trans_b ? b_bytes : 0);
  simd += (bytes * constants.staging_cycles + transposed * constants.transposing_cycles) / kKiB;
  // A far kernel loads element by element.
  constexpr double kFarInstructionsPerElement = 12;
  if (traits.far)
    simd += (tile.m + tile.n) * tile.k * kFarInstructionsPerElement / (paths.lanes_per_cycle * kUnitSimds);
}

}  // namespace gemmsmith::amdgpu
