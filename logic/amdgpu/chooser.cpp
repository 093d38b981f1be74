#include "logic/amdgpu/chooser.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "logic/amdgpu/cost.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith::amdgpu {
namespace {

class FloorChooser final : public Chooser {
 public:
  FloorChooser(std::span<const Kernel* const> kernels, const Hardware& hardware) {
    for (const Kernel* kernel : kernels) candidates_.emplace_back(*kernel, hardware);
  }

  Favourite choose(const Query& query) const override {
    if (query.problem.is_grouped()) return choose({as_equal_batch(query.problem), query.demands, 0});
    Favourite favourite;
    if (query.problem.has_empty_output()) return favourite;
    for (std::size_t first = 0; first < candidates_.size(); first += kAtATime)
      improve(favourite, std::span(candidates_).subspan(first, std::min(kAtATime, candidates_.size() - first)), query);
    return favourite;
  }

 private:
  static constexpr std::size_t kAtATime = 64;

  struct Entry {
    double floor;
    const Candidate* candidate;
    Candidate::Floors floors;
  };

  static void improve(Favourite& favourite, std::span<const Candidate> candidates, const Query& query) {
    std::array<Entry, kAtATime> entries;
    auto* end = entries.begin();
    for (const Candidate& candidate : candidates) {
      if (mismatch(candidate.kernel(), query.demands) != Mismatch::none) continue;
      const Candidate::Floors floors = candidate.floors(query.problem);
      *end++ = {floors.lowest(), &candidate, floors};
    }
    const auto price = [&](const Entry& entry) {
      const Kernel& kernel = entry.candidate->kernel();
      const std::size_t workspace = usable_workspace(kernel, query.workspace_limit);
      favourite.offer(
          kernel, entry.candidate->best_options(query.problem, entry.floors, workspace, favourite.estimate.seconds));
    };
    if (end == entries.begin()) return;
    // The first price rules out most of the others, which then need no sorting.
    std::swap(*std::ranges::min_element(entries.begin(), end, {}, &Entry::floor), *(end - 1));
    price(*--end);
    const auto is_hopeless = [&](const Entry& entry) { return entry.floor >= favourite.estimate.seconds; };
    const std::span hopeful(entries.begin(), std::remove_if(entries.begin(), end, is_hopeless));
    std::ranges::sort(hopeful, {}, &Entry::floor);
    for (const Entry& entry : hopeful) {
      if (is_hopeless(entry)) return;
      price(entry);
    }
  }

  std::vector<Candidate> candidates_;
};

}  // namespace

std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware) {
  return std::make_unique<FloorChooser>(kernels, hardware);
}

}  // namespace gemmsmith::amdgpu
