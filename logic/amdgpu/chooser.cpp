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
    if (has_empty_output(query.problem)) return favourite;
    for (std::size_t first = 0; first < candidates_.size(); first += kAtATime)
      improve(favourite, std::span(candidates_).subspan(first, std::min(kAtATime, candidates_.size() - first)), query);
    return favourite;
  }

 private:
  static constexpr std::size_t kAtATime = 64;

  static void improve(Favourite& favourite, std::span<const Candidate> candidates, const Query& query) {
    struct Entry {
      const Candidate* candidate;
      Candidate::Floors floors;
    };
    std::array<Entry, kAtATime> entries;
    auto* end = entries.begin();
    for (const Candidate& candidate : candidates) {
      if (mismatch(candidate.kernel(), query.demands) == Mismatch::none)
        *end++ = {&candidate, candidate.floors(query.problem)};
    }
    while (end != entries.begin()) {
      Entry& next =
          *std::ranges::min_element(entries.begin(), end, {}, [](const Entry& one) { return one.floors.lowest(); });
      const double to_beat = favourite.estimate.seconds;
      if (next.floors.lowest() >= to_beat) return;
      const Kernel& kernel = next.candidate->kernel();
      favourite.offer(kernel, next.candidate->best_options(query.problem, next.floors,
                                                           usable_workspace(kernel, query.workspace_limit), to_beat));
      next = *--end;
    }
  }

  std::vector<Candidate> candidates_;
};

}  // namespace

std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware) {
  return std::make_unique<FloorChooser>(kernels, hardware);
}

}  // namespace gemmsmith::amdgpu
