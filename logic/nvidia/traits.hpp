#pragma once

#include <cstdint>

namespace gemmsmith::hopper {

/// Each has a generator in generator/nvidia and a launch planner here. Tables store these numbers.
enum class KernelFamily : std::uint8_t {
  wgmma,      // TMA loads and warpgroup matrix instructions
  simt,       // plain loads, and per-warp or per-thread arithmetic
  gemv,       // one column of D to a block, whose warps split K; it is launched as a simt kernel is
  streaming,  // the same for quantised operands and a few columns, with per-warp matrix instructions
};

/// The portable limit on a cluster's blocks.
inline constexpr int kLargestCluster = 8;

constexpr bool is_cluster(int along_m, int along_n) {
  const auto is_side = [](int side) { return side == 1 || side == 2 || side == 4; };
  return is_side(along_m) && is_side(along_n) && along_m * along_n <= kLargestCluster;
}

/// The parameters of a Hopper kernel beyond its types, tile and waves.
struct Traits {
  /// Launches can fill the argument blocks of every version up to this one.
  static constexpr int kNewestArgumentVersion = 2;

  KernelFamily family = KernelFamily::wgmma;
  int stages = 0;
  /// Blocks that share their loads.
  int cluster_m = 1, cluster_n = 1;
  /// Of the ring through which a warpgroup sends D.
  int store_slots = 0;
  /// Whether a wgmma kernel's loader copies and realigns A and B itself, so that they need not be aligned for TMA.
  bool realigns = false;
  /// Whether a wgmma kernel computes the transpose of D from B and A, so that its tile's m has the fine steps.
  bool swapped = false;

  bool splits_k_among_warps() const { return family == KernelFamily::gemv || family == KernelFamily::streaming; }

  void fields(auto&& visit) {
    visit("family", family);
    visit("stages", stages);
    visit("cluster_m", cluster_m);
    visit("cluster_n", cluster_n);
    visit("store_slots", store_slots);
    visit("realigns", realigns);
    visit("swapped", swapped);
  }
  bool valid() const {
    return family <= KernelFamily::streaming && stages >= 0 && is_cluster(cluster_m, cluster_n) &&
           (!realigns || cluster_m * cluster_n == 1);
  }
  bool operator==(const Traits&) const = default;
};

}  // namespace gemmsmith::hopper
