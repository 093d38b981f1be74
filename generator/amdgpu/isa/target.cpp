#include "generator/amdgpu/isa/target.hpp"

#include <algorithm>
#include <stdexcept>

#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kKiB = 1024;

constexpr BankRule kAdjacentLanes[] = {{4, 128, {1, 2, 4, 8, 16}}, {8, 128, {1, 2, 4, 8}}, {16, 128, {1, 2, 4}}};
// A 16-byte read serves lanes 0-3 with 20-23, or by some accounts lanes 0-7. Layouts satisfy both.
constexpr BankRule kNarrowReads[] = {
    {4, 128, {1, 2, 4, 8, 16}}, {8, 128, {1, 2, 4, 8}}, {16, 128, {1, 2, 4}}, {16, 128, {1, 2, 20}}};
constexpr BankRule kWideReads[] = {{4, 128, {1, 2, 4, 8, 16}}, {8, 256, {1, 2, 4, 8, 16}}, {16, 256, {1, 2, 12, 20}}};

constexpr Target kGcn5{.family = Family::gcn5,
                       .isa = Isa::gfx9,
                       .wave_size = 64,
                       .lds_bytes = 64 * kKiB,
                       .lds_bytes_per_unit = 64 * kKiB,
                       .lds_granule = 512,
                       .lds_latency = 192,
                       .lds_reads = kNarrowReads,
                       .lds_writes = kAdjacentLanes,
                       .registers_per_simd = 256,
                       .register_granule = 4,
                       .waves_per_simd = 10,
                       .look_ahead_registers = 8,
                       .max_lds_count = 15,
                       .max_buffer_offset = 4095,
                       .max_global_offset = 4095,
                       .buffer_format = 0x00020000,
                       .constant_bus_limit = 1,
                       .hazards = Hazards::cdna1_wait_states,
                       .device_scope = DeviceScope{.load = "glc", .returning_atomic = "glc"},
                       .code_padding = ".rept 272\n  s_nop 0\n.endr\n",
                       .has_byte_selection = true};

constexpr Target kCdna1VectorUnit = [] {
  Target target = kGcn5;
  target.family = Family::cdna1;
  return target;
}();

constexpr Target kCdna1 = [] {
  Target target = kCdna1VectorUnit;
  target.look_ahead_registers = 96;
  target.has_accumulator_registers = true;
  target.without_matrix_unit = &kCdna1VectorUnit;
  return target;
}();

constexpr Target kCdna2 = [] {
  Target target = kCdna1;
  target.family = Family::cdna2;
  target.registers_per_simd = 512;
  target.register_granule = 8;
  target.waves_per_simd = 8;
  target.hazards = Hazards::cdna2_wait_states;
  target.has_unified_registers = true;
  target.without_matrix_unit = nullptr;
  return target;
}();

constexpr Target kCdna3 = [] {
  Target target = kCdna2;
  target.family = Family::cdna3;
  target.hazards = Hazards::cdna3_wait_states;
  target.nontemporal_load = target.nontemporal_store = "nt";
  // sc1 alone is LLVM's. AMD's own stream-K kernels read stale lines on gfx950 until their loads had both bits.
  target.device_scope = {.load = "sc0 sc1", .store = "sc0 sc1", .returning_atomic = "sc0"};
  return target;
}();

constexpr Target kCdna4 = [] {
  Target target = kCdna3;
  target.family = Family::cdna4;
  target.lds_bytes = target.lds_bytes_per_unit = 160 * kKiB;
  target.lds_granule = 1280;
  target.lds_reads = kWideReads;
  target.has_wide_loads_to_lds = target.has_packing_conversions = true;
  return target;
}();

constexpr Target kRdna1{.family = Family::rdna1,
                        .isa = Isa::gfx10,
                        .wave_size = 32,
                        .lds_bytes = 64 * kKiB,
                        .lds_bytes_per_unit = 128 * kKiB,
                        .lds_granule = 512,
                        .lds_latency = 64,
                        .lds_reads = kNarrowReads,
                        .lds_writes = kAdjacentLanes,
                        .registers_per_simd = 1024,
                        .register_granule = 8,
                        .waves_per_simd = 20,
                        .look_ahead_registers = 32,
                        .max_lds_count = 63,
                        .max_buffer_offset = 4095,
                        .max_global_offset = 2047,
                        .buffer_format = 0x31014000,
                        .constant_bus_limit = 2,
                        .hazards = Hazards::memory_operands,
                        .device_scope = DeviceScope{.load = "glc dlc", .returning_atomic = "glc"},
                        .code_padding = ".rept 128\n  s_code_end\n.endr\n",
                        .has_literals_in_long_encodings = true,
                        .has_null_register = true,
                        .has_byte_selection = true,
                        .has_store_counter = true};

constexpr Target kRdna2 = [] {
  Target target = kRdna1;
  target.family = Family::rdna2;
  target.register_granule = 16;
  target.waves_per_simd = 16;
  target.hazards = Hazards::none;
  return target;
}();

constexpr Target kRdna3 = [] {
  Target target = kRdna2;
  target.family = Family::rdna3;
  target.isa = Isa::gfx11;
  target.buffer_format = 0x31004000;
  target.hazards = Hazards::transcendental_results;
  target.device_scope = {.load = "glc", .returning_atomic = "glc"};
  target.has_dual_issue = true;
  target.has_byte_selection = false;
  target.user_sgprs = 15;  // gfx1100 and gfx1102 may not set a wave's SGPRs unless there are 16
  return target;
}();

constexpr Target kRdna4 = [] {
  Target target = kRdna3;
  target.family = Family::rdna4;
  target.isa = Isa::gfx12;
  target.user_sgprs = 2;
  target.hazards = Hazards::sgpr_writes;
  target.nontemporal_load = "th:TH_LOAD_NT";
  target.nontemporal_store = "th:TH_STORE_NT";
  target.device_scope = {"scope:SCOPE_DEV", "scope:SCOPE_DEV", "scope:SCOPE_DEV",
                         "th:TH_ATOMIC_RETURN scope:SCOPE_DEV"};
  target.has_split_counters = target.has_split_barrier = target.has_workgroup_in_ttmp = true;
  target.has_constant_soffset = false;
  return target;
}();

constexpr Target kTargets[] = {kGcn5, kCdna1, kCdna2, kCdna3, kCdna4, kRdna1, kRdna2, kRdna3, kRdna4};

/// These have half as many registers again as the rest of their families.
constexpr std::string_view kLargeRegisterFiles[] = {"gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"};
constexpr std::string_view kWithoutDotProducts[] = {"gfx1010"};

}  // namespace

const Target& target_for(Family family) {
  const Target* target = std::ranges::find(kTargets, family, &Target::family);
  if (target == std::end(kTargets)) throw std::logic_error("the AMDGPU generator has no target for this family");
  return *target;
}

Target target_for(const Hardware& hardware) {
  Target target = target_for(hardware.family);
  if (std::ranges::count(kLargeRegisterFiles, hardware.arch) != 0) {
    target.registers_per_simd = 1536;
    target.register_granule = 24;
  }
  target.has_dot_products = std::ranges::count(kWithoutDotProducts, hardware.arch) == 0;
  return target;
}

int occupancy(const Target& target, int waves, int registers, int lds_bytes) {
  const int waves_per_simd =
      std::min(target.waves_per_simd, target.registers_per_simd / round_up(registers, target.register_granule));
  const int by_lds = target.lds_bytes_per_unit / round_up(std::max(lds_bytes, 1), target.lds_granule);
  return std::min(waves_per_simd * kSimdsPerUnit / waves, by_lds);
}

}  // namespace gemmsmith::amdgpu
