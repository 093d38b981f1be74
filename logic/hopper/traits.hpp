#pragma once

#include <cstdint>

namespace gemmsmith::hopper {

/// Each has a generator in generator/ptx and a launch planner here. Tables store these numbers.
enum class KernelFamily : std::uint8_t {
  wgmma,  // TMA loads and warpgroup matrix instructions
  simt,   // plain loads, and per-warp or per-thread arithmetic
};

/// The parameters of a Hopper kernel beyond its types, tile and waves.
struct Traits {
  KernelFamily family = KernelFamily::wgmma;
  int stages = 0;
  /// Blocks that share their loads.
  int cluster_m = 1, cluster_n = 1;
  /// Of the ring through which a warpgroup sends D.
  int store_slots = 0;

  void fields(auto&& visit) {
    visit("family", family);
    visit("stages", stages);
    visit("cluster_m", cluster_m);
    visit("cluster_n", cluster_n);
    visit("store_slots", store_slots);
  }
  bool valid() const {
    return family <= KernelFamily::simt && stages >= 0 && cluster_m >= 1 && cluster_m <= 8 && cluster_n >= 1 &&
           cluster_n <= 8;
  }
  bool operator==(const Traits&) const = default;
};

}  // namespace gemmsmith::hopper
