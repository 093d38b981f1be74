#include "logic/nvidia/shortlist.hpp"

#include <algorithm>
#include <cmath>

#include "logic/gemm/predicates.hpp"
#include "logic/nvidia/tensor_map.hpp"
#include "logic/nvidia/wgmma/cost.hpp"

namespace gemmsmith::hopper {
namespace {

/// Keeps the kernels with the lowest estimates.
template <std::size_t kPlaces>
class Leaders {
 public:
  void offer(const Kernel* kernel, double estimate) {
    if (count_ == kPlaces && estimate >= places_.back().first) return;
    count_ = std::min(count_ + 1, kPlaces);
    std::size_t place = count_ - 1;
    for (; place > 0 && places_[place - 1].first > estimate; --place) places_[place] = places_[place - 1];
    places_[place] = {estimate, kernel};
  }

  const Kernel** copy_to(const Kernel** out, std::size_t most = kPlaces) const {
    return std::ranges::transform(std::span(places_).first(std::min(count_, most)), out, &Place::second).out;
  }

 private:
  using Place = std::pair<double, const Kernel*>;

  std::array<Place, kPlaces> places_;
  std::size_t count_ = 0;
};

/// A wgmma kernel's nanoseconds from the largest terms of WgmmaModel. It leaves out what is the same for all kernels.
class RoughModel {
 public:
  RoughModel(const Problem& problem, const Demands& demands, const Hardware& hardware)
      : m_(as_word(problem.m)),
        n_(as_word(problem.n)),
        k_(as_word(problem.k)),
        batch_(static_cast<double>(problem.batch)),
        element_lines_(1.0 * size_of(problem.type.types.a) / kSlabBytes),
        request_a_(request_cost(demands.alignment_a)),
        request_b_(request_cost(demands.alignment_b)),
        memory_(kSlabBytes * 1e9 / hardware.memory_bytes_per_second * k_ * element_lines_ * batch_ *
                static_cast<double>(problem.m + problem.n)) {
    for (int blocks = 1; blocks <= kLargestCluster; ++blocks) {
      resident_.at(static_cast<std::size_t>(blocks)) = static_cast<double>(resident_clusters(blocks, 1, hardware));
    }
  }

  double operator()(const Kernel& kernel, const Traits& traits) const {
    const auto [m, n, k] = kernel.tile;
    const int cluster = traits.cluster_m * traits.cluster_n;
    const double tiles =
        batch_ * ceil_div(m_, as_word(m * traits.cluster_m)) * ceil_div(n_, as_word(n * traits.cluster_n));
    const double resident = resident_[static_cast<std::size_t>(cluster)];
    const double rows = std::min(as_word(m), m_);
    const double columns = std::min(as_word(n), n_);

    // For one line of K.
    const int row_blocks = (traits.swapped ? n : m) / kBlockRows;
    const int width = traits.swapped ? m : n;
    const double shared_memory =
        row_blocks * (kCosts.narrow_row_block + width * kCosts.narrow_column) + (m + n) * kCosts.filled_line;
    const double tensor = std::max(row_blocks * width * kCosts.column, shared_memory);
    const double requests = (rows * request_a_ * traits.cluster_m + columns * request_b_ * traits.cluster_n) / cluster;
    const double loads = std::max((rows + columns) * kCosts.received_line, requests);
    const double line = soft_maximum(tensor, loads) + kStep / (k * element_lines_);
    const double k_lines = round_up(k_, as_word(k)) * element_lines_;
    const double accumulator_lines = m * n * (4.0 / kSlabBytes);

    const double rounds = static_cast<double>(static_cast<std::int64_t>((tiles + resident - 1) / resident));
    double time = soft_maximum(rounds * (k_lines * line + kCosts.tile), memory_);
    if (const auto splits = static_cast<int>(resident / std::max(tiles, 1.0)); splits > 1) {
      time = std::min(time, soft_maximum(k_lines * line / splits + kCosts.tile, memory_) + kSplit +
                                accumulator_lines * kCosts.exchanged_line);
    }
    return time + accumulator_lines + (cluster > 1 ? kCluster : 0);
  }

 private:
  static constexpr WgmmaCosts kCosts{};
  // Chosen so that the shortlist loses the least against asking about every kernel, on random problems.
  static constexpr double kStep = 20;
  static constexpr double kSplit = 700;
  static constexpr double kCluster = 150;

  static double soft_maximum(double first, double second) {
    return std::max(first, second) + std::min(first, second) / 6;
  }

  /// What is not aligned for TMA is repacked onto whole lines.
  static double request_cost(int alignment) {
    if (alignment < kTmaAlignment) return kCosts.box_row;
    return kCosts.box_row + std::max(kSlabBytes - alignment, 0) * kCosts.straddling_row / kSlabBytes +
           (alignment < 32 ? kCosts.split_sector : 0);
  }

  std::uint32_t m_, n_, k_;
  double batch_, element_lines_, request_a_, request_b_, memory_;
  std::array<double, kLargestCluster + 1> resident_{};
};

}  // namespace

std::span<const Kernel* const> make_shortlist(std::span<const Kernel* const> kernels, const Problem& problem,
                                              const Hardware& hardware, Shortlist& room) {
  // The rough estimate knows only wgmma kernels, which do not serve f32, f64 or the complex types.
  const DataType input = problem.type.types.a;
  if (size_of(input) > 2 && input != DataType::xf32) return kernels;
  const Demands demands(problem);
  const RoughModel estimate(problem, demands, hardware);
  const bool may_need_workspace = std::min(demands.alignment_a, demands.alignment_b) < kTmaAlignment ||
                                  problem.batching != Batching::strided || size_of(input) != 2;
  // The rough estimate cannot weigh these kinds against each other, so each has places of its own.
  Leaders<6> lone;
  Leaders<6> clustered;
  Leaders<3> realigning;
  Leaders<3> simt;
  Leaders<2> gemv;
  constexpr int kMostGemvColumns = 4;
  for (const Kernel* kernel : kernels) {
    if (!kernel->declares.features.includes(demands.features) || takes_only_groups(*kernel)) continue;
    const auto& traits = std::get<Traits>(kernel->traits);
    if (traits.family == KernelFamily::simt) {
      if (may_need_workspace && mismatch(*kernel, demands) == Mismatch::none) simt.offer(kernel, 0);
    } else if (traits.family == KernelFamily::gemv) {
      if (problem.n <= kMostGemvColumns) gemv.offer(kernel, 0);
    } else if (traits.realigns) {
      if (may_need_workspace) realigning.offer(kernel, estimate(*kernel, traits));
    } else {
      (traits.cluster_m * traits.cluster_n == 1 ? lone : clustered).offer(kernel, estimate(*kernel, traits));
    }
  }
  // Clusters matter most where rows of a box straddle cache lines.
  const int alignment = std::min(demands.alignment_a, demands.alignment_b);
  const bool straddles = alignment >= kTmaAlignment && alignment < kSlabBytes;
  const Kernel** end = clustered.copy_to(lone.copy_to(room.data(), straddles ? 3 : 6), straddles ? 6 : 3);
  return {room.data(), gemv.copy_to(simt.copy_to(realigning.copy_to(end)))};
}

}  // namespace gemmsmith::hopper
