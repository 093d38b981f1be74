#pragma once

#include <span>

#include "generator/plan/banks.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::amdgpu {

/// Generations of the encoding and its mnemonics.
enum class Isa { gfx9, gfx10, gfx11, gfx12 };

/// What the generator knows about a family of processors.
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

  bool has_dual_issue = false;
  bool has_wide_loads_to_lds = false;
  bool has_bf16_conversion = false;

  /// CDNA has AccVGPRs, software wait states and a stricter constant bus.
  bool is_cdna() const { return isa == Isa::gfx9; }
  int mask_registers() const { return wave_size / 32; }
};

inline constexpr int kSimdsPerUnit = 4;
inline constexpr int kMaxSgprs = 102;
inline constexpr int kMaxVgprs = 256;  // and as many AccVGPRs
inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxLdsOffset = 65535;
inline constexpr int kMaxVectorMemoryCount = 63;

/// What all processors of a family have, and what one of them has.
const Target& target_for(Family family);
Target target_for(const Hardware& hardware);

/// The workgroups that fit on one unit at once. `registers` counts both kinds of vector register.
int occupancy(const Target& target, int waves, int registers, int lds_bytes);

}  // namespace gemmsmith::amdgpu
