#include "emulator/timing/l2_cache.hpp"

#include <algorithm>

#include "emulator/timing/chip_design.hpp"

namespace gemmsmith::emu::timing {
namespace {

/// Drops the line that has gone unused for the most fills.
class SampledCache {
 public:
  enum class Outcome : uint8_t { hit, follows, miss };

  SampledCache(uint64_t lines, uint64_t lines_in_flight) : lines_(lines), lines_in_flight_(lines_in_flight) {}

  Outcome request(uint64_t line) {
    const auto [entry, is_new] = known_.try_emplace(line);
    auto& [filled, used] = entry->second;
    const bool misses = is_new || fills_ - used >= lines_;
    if (misses) filled = ++fills_;
    used = fills_;
    if (misses) return Outcome::miss;
    return filled > settled_ && fills_ - filled < lines_in_flight_ ? Outcome::follows : Outcome::hit;
  }

  /// All that was requested has arrived.
  void settle() { settled_ = fills_; }

 private:
  struct Line {
    uint64_t filled = 0;
    uint64_t used = 0;
  };

  uint64_t lines_;
  uint64_t lines_in_flight_;
  uint64_t fills_ = 0;
  uint64_t settled_ = 0;
  std::unordered_map<uint64_t, Line> known_;
};

}  // namespace

L2Traffic replay_l2(const Processor& processor, const Operands& operands, std::vector<LineRequest> earlier,
                    std::vector<LineRequest> requests) {
  if (requests.empty()) return {.missed = 1};
  const MemoryDesign& memory = design_of(processor.family).memory;
  const auto line_bytes = static_cast<uint64_t>(memory.line_bytes);
  const auto sampled_lines = [&](int bytes) { return static_cast<uint64_t>(bytes) / line_bytes / kLineSampling; };
  const int units = processor.multiprocessors / chip_of(processor).dies;
  SampledCache cache(sampled_lines(processor.l2_kib * 1024), sampled_lines(units * memory.l1_bytes));

  std::ranges::stable_sort(earlier, {}, &LineRequest::time);
  for (const LineRequest& request : earlier) cache.request(request.line);
  cache.settle();

  std::ranges::stable_sort(requests, {}, &LineRequest::time);
  const double each = 1 / static_cast<double>(requests.size());
  L2Traffic traffic;
  for (const LineRequest& request : requests) {
    const SampledCache::Outcome outcome = cache.request(request.line);
    if (outcome == SampledCache::Outcome::follows) traffic.followed += each;
    if (outcome != SampledCache::Outcome::miss) continue;
    traffic.missed += each;
    const auto after = operands.upper_bound((request.line + 1) * line_bytes - 1);
    traffic.missed_by_operand[after == operands.begin() ? 0 : std::prev(after)->first] += each;
  }
  return traffic;
}

}  // namespace gemmsmith::emu::timing
