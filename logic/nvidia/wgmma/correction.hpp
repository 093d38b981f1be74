#pragma once

#include <array>

#include "logic/nvidia/wgmma/cost.hpp"

// The formula of WgmmaModel misjudges kernels by a few percent, which is as much as the best ones differ. A small
// network has learnt those errors from timings. It sees only shares and ratios, so that no size is new to it.

namespace gemmsmith::hopper {

/// What the network is told about an execution. Each is from 0 to about 1.
using Clues = std::array<float, 52>;

Clues clues_of(const WgmmaModel& model, const WgmmaModel::Account& account);

/// One hidden layer. Each unit gives the magnitude of its weighted sum of the clues.
struct Correction {
  using Units = std::array<float, 32>;
  /// The formula is never changed by more than this share.
  static constexpr float kReach = 0.3F;

  std::array<Units, std::tuple_size_v<Clues>> inner{};
  Units outer{};

  Units sums_of(const Clues& clues) const;
  /// Before it is held within the reach.
  float share(const Units& sums) const;
  double seconds(const WgmmaModel& model, int split_k) const;
};

/// As `bench_hopper_costs train` wrote it, for the default WgmmaCosts.
const Correction& fitted_correction();

}  // namespace gemmsmith::hopper
