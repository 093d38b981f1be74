#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "generator/plan/banks.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::amdgpu {

/// Generations of the encoding and its mnemonics.
enum class Isa { gfx9, gfx10, gfx11, gfx12 };

/// The dependencies that a processor leaves to software. passes/hazards.cpp chooses the rules of each.
enum class Hazards {
  cdna1_wait_states,
  cdna2_wait_states,
  cdna3_wait_states,
  memory_operands,
  none,
  transcendental_results,
  sgpr_writes,
};

/// The modifiers that give a memory instruction the scope of the whole device, as in LLVM's memory model.
struct DeviceScope {
  std::string_view load, store, atomic, returning_atomic;
};

/// What the generator knows about a family of processors. Code asks for a capability by name. Only tables are keyed by
/// `family` and `isa`.
struct Target {
  Family family;
  Isa isa;
  int wave_size;

  int lds_bytes;           // the most for one workgroup
  int lds_bytes_per_unit;  // of a compute unit, or on RDNA a workgroup processor
  int lds_granule;
  int lds_latency;  // cycles to allow between a read and its use
  std::span<const BankRule> lds_reads, lds_writes;

  int registers_per_simd;  // of one lane
  int register_granule;
  int waves_per_simd;
  int look_ahead_registers;  // the most to spend on reading LDS early

  int max_lds_count;  // of the counter that LDS operations share
  int max_buffer_offset, max_global_offset;
  unsigned buffer_format;  // word 3 of a raw buffer descriptor

  int user_sgprs = 2;  // the arguments' address, and any padding before the workgroup's number

  int constant_bus_limit;  // the SGPRs and literals that one vector instruction may read
  Hazards hazards;
  /// The modifiers that tell the caches not to keep what is loaded, or stored.
  std::string_view nontemporal_load = "slc", nontemporal_store = "slc";
  /// Without these, workgroups pass nothing to each other within a launch.
  std::optional<DeviceScope> device_scope;
  std::string_view code_padding;  // after the last kernel, because instruction prefetch reads ahead

  bool has_accumulator_registers = false;  // AccVGPRs
  /// They follow the VGPRs in one file. Otherwise they are a file of the same size, which memory instructions cannot
  /// reach, and which takes no scalar operand.
  bool has_unified_registers = false;
  bool has_dot_products = true;
  bool has_literals_in_long_encodings = false;
  bool has_null_register = false;
  bool has_dual_issue = false;
  bool has_wide_loads_to_lds = false;
  bool has_packing_conversions = false;  // two f32 to f16 or bf16, rounded to nearest even
  bool has_byte_selection = false;       // SDWA
  bool has_store_counter = false;        // otherwise stores count among the loads
  bool has_split_counters = false;       // an instruction waits on each counter, and scalar loads have their own
  bool has_split_barrier = false;        // a signal, and then a wait
  bool has_workgroup_in_ttmp = false;    // otherwise its number follows the user SGPRs
  bool has_constant_soffset = true;      // otherwise a buffer instruction names the null register there

  /// The target as a kernel that multiplies on the vector unit sees it, if that differs.
  const Target* without_matrix_unit = nullptr;

  /// Whether a wave's share of a large tile is meant to fill its SIMD. Otherwise several waves share a SIMD, hide each
  /// other's latencies, and have few registers each.
  bool one_wave_fills_simd() const { return has_accumulator_registers; }
  int mask_registers() const { return wave_size / 32; }
  /// What a wave takes of `registers_per_simd`.
  int vector_registers(int vgprs, int agprs) const {
    return has_unified_registers ? vgprs + agprs : std::max(vgprs, agprs);
  }
};

inline constexpr int kSimdsPerUnit = 4;
inline constexpr int kCacheLineBytes = 128;
inline constexpr int kMaxSgprs = 102;
inline constexpr int kMaxVgprs = 256;  // and as many AccVGPRs
inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxLdsOffset = 65535;
inline constexpr int kMaxVectorMemoryCount = 63;

/// What all processors of a family have, and what one of them has.
const Target& target_for(Family family);
Target target_for(const Hardware& hardware);

/// The workgroups that fit on one unit at once. `registers` is as `vector_registers` counts them.
int occupancy(const Target& target, int waves, int registers, int lds_bytes);

}  // namespace gemmsmith::amdgpu
