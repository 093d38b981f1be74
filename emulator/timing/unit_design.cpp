#include "emulator/timing/unit_design.hpp"

#include <algorithm>

namespace gemmsmith::emu::timing {
namespace {

constexpr int kKiB = 1024;

/// In the order of Family. docs/timing-model.md says where the figures come from.
constexpr UnitDesign kDesigns[] = {
    // clang-format off
    // issue              LDS                                           memory
    {{4, 4,  8, 8, 1, 0}, {1, 32, true,   64, 15,  64 * kKiB,  512}, {1, 16 * kKiB,  64,  64, 17}},  // gcn5
    {{4, 4,  8, 8, 2, 4}, {1, 32, true,   64, 15,  64 * kKiB,  512}, {1, 16 * kKiB,  64,  64, 17}},  // cdna1
    {{4, 4,  4, 4, 2, 4}, {1, 32, true,   64, 15,  64 * kKiB,  512}, {1, 16 * kKiB,  64,  64, 37}},  // cdna2
    {{4, 4,  4, 4, 2, 2}, {1, 32, true,   64, 15,  64 * kKiB,  512}, {1, 32 * kKiB, 128,  64, 54}},  // cdna3
    {{4, 4,  4, 4, 4, 2}, {1, 64, true,  128, 15, 160 * kKiB, 1280}, {1, 32 * kKiB, 128,  64, 64}},  // cdna4
    {{1, 5, 16, 2, 1, 0}, {2, 32, true,  128, 63, 128 * kKiB,  512}, {2, 16 * kKiB, 128, 128, 51}},  // rdna1
    {{1, 5, 16, 2, 1, 0}, {2, 32, true,  128, 63, 128 * kKiB,  512}, {2, 16 * kKiB, 128, 128, 51}},  // rdna2
    {{1, 5, 32, 2, 1, 0}, {2, 32, true,  128, 63, 128 * kKiB,  512}, {2, 32 * kKiB, 128, 128, 64}},  // rdna3
    {{1, 5, 32, 2, 1, 0}, {2, 32, true,  128, 63, 128 * kKiB,  512}, {2, 32 * kKiB, 128, 128, 64}},  // rdna3_5
    {{1, 5, 32, 2, 1, 0}, {2, 32, false, 128, 63, 128 * kKiB,  512}, {2, 32 * kKiB, 128, 128, 64}},  // rdna4
    // clang-format on
};

/// What one SIMD has for its waves.
struct WaveStorage {
  int slots;
  int vgprs;
  int vgpr_granule;
  int sgprs;  ///< 0 where each slot has its own.
};

WaveStorage wave_storage(const Processor& processor, int wave_size) {
  if (is_cdna(processor.family)) return {processor.simd_waves(), processor.simd_vgprs, processor.simd_vgprs / 64, 800};
  const int vgprs = processor.simd_vgprs * 32 / wave_size;
  return {processor.simd_waves(), vgprs, vgprs / (processor.family == Family::rdna1 ? 128 : 64), 0};
}

/// How many allocations of a size fit, when each is rounded up to the granule.
int64_t fitting(int64_t capacity, int64_t size, int64_t granule) {
  return capacity / (std::max<int64_t>((size + granule - 1) / granule, 1) * granule);
}

}  // namespace

const UnitDesign& design_of(Family family) { return kDesigns[static_cast<size_t>(family)]; }

Occupancy occupancy(const Processor& processor, const Kernel& kernel, int threads) {
  const Descriptor& descriptor = kernel.descriptor;
  const WaveStorage storage = wave_storage(processor, descriptor.wave_size);
  const LdsDesign& lds = design_of(processor.family).lds;
  const int waves = std::max(1, (threads + descriptor.wave_size - 1) / descriptor.wave_size);
  // Outside WGP mode an RDNA workgroup lives in one half of the unit.
  const int parts = is_cdna(processor.family) || descriptor.wgp_mode ? 1 : kSimdPairs;
  const auto by_waves = [&](int64_t per_simd) { return per_simd * kSimds / parts / waves * parts; };

  Occupancy result{static_cast<int>(by_waves(storage.slots)), 0, "wave slots"};
  const auto limit = [&](int64_t workgroups, const char* resource) {
    if (workgroups < result.workgroups) result = {static_cast<int>(workgroups), 0, resource};
  };
  limit(by_waves(fitting(storage.vgprs, descriptor.vgprs, storage.vgpr_granule)), "vector registers");
  if (storage.sgprs != 0) limit(by_waves(fitting(storage.sgprs, descriptor.sgprs, 16)), "scalar registers");
  limit(fitting(lds.bytes / parts, descriptor.lds_bytes, lds.granule) * parts, "LDS");
  result.waves_per_simd = (result.workgroups * waves + kSimds - 1) / kSimds;
  return result;
}

}  // namespace gemmsmith::emu::timing
