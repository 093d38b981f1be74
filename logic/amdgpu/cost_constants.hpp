#pragma once

#include "logic/targets/hardware.hpp"

namespace gemmsmith::amdgpu {

/// The data paths of one compute unit, or workgroup processor, from AMD's documents.
struct UnitPaths {
  int wave_size;
  int lanes_per_cycle;  // of one SIMD
  int line_bytes;
  double l1_bytes_per_cycle;
  double streaming_bytes_per_cycle;  // less where each load touches 16 cache lines for few bytes
  double l2_bytes_per_cycle;         // its share of the chip's
  double lds_bytes_per_cycle;
  int operand_copies;  // how often a matrix instruction wants each value in the wave's registers
};

/// What the cost model cannot take from a data sheet. `bench_cost_model ARCH FILE --fit` finds a family's from the
/// emulator's timing model, starting from these round guesses.
struct CostConstants {
  double launch_seconds = 2.5e-6;
  /// A reduction's launch and its own latency, and what each of its workgroups adds to a unit's time.
  double reduction_seconds = 5e-6;
  double reduction_workgroup_cycles = 300;
  /// A hand-over's round trips, and the rate at which a unit adds up its slots.
  double hand_over_cycles = 3300;
  double hand_over_bytes_per_cycle = 24;

  /// A load's round trip to the L2 cache, and what a miss adds.
  double hit_cycles = 500;
  double miss_cycles = 900;
  /// The share of a miss's wait that falls on a load whose line another unit is fetching.
  double follower_share = 0.5;
  double bytes_in_flight = 40e3;  // of a unit
  /// The K steps that a load has to arrive in, beyond `prefetch` less one.
  double lead_steps = 0.1;
  double direct_lead_steps = 0.1;
  /// The share of a cache line's unused bytes that is fetched again.
  double short_line_share = 0.5;

  /// A unit's cycles for each KiB that passes through registers on its way to LDS, and again if it is transposed there.
  double staging_cycles = 0.5;
  double transposing_cycles = 1;
  /// The time of a byte written from registers to LDS, and of one that a streaming kernel loads, against a usual one.
  double lds_write_cost = 2;
  double streaming_cost = 1;
  /// The share of the other resources' time that the busiest one does not hide.
  double unhidden_share = 0.02;
  /// What only other workgroups can hide: a step's barriers, and a share of its LDS time.
  double barrier_cycles = 50;
  double exposed_lds_share = 0.1;

  /// A workgroup's start and end beyond a load's latency, and the gap until the next one starts in its place.
  double workgroup_cycles = 2000;
  double dispatch_cycles = 1000;
  /// The share of all those that a persistent workgroup is left with between its tiles.
  double persistent_share = 0.45;
  /// The instructions that a wave issues outside its loop: in all, for each accumulator, and again if that passes
  /// through LDS.
  double end_instructions = 200;
  double accumulator_instructions = 3;
  double transposed_accumulator_instructions = 2;
  double store_efficiency = 0.5;  // against the L2 cache's rate of loads

  /// The rates of memory, and of the last cache if there is one, against memory's peak.
  double memory_efficiency = 0.8;
  double last_cache_speedup = 1.2;
  /// The share of the lines that are read again and have left the last cache which memory really has to supply.
  double reread_share = 0.5;

  /// What the full use of each does to the chip's power, and so to its clock.
  double matrix_power = 0.2;
  double l2_power = 0.1;
  double miss_power = 0.1;
};

struct FamilyCosts {
  Family family;
  UnitPaths paths;
  CostConstants constants;
};

/// Throws for a family that has none.
const FamilyCosts& costs_of(const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
