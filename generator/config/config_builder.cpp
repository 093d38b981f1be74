#include "generator/config/config_builder.hpp"

#include <algorithm>
#include <set>

namespace gemmsmith::config {
namespace {

std::size_t hash_of(const Problem& problem) {
  const std::int64_t numbers[] = {problem.m,        problem.n,        problem.k,        problem.batch,
                                  problem.a.ld,     problem.b.ld,     problem.c.ld,     problem.d.ld,
                                  problem.a.stride, problem.b.stride, problem.c.stride, problem.d.stride};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(numbers), sizeof numbers});
}

bool is_empty(const Problem& problem) {
  return problem.m == 0 || problem.n == 0 || problem.k == 0 || problem.batch == 0;
}

template <class T>
void keep_first_of_each(std::vector<T>& values) {
  std::set<T> seen;
  std::erase_if(values, [&](const T& value) { return !seen.insert(value).second; });
}

}  // namespace

void remove_repeats(std::vector<KernelRequest>& values) { keep_first_of_each(values); }
void remove_repeats(std::vector<int>& values) { keep_first_of_each(values); }

void Target::require(const GemmTypes& types) const {
  if (all_types.empty() || std::ranges::count(all_types, types) > 0) return;
  throw Error(ErrorKind::unsupported, "{} has no {} GEMM", hardware.arch, to_string(types));
}

void Faults::add(const Location& location, std::string_view reason) {
  constexpr std::size_t kShown = 3;
  if (++count_ <= kShown) first_.push_back(fmt::format("{}: {}", location.text(), reason));
}

void Allowance::spend(double count, const Location& location) {
  spent_ += count;
  if (spent_ > static_cast<double>(limit_)) {
    throw location.error("this makes {:.0f} {}, past the limit of {} in one file", spent_, what_, limit_);
  }
}

void ConfigBuilder::add(ProblemGroup group) {
  remove_repeats(group.requests);
  remove_repeats(group.split_k);
  remove_repeats(group.tile_group);
  std::map<ProblemType, std::size_t> indices;
  const auto index_for = [&](const ProblemType& type) {
    if (const auto found = indices.find(type); found != indices.end()) return found->second;
    group.type = type;
    for (KernelRequest& request : group.requests) request.type = type;
    return indices[type] = group_like(group);
  };
  if (group.problems.empty() && group.winners.empty()) index_for(group.type);
  for (const WeightedProblem& weighted : group.problems) add_problem(index_for(weighted.problem.type), weighted);
  for (KnownWinner& winner : group.winners) {
    const std::size_t index = index_for(winner.problem.type);
    winner.request.type = winner.problem.type;
    if (is_empty(winner.problem)) {
      ++empty_problems_;
    } else {
      config_.groups[index].winners.push_back(std::move(winner));
    }
  }
}

bool ConfigBuilder::add(const WeightedProblem& weighted, const Location& location) {
  const std::size_t index = group_like({.type = weighted.problem.type});
  if (std::string& text = config_.groups[index].location; text.empty()) text = location.text();
  return add_problem(index, weighted);
}

void ConfigBuilder::note(std::string text) {
  if (std::ranges::find(config_.notes, text) == config_.notes.end()) config_.notes.push_back(std::move(text));
}

Config ConfigBuilder::finish() && {
  if (empty_problems_ > 0)
    note(fmt::format("sizes with a zero, which leave nothing to tune: {} skipped", empty_problems_));
  return std::move(config_);
}

std::size_t ConfigBuilder::group_like(const ProblemGroup& group) {
  const auto [entry, is_new] = groups_.try_emplace(
      {group.type, group.nearest, group.requests, group.split_k, group.tile_group}, config_.groups.size());
  if (is_new) {
    config_.groups.push_back({.type = group.type,
                              .requests = group.requests,
                              .split_k = group.split_k,
                              .tile_group = group.tile_group,
                              .nearest = group.nearest,
                              .location = group.location});
    problems_.emplace_back();
  }
  return entry->second;
}

bool ConfigBuilder::add_problem(std::size_t group, const WeightedProblem& weighted) {
  if (is_empty(weighted.problem)) {
    ++empty_problems_;
    return false;
  }
  std::vector<WeightedProblem>& problems = config_.groups[group].problems;
  const std::size_t hash = hash_of(weighted.problem);
  for (auto [entry, end] = problems_[group].equal_range(hash); entry != end; ++entry) {
    if (WeightedProblem& known = problems[entry->second]; known.problem == weighted.problem) {
      known.calls += weighted.calls;
      return false;
    }
  }
  problems_[group].emplace(hash, problems.size());
  problems.push_back(weighted);
  return true;
}

}  // namespace gemmsmith::config
