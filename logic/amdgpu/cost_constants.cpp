#include "logic/amdgpu/cost_constants.hpp"

#include <algorithm>

#include "logic/base/error.hpp"

namespace gemmsmith::amdgpu {
namespace {

// Each family's constants, as bench_cost_model prints them for the processor that is named. The RDNA families
// share theirs, as they do in the timing model.
// clang-format off
constexpr CostConstants kGfx90a{
    .launch_seconds = 2.5e-06, .reduction_seconds = 5e-06, .reduction_workgroup_cycles = 300, .hand_over_cycles = 3081,
    .hand_over_bytes_per_cycle = 22.01, .hit_cycles = 500, .miss_cycles = 900, .follower_share = 0.7453,
    .bytes_in_flight = 2.667e+04, .lead_steps = 0.1, .direct_lead_steps = 0.1, .short_line_share = 0.7756,
    .staging_cycles = 0.3948, .transposing_cycles = 1, .lds_write_cost = 2.852, .streaming_cost = 1.233,
    .unhidden_share = 0.006064, .barrier_cycles = 9.748, .exposed_lds_share = 0.01811, .workgroup_cycles = 1205,
    .dispatch_cycles = 1000, .persistent_share = 0.45, .end_instructions = 334.1, .accumulator_instructions = 7.76,
    .transposed_accumulator_instructions = 4.949, .store_efficiency = 0.2413, .memory_efficiency = 0.7229,
    .last_cache_speedup = 1.2, .reread_share = 0.5, .matrix_power = 0.005061, .l2_power = 0.008129,
    .miss_power = 0.01196,
};
constexpr CostConstants kGfx942{
    .launch_seconds = 2.5e-06, .reduction_seconds = 5.655e-06, .reduction_workgroup_cycles = 301.6,
    .hit_cycles = 188.9, .miss_cycles = 895.1, .follower_share = 0.7541, .bytes_in_flight = 4e+04, .lead_steps = 0.1,
    .direct_lead_steps = 0.1, .short_line_share = 0.8819, .staging_cycles = 0.5, .transposing_cycles = 1,
    .lds_write_cost = 1.156, .streaming_cost = 0.9178, .unhidden_share = 0.07081, .barrier_cycles = 124.5,
    .exposed_lds_share = 0.04188, .workgroup_cycles = 2000, .dispatch_cycles = 1000, .end_instructions = 281.1,
    .accumulator_instructions = 6.296, .transposed_accumulator_instructions = 9.211, .store_efficiency = 0.3716,
    .memory_efficiency = 0.7557, .last_cache_speedup = 0.8416, .reread_share = 0.5, .matrix_power = 0.2956,
    .l2_power = 0.04776, .miss_power = 0.0369,
};
constexpr CostConstants kGfx950{
    .launch_seconds = 2.5e-06, .reduction_seconds = 4.405e-06, .reduction_workgroup_cycles = 300, .hit_cycles = 418.7,
    .miss_cycles = 946.8, .follower_share = 0.6022, .bytes_in_flight = 5.422e+04, .lead_steps = 0.07426,
    .direct_lead_steps = 0.04368, .short_line_share = 0.9924, .staging_cycles = 0.5, .transposing_cycles = 1,
    .lds_write_cost = 2.787, .streaming_cost = 0.9209, .unhidden_share = 0.0183, .barrier_cycles = 19.1,
    .exposed_lds_share = 0.1037, .workgroup_cycles = 1087, .dispatch_cycles = 1000, .end_instructions = 217.1,
    .accumulator_instructions = 7.613, .transposed_accumulator_instructions = 3.163, .store_efficiency = 0.5,
    .memory_efficiency = 0.7534, .last_cache_speedup = 0.7605, .reread_share = 0.5, .matrix_power = 0.3033,
    .l2_power = 0.1095, .miss_power = 0.1,
};
constexpr CostConstants kGfx1201{
    .launch_seconds = 2.911e-06, .reduction_seconds = 5e-06, .reduction_workgroup_cycles = 300, .hit_cycles = 509.6,
    .miss_cycles = 1350, .follower_share = 0.5005, .bytes_in_flight = 7.165e+04, .lead_steps = 0.1374,
    .direct_lead_steps = 0.1, .short_line_share = 0.4995, .staging_cycles = 0.5, .transposing_cycles = 1,
    .lds_write_cost = 2, .streaming_cost = 1, .unhidden_share = 0.01819, .barrier_cycles = 50,
    .exposed_lds_share = 0.1, .workgroup_cycles = 2512, .dispatch_cycles = 1.029e+04, .end_instructions = 200,
    .accumulator_instructions = 3, .transposed_accumulator_instructions = 6.262, .store_efficiency = 0.5,
    .memory_efficiency = 0.7605, .last_cache_speedup = 0.9314, .reread_share = 0.5, .matrix_power = 0.01649,
    .l2_power = 0.02027, .miss_power = 0.02582,
};
// clang-format on

// GCN 5, CDNA 1 and RDNA 1 are not fitted. They take the constants of their successors.
constexpr FamilyCosts kFamilyCosts[] = {
    {Family::gcn5, {64, 16, 64, 64, 64, 17, 128, 1}, kGfx90a},
    {Family::cdna1, {64, 16, 64, 64, 64, 17, 128, 1}, kGfx90a},
    {Family::cdna2, {64, 16, 64, 64, 64, 37, 128, 1}, kGfx90a},
    {Family::cdna3, {64, 16, 128, 64, 64, 54, 128, 1}, kGfx942},
    {Family::cdna4, {64, 16, 128, 64, 64, 64, 256, 1}, kGfx950},
    {Family::rdna1, {32, 32, 128, 256, 64, 51, 256, 1}, kGfx1201},
    {Family::rdna2, {32, 32, 128, 256, 64, 51, 256, 1}, kGfx1201},
    {Family::rdna3, {32, 32, 128, 256, 32, 64, 256, 2}, kGfx1201},
    {Family::rdna4, {32, 32, 128, 256, 64, 64, 256, 1}, kGfx1201},
};

}  // namespace

const FamilyCosts& costs_of(const Hardware& hardware) {
  const FamilyCosts* costs = std::ranges::find(kFamilyCosts, hardware.family, &FamilyCosts::family);
  if (costs == std::end(kFamilyCosts)) throw Error(ErrorKind::unsupported, "{} has no AMD cost model", hardware.arch);
  return *costs;
}

}  // namespace gemmsmith::amdgpu
