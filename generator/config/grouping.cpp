#include "generator/config/grouping.hpp"

#include <algorithm>

namespace gemmsmith::config {

std::optional<WeightedProblem> as_one_grouped_problem(std::span<const WeightedProblem> members) {
  for (const auto& [cut, form] :
       {std::pair{&Problem::n, Batching::column_groups}, {&Problem::k, Batching::depth_groups}}) {
    const auto apart_from_the_cut = [&](Problem problem) {
      problem.*cut = 0;
      return with_packed_layouts(problem);
    };
    Problem grouped = apart_from_the_cut(members.front().problem);
    const auto is_alike = [&](const WeightedProblem& member) { return apart_from_the_cut(member.problem) == grouped; };
    if (grouped.batch != 1 || !std::ranges::all_of(members, is_alike)) continue;
    for (const WeightedProblem& member : members) grouped.*cut += member.problem.*cut;
    grouped.batch = std::ssize(members);
    grouped.batching = form;
    if (grouped.*cut > kMaxExtent || !conflict_in_settings(grouped).empty()) return std::nullopt;
    return WeightedProblem{with_packed_layouts(grouped), members.front().calls};
  }
  return std::nullopt;
}

}  // namespace gemmsmith::config
