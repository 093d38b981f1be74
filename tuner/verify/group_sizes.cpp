#include "tuner/verify/group_sizes.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/groups.hpp"
#include "tuner/verify/random.hpp"

namespace gemmsmith {
namespace {

using GroupSizes = std::vector<std::int64_t>;

/// Cuts the sizes down to what the tensors hold.
GroupSizes within_extent(GroupSizes sizes, const Problem& problem) {
  std::int64_t room = grouped_extent(problem);
  for (std::int64_t& size : sizes) {
    size = std::min(size, room);
    if (problem.batching != Batching::counted_groups) room -= size;
  }
  return sizes;
}

GroupSizes routed_sizes(verification::Dice& dice, const Problem& problem) {
  constexpr std::int64_t kMostThrows = 1 << 18;
  std::int64_t tokens = mean_group_size(problem) * problem.batch;
  if (problem.batching != Batching::counted_groups) tokens = std::min(tokens, grouped_extent(problem));
  const std::int64_t handful = ceil_div(tokens, kMostThrows);
  GroupSizes sizes(problem.batch);
  for (; tokens > 0; tokens -= handful) sizes[dice.between(0, problem.batch - 1)] += std::min(handful, tokens);
  return sizes;
}

GroupSizes uneven_sizes(verification::Dice& dice, const Problem& problem) {
  const std::int64_t extent = grouped_extent(problem);
  const bool is_counted = problem.batching == Batching::counted_groups;
  const std::int64_t usual = is_counted ? extent : ceil_div(extent, problem.batch);
  GroupSizes sizes(problem.batch);
  std::int64_t left = extent;
  for (std::int64_t& size : sizes) {
    size = dice.one_in(4) ? 0 : dice.between(0, usual);
    if (dice.one_in(4)) size = round_up(size, dice.pick({8, 16, 64}));
    left -= size;
  }
  if (left > 0 && !dice.one_in(3)) sizes[dice.between(0, problem.batch - 1)] += left;
  return sizes;
}

void spoil(verification::Dice& dice, std::vector<std::int32_t>& groups, std::int64_t extent) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
  for (std::int64_t left = dice.between(1, 3); left > 0; --left) {
    const std::int64_t value =
        dice.pick<std::int64_t>({-1, -kLargest - 1, dice.between(0, extent), dice.between(0, extent),
                                 std::min(extent + 1, kLargest), kLargest});
    groups[dice.between(0, std::ssize(groups) - 1)] = static_cast<std::int32_t>(value);
  }
}

}  // namespace

std::string_view name(GroupSpread spread) {
  return std::array{"equal", "routed", "uneven", "bad"}.at(static_cast<std::size_t>(spread));
}

std::vector<std::int32_t> draw_groups(const Problem& problem, GroupSpread spread, std::uint64_t seed) {
  if (!problem.is_grouped() || problem.batch == 0) return {};
  verification::Dice dice(seed);
  const GroupSizes sizes = spread == GroupSpread::equal    ? GroupSizes(problem.batch, mean_group_size(problem))
                           : spread == GroupSpread::routed ? routed_sizes(dice, problem)
                                                           : uneven_sizes(dice, problem);
  std::vector<std::int32_t> groups = encode_groups(problem.batching, within_extent(sizes, problem));
  if (spread == GroupSpread::bad) spoil(dice, groups, grouped_extent(problem));
  return groups;
}

}  // namespace gemmsmith
