#include "emulator/timing/chip_design.hpp"

#include <algorithm>

namespace gemmsmith::emu::timing {
namespace {

constexpr double kMiB = 1024 * 1024;

/// Sizes and memory rates are AMD's. So is the Infinity Cache's rate on CDNA. On RDNA, that rate is an estimate of 64
/// bytes a clock for each 16 bits of the memory bus.
constexpr ChipDesign kChips[] = {
    {"gfx906", 1, 1024e9},
    {"gfx908", 1, 1229e9},
    {"gfx90a", 1, 1638e9},
    {"gfx942", 8, 5300e9, 256 * kMiB, 17200e9},
    {"gfx950", 8, 8000e9, 256 * kMiB, 17200e9},
    {"gfx1010", 1, 448e9},
    {"gfx1011", 1, 512e9},
    {"gfx1012", 1, 224e9},
    {"gfx1030", 1, 512e9, 128 * kMiB, 2000e9},
    {"gfx1031", 1, 384e9, 96 * kMiB, 1500e9},
    {"gfx1032", 1, 256e9, 32 * kMiB, 1000e9},
    {"gfx1033", 1, 88e9},
    {"gfx1034", 1, 144e9, 16 * kMiB, 500e9},
    {"gfx1035", 1, 102e9},
    {"gfx1036", 1, 83e9},
    {"gfx1100", 1, 960e9, 96 * kMiB, 3500e9},
    {"gfx1101", 1, 624e9, 64 * kMiB, 2300e9},
    {"gfx1102", 1, 288e9, 32 * kMiB, 1200e9},
    {"gfx1103", 1, 90e9},
    {"gfx1150", 1, 120e9},
    {"gfx1151", 1, 256e9, 32 * kMiB, 2000e9},
    {"gfx1152", 1, 120e9},
    {"gfx1153", 1, 120e9},
    {"gfx1200", 1, 320e9, 32 * kMiB, 1200e9},
    {"gfx1201", 1, 640e9, 64 * kMiB, 2400e9},
};

/// Fitted to the times that AITER's tables record for its bf16 and fp8 assembly kernels on gfx950.
constexpr Calibration kCdna4{.launch_seconds = 2.5e-6,
                             .dispatch_cycles = 1000,
                             .l2_cycles = 577,
                             .fabric_seconds = 189e-9,
                             .memory_seconds = 139e-9,
                             .follower_share = 0.459,
                             .bytes_in_flight = 1.24,
                             .memory_efficiency = 0.734,
                             .fabric_efficiency = 0.525,
                             .address_cycles = 8.07,
                             .atomic_cost = 3.72,
                             .multiplier_power = 0.473,
                             .l2_power = 0.246,
                             .fabric_power = 0.237,
                             .bank_stall_cycles = 0};

/// gfx950's, but for those fitted to AITER's times for its int8 assembly kernels on gfx942.
constexpr Calibration kCdna3 = [] {
  Calibration calibration = kCdna4;
  calibration.launch_seconds = 3.03e-6;
  calibration.multiplier_power = 0.638;
  return calibration;
}();

/// gfx950's, without a loss of clock, since AMD's recordings on gfx90a reach 99% of the peak.
constexpr Calibration kCdna2 = [] {
  Calibration calibration = kCdna4;
  calibration.multiplier_power = calibration.l2_power = calibration.fabric_power = 0;
  return calibration;
}();

/// gfx950's, but for those fitted to seb-v's times for four f32 kernels on gfx1100.
constexpr Calibration kRdna = [] {
  Calibration calibration = kCdna4;
  calibration.l2_power = calibration.fabric_power = 0;
  calibration.multiplier_power = 0.0845;
  calibration.bank_stall_cycles = 4.06;
  return calibration;
}();

}  // namespace

const ChipDesign& chip_of(const Processor& processor) {
  return *std::ranges::find(kChips, processor.name, &ChipDesign::processor);
}

const Calibration& calibration_of(Family family) {
  // GCN 5, CDNA 1 and RDNA 1 are not fitted.
  static constexpr Calibration kByFamily[] = {kCdna2, kCdna2, kCdna2, kCdna3, kCdna4,
                                              kRdna,  kRdna,  kRdna,  kRdna,  kRdna};
  return kByFamily[static_cast<size_t>(family)];
}

}  // namespace gemmsmith::emu::timing
