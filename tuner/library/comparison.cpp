#include "tuner/library/comparison.hpp"

#include <algorithm>
#include <map>

#include "logic/base/error.hpp"
#include "logic/gemm/settings.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/measure/median.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith {

std::optional<double> ComparedProblem::speed_up() const {
  if (sides[0].seconds <= 0 || sides[1].seconds <= 0) return std::nullopt;
  return sides[0].seconds / sides[1].seconds;
}

Comparison::Contender::Contender(Table loaded, const Hardware& hardware, const std::shared_ptr<Device>& device)
    : table(std::move(loaded)), selector(table, hardware) {
  if (device && !device->info().emulated) library.emplace(device, table);
}

Comparison::Comparison(const std::array<std::filesystem::path, 2>& folders, const std::filesystem::path& shipped_folder,
                       const Hardware& hardware, std::shared_ptr<Device> device)
    : device_(std::move(device)) {
  const auto add = [&](const std::filesystem::path& folder) {
    contenders_.emplace_back(read_whole_library(folder, hardware.arch), hardware, device_);
  };
  std::ranges::for_each(folders, add);
  if (has_table(shipped_folder, hardware.arch)) add(shipped_folder);
  if (contenders_.front().library) stopwatch_.emplace(*device_);
}

std::vector<WeightedProblem> Comparison::tuned_problems() const {
  std::map<Problem, double> calls;
  for (const std::size_t side : {0U, 1U}) {
    for (const TunedEntry& entry : contenders_[side].table.tuned) {
      calls[entry.problem] = std::max(calls[entry.problem], entry.calls);
    }
  }
  std::vector<WeightedProblem> problems;
  problems.reserve(calls.size());
  for (const auto& [problem, count] : calls) problems.push_back({problem, count});
  return problems;
}

const Comparison::Contender& Comparison::contender_for(std::size_t side, const Problem& problem) const {
  const auto implements = [&](const Kernel* kernel) {
    return kernel->declares.features.includes(features_needed(problem));
  };
  const bool falls_back =
      contenders_.size() > 2 && std::ranges::none_of(contenders_[side].selector.kernels_of(problem.type), implements);
  return falls_back ? contenders_.back() : contenders_[side];
}

ComparedProblem Comparison::compare(const WeightedProblem& weighted) {
  const Problem& problem = weighted.problem;
  ComparedProblem row{problem, weighted.calls};
  const Contenders contenders{&contender_for(0, problem), &contender_for(1, problem)};
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    ComparedSide& side = row.sides[index];
    try {
      side.choice = contenders[index]->selector.select(problem);
    } catch (const Error& error) {
      side.refusal = error.what();
    }
    if (side.choice && !stopwatch_) side.seconds = modelled(*contenders[index], side.choice->solution, problem);
  }
  if (stopwatch_) measure(contenders, row);
  return row;
}

double Comparison::modelled(const Contender& contender, const Solution& solution, const Problem& problem) const {
  const Selector& selector = contender.selector;
  if (!device_) return selector.planner().predict_seconds(solution, problem, selector.hardware());
  return total_seconds(model_solution(solution, problem, selector.hardware(), contender.table.code_objects));
}

void Comparison::measure(const Contenders& contenders, ComparedProblem& row) {
  constexpr int kRounds = 9;
  constexpr double kSampleSeconds = 5e-3;
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    if (!row.sides[index].choice) continue;
    try {
      stopwatch_->prepare(row.problem, row.sides[index].choice->workspace_bytes);
      order.push_back(index);
    } catch (const Error& error) {
      row.sides[index] = {.refusal = error.what()};
    }
  }
  const auto sample = [&](std::size_t index, int launches) {
    return stopwatch_->time(*contenders[index]->library, row.sides[index].choice->solution, row.problem, launches);
  };
  std::array<int, 2> launches{};
  for (const std::size_t index : order) {
    sample(index, 1);  // loads the code
    launches[index] = launches_to_fill(kSampleSeconds, sample(index, 1));
  }
  std::array<std::vector<double>, 2> samples;
  for (int round = 0; round < kRounds; ++round) {
    for (const std::size_t index : order) samples[index].push_back(sample(index, launches[index]));
    // Each goes first in every other round, so that a drifting clock favours neither.
    std::ranges::reverse(order);
  }
  for (const std::size_t index : order) row.sides[index].seconds = median(samples[index]);
}

}  // namespace gemmsmith
