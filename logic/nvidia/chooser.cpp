#include "logic/nvidia/chooser.hpp"

#include <algorithm>
#include <cmath>

#include "logic/gemm/block_scales.hpp"
#include "logic/nvidia/planner.hpp"
#include "logic/nvidia/tensor_map.hpp"
#include "logic/nvidia/wgmma/cost.hpp"

namespace gemmsmith::hopper {
namespace {

constexpr WgmmaCosts kCosts{};

/// Keeps the items with the lowest estimates.
template <class Item, std::size_t kPlaces>
class Leaders {
 public:
  void offer(const Item* item, float estimate) {
    if (count_ == kPlaces && estimate >= estimates_.back()) return;
    count_ = std::min(count_ + 1, kPlaces);
    std::size_t place = count_ - 1;
    for (; place > 0 && estimates_[place - 1] > estimate; --place) {
      estimates_[place] = estimates_[place - 1];
      items_[place] = items_[place - 1];
    }
    estimates_[place] = estimate;
    items_[place] = item;
  }

  std::span<const Item* const> first(std::size_t most = kPlaces) const {
    return {items_.data(), std::min(count_, most)};
  }

 private:
  std::array<float, kPlaces> estimates_{};
  std::array<const Item*, kPlaces> items_{};
  std::size_t count_ = 0;
};

/// Kernels that differ only in their clusters.
struct Siblings {
  explicit Siblings(const Kernel& kernel) : tile(kernel.tile), features(kernel.declares.features) {
    const Tile computed = Geometry(kernel).tile;
    const int row_blocks = computed.m / kBlockRows;
    const double shared_memory = row_blocks * (kCosts.narrow_row_block + computed.n * kCosts.narrow_column) +
                                 (tile.m + tile.n) * kCosts.filled_line;
    tensor_line = static_cast<float>(std::max(row_blocks * computed.n * kCosts.column, shared_memory));
  }

  bool would_hold(const Kernel& kernel) const {
    return kernel.tile == tile && kernel.entry_point() == kernels.front()->entry_point() &&
           is_swapped(kernel) == is_swapped(*kernels.front());
  }

  Tile tile;
  Features features;
  /// The tensor cores' nanoseconds for one line of K.
  float tensor_line;
  std::vector<const Kernel*> kernels;
};

/// A wgmma kernel's nanoseconds from the largest terms of WgmmaModel. It leaves out what is the same for all kernels.
class RoughModel {
 public:
  RoughModel(const Query& query, const Hardware& hardware)
      : m_(as_word(query.problem.m)),
        n_(as_word(query.problem.n)),
        k_(as_word(query.problem.k)),
        batch_(real(query.problem.batch)),
        element_lines_(real(size_of(query.problem.type.types.a)) / kSlabBytes),
        request_a_(request_cost(query.demands.alignment_a)),
        request_b_(request_cost(query.demands.alignment_b)),
        memory_(kMemoryFactor * real(kSlabBytes * 1e9 / hardware.memory_bytes_per_second) * real(k_) * element_lines_ *
                batch_ * (real(m_) + real(n_))) {
    for (int blocks = 1; blocks <= kLargestCluster; ++blocks)
      resident_.at(static_cast<std::size_t>(blocks)) = real(resident_clusters(blocks, 1, hardware));
  }

  /// With the rounds of lone blocks, and with as few loads as a cluster would have.
  float at_best(const Siblings& siblings) const { return estimate(siblings, {1, 1}, kSharedRequests); }

  float operator()(const Siblings& siblings, const Kernel& kernel) const {
    const auto& traits = std::get<Traits>(kernel.traits);
    return estimate(siblings, {traits.cluster_m, traits.cluster_n}, 1);
  }

 private:
  // Chosen so that the choice loses the least against asking about every kernel, on random problems.
  static constexpr float kTile = 680, kSplit = 1000, kCluster = 150;
  static constexpr float kReceivedLine = 0.24F, kAccumulatorLine = 1.25F, kExchangedLine = 7;
  static constexpr float kMemoryFactor = 1.25F, kSharedRequests = 0.6F, kSoftness = 1.0F / 3;

  static float real(auto value) { return static_cast<float>(value); }
  static float soft_maximum(float first, float second) {
    return std::max(first, second) + std::min(first, second) * kSoftness;
  }

  /// What is not aligned for TMA is repacked onto whole lines.
  static float request_cost(int alignment) {
    if (alignment < kTmaAlignment) return real(kCosts.box_row);
    return real(kCosts.box_row + std::max(kSlabBytes - alignment, 0) * kCosts.straddling_row / kSlabBytes +
                (alignment < 32 ? kCosts.split_sector : 0));
  }

  float estimate(const Siblings& siblings, const Grid& cluster, float share_of_requests) const {
    const auto [m, n, k] = siblings.tile;
    const float tiles =
        batch_ * real(ceil_div(m_, as_word(m * cluster.m))) * real(ceil_div(n_, as_word(n * cluster.n)));
    const float resident = resident_[static_cast<std::size_t>(cluster.count())];
    const float rows = real(std::min(as_word(m), m_));
    const float columns = real(std::min(as_word(n), n_));

    const float requests =
        (rows * request_a_ * real(cluster.m) + columns * request_b_ * real(cluster.n)) / real(cluster.count());
    const float loads = std::max((rows + columns) * kReceivedLine, requests * share_of_requests);
    const float step = soft_maximum(siblings.tensor_line, loads) * real(k) * element_lines_;
    const float steps = real(ceil_div(k_, as_word(k))) * step;
    const float accumulator_lines = real(m * n) * (4.0F / kSlabBytes);

    const float rounds = real(static_cast<std::int64_t>((tiles + resident - 1) / resident));
    float time = soft_maximum(rounds * (steps + kTile), memory_);
    if (2 * tiles <= resident) {
      const float splits = real(static_cast<int>(resident / std::max(tiles, 1.0F)));
      time =
          std::min(time, soft_maximum(steps / splits + kTile, memory_) + kSplit + accumulator_lines * kExchangedLine);
    }
    return time + accumulator_lines * kAccumulatorLine + (cluster.count() > 1 ? kCluster : 0);
  }

  std::uint32_t m_, n_, k_;
  float batch_, element_lines_, request_a_, request_b_, memory_;
  std::array<float, kLargestCluster + 1> resident_{};
};

class RoughChooser final : public Chooser {
 public:
  RoughChooser(std::span<const Kernel* const> kernels, const Hardware& hardware) : hardware_(hardware) {
    for (const Kernel* kernel : kernels) {
      const auto& traits = std::get<Traits>(kernel->traits);
      if (!(kernel->declares.features & kBlockFeatures).empty()) {
        quantised_.push_back(kernel);
      } else if (traits.family != KernelFamily::wgmma) {
        (traits.family == KernelFamily::simt ? simt_ : gemv_).push_back(kernel);
      } else if (takes_only_groups(*kernel)) {
        grouped_.push_back(kernel);
      } else {
        std::vector<Siblings>& all = traits.realigns ? realigning_ : aligned_;
        if (all.empty() || !all.back().would_hold(*kernel)) all.emplace_back(*kernel);
        all.back().kernels.push_back(kernel);
      }
    }
  }

  // The rough estimate cannot weigh the kinds of kernel against each other, so each has places of its own.
  Favourite choose(const Query& query) const override {
    Favourite favourite;
    const auto ask = [&](std::span<const Kernel* const> kernels) {
      const auto [kernel, estimate] = ask_about_each(kernels, launch_planner(), hardware_, query);
      if (kernel != nullptr) favourite.offer(*kernel, estimate);
    };
    const Problem& problem = query.problem;
    if (problem.is_grouped() || is_quantised(problem)) {
      ask(is_quantised(problem) ? quantised_ : grouped_);
      return favourite;
    }
    const RoughModel rough(query, hardware_);
    Leaders<Kernel, 9> lone, clustered;
    for (const auto tiles = best_of<12>(aligned_, rough, query); const Siblings* siblings : tiles.first()) {
      for (const Kernel* kernel : siblings->kernels) {
        const auto& traits = std::get<Traits>(kernel->traits);
        (traits.cluster_m * traits.cluster_n == 1 ? lone : clustered).offer(kernel, rough(*siblings, *kernel));
      }
    }
    // Clusters matter most where rows of a box straddle cache lines.
    const int alignment = std::min(query.demands.alignment_a, query.demands.alignment_b);
    const bool straddles = alignment >= kTmaAlignment && alignment < kSlabBytes;
    ask(lone.first(straddles ? 3 : 7));
    ask(clustered.first(straddles ? 9 : 5));

    if (alignment < kTmaAlignment || problem.batching != Batching::strided || size_of(problem.type.types.a) != 2) {
      for (const auto tiles = best_of<5>(realigning_, rough, query); const Siblings* siblings : tiles.first())
        ask(siblings->kernels);
      ask(simt_);
    }
    constexpr int kMostGemvColumns = 4;
    if (problem.n <= kMostGemvColumns) ask(gemv_);
    return favourite;
  }

 private:
  template <std::size_t kPlaces>
  static Leaders<Siblings, kPlaces> best_of(const std::vector<Siblings>& all, const RoughModel& rough,
                                            const Query& query) {
    // Swapped kernels need a D that is aligned.
    const bool may_swap = query.demands.alignment_d >= kChunkBytes;
    Leaders<Siblings, kPlaces> leaders;
    for (const Siblings& siblings : all) {
      if (siblings.features.includes(query.demands.features) && (may_swap || !is_swapped(*siblings.kernels.front())))
        leaders.offer(&siblings, rough.at_best(siblings));
    }
    return leaders;
  }

  const Hardware& hardware_;
  std::vector<Siblings> aligned_, realigning_;
  std::vector<const Kernel*> quantised_, grouped_, simt_, gemv_;
};

}  // namespace

std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware) {
  constexpr std::size_t kFew = 24;
  const auto is_wgmma = [](const Kernel* kernel) {
    return std::get<Traits>(kernel->traits).family == KernelFamily::wgmma;
  };
  if (kernels.size() <= kFew || std::ranges::none_of(kernels, is_wgmma)) return nullptr;
  return std::make_unique<RoughChooser>(kernels, hardware);
}

}  // namespace gemmsmith::hopper
