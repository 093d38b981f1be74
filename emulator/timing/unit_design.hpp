#pragma once

#include <cstdint>

#include "emulator/code_object.hpp"
#include "emulator/timing/interface.hpp"

namespace gemmsmith::emu::timing {

/// A unit is a compute unit on CDNA and a workgroup processor on RDNA. Either has two pairs of SIMDs.
inline constexpr int kSimds = 4;
inline constexpr int kSimdPairs = 2;

struct IssueDesign {
  int turn;            ///< A wave issues at most once in so many cycles, and a SIMD once for each kind of instruction.
  int result_latency;  ///< From a vector instruction's issue to that of one which reads its result.
  int f64_cycles;
  int wide_shift_cycles;
  int full_rate_registers;  ///< In an operand of the fastest matrix instructions.
  /// Matrix instructions on inputs wider than this use the vector unit's multipliers, and so block it.
  int widest_concurrent_input;
};

struct LdsDesign {
  int arrays;      ///< Of banks: one for the unit, or one for each pair.
  int read_banks;  ///< As 8- and 16-byte reads see them. All else sees 32.
  bool interleaves_wide_reads;
  int pair_bytes_per_cycle;  ///< Of the bus that returns data to a pair.
  int most_outstanding;      ///< For one wave: the range of its counter.
  uint32_t bytes;
  uint32_t granule;
};

struct MemoryDesign {
  int address_units;  ///< Each with a first-level cache: one for the unit, or one for each pair.
  int l1_bytes;
  int line_bytes;
  int l1_bytes_per_cycle;
  int l2_bytes_per_cycle;  ///< The unit's share when all units load.
};

/// Rates and sizes of a family's unit.
struct UnitDesign {
  IssueDesign issue;
  LdsDesign lds;
  MemoryDesign memory;
};

const UnitDesign& design_of(Family family);

Occupancy occupancy(const Processor& processor, const Kernel& kernel, int threads);

}  // namespace gemmsmith::emu::timing
