#pragma once

#include "emulator/processor.hpp"

namespace gemmsmith::emu::timing {

/// What lies behind the L2 caches of a typical product with a processor.
struct ChipDesign {
  std::string_view processor;
  int dies;  ///< Each has an L2 cache, and takes every so many workgroups.
  double memory_bytes_per_second;
  double last_cache_bytes = 0;  ///< Of the Infinity Cache.
  double last_cache_bytes_per_second = 0;

  /// The peak rate at which L2 caches fill and write back.
  double fabric_bytes_per_second() const {
    return last_cache_bytes > 0 ? last_cache_bytes_per_second : memory_bytes_per_second;
  }
};

const ChipDesign& chip_of(const Processor& processor);

/// The constants that no document gives. `bench_timing_model --fit` finds them from the hardware times of other
/// people's kernels, and docs/timing-model.md says which times each family's come from.
struct Calibration {
  double launch_seconds;     ///< Of a launch, outside its workgroups.
  double dispatch_cycles;    ///< From the end of a workgroup to the start of the next in its place.
  double l2_cycles;          ///< The latency of a load that hits L2.
  double fabric_seconds;     ///< What a miss adds to that,
  double memory_seconds;     ///< and what it adds again if the last cache misses too.
  double follower_share;     ///< The part of that wait which falls on a load whose line another unit is just fetching.
  double bytes_in_flight;    ///< The most that a first-level cache may be waiting for, as a multiple of its size.
  double memory_efficiency;  ///< Of the peak rate.
  double fabric_efficiency;
  double address_cycles;  ///< The fewest for which an access of 64 lanes holds the address unit.
  double atomic_cost;     ///< In stores.

  // The clock is the boost clock over one plus each of these times the share of its peak rate that is in use.
  double multiplier_power;
  double l2_power;
  double fabric_power;

  double bank_stall_cycles;  ///< On RDNA, for each register too many that a dual-issue pair reads from one bank.
};

const Calibration& calibration_of(Family family);

}  // namespace gemmsmith::emu::timing
