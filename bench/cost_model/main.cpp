// Holds the AMD cost model and the shipped kernels against the timing model. No figure here is measured.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>

#include "bench/cost_model/fit.hpp"
#include "bench/cost_model/problems.hpp"
#include "generator/library_builder.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/predicates.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith::bench {
namespace {

constexpr std::string_view kUsage = R"(usage: bench_cost_model ARCH MODE [COUNT [FILE]]
  check  the cost model's errors on COUNT layers that no fit has seen, and how far the shipped choice is from the best
  fit    new constants, from COUNT other layers and half as many other problems
  cover  the kernels that add most to a library for COUNT layers, by the cost model
FILE keeps the timing model's results between runs. Delete it when the generator or that model changes.)";

/// What PyTorch gives hipBLASLt on the MI300 series.
constexpr std::size_t kWorkspaceBytes = std::size_t{76} << 20;
/// Fits take the layers from this one on, and checks those before it.
constexpr std::size_t kFirstFittedLayer = 1000;

struct Priced {
  Solution solution;
  double seconds = 0;
  bool is_shipped = false;
};

/// Every kernel of the search space, and the timing model's verdicts on them.
class Laboratory {
 public:
  Laboratory(const Hardware& hardware, const std::string& file)
      : hardware_(hardware), backend_(make_backend(hardware)) {
    std::ifstream known(file);
    double seconds = 0;
    for (std::string key; known >> seconds && std::getline(known.ignore(), key);) seconds_[key] = seconds;
    log_.open(file, std::ios::app);
  }

  /// Each kernel with its best options, the fastest by the cost model first.
  std::vector<Priced> rank(const Problem& problem, Breadth breadth) {
    std::vector<Priced> ranked;
    for (const Kernel& kernel : table_of(problem.type, breadth).kernels) {
      if (!accepts(kernel, problem)) continue;
      const Estimate estimate = amdgpu::best_options(kernel, problem, hardware_, kWorkspaceBytes);
      ranked.push_back({{&kernel, estimate.options}, estimate.seconds, shipped_.contains(kernel.name)});
    }
    std::ranges::stable_sort(ranked, {}, &Priced::seconds);
    return ranked;
  }

  /// The best of the search space and of the shipped kernels by the cost model, and some further down.
  TimedProblem time(const Problem& problem, Breadth breadth, std::size_t leaders) {
    constexpr std::size_t kShipped = 5;
    constexpr double kHopeless = 1.6;
    TimedProblem timed{problem};
    const std::vector<Priced> ranked = rank(problem, breadth);
    std::size_t shipped = 0;
    for (std::size_t place = 0; place < ranked.size(); ++place) {
      const auto& [solution, seconds, is_shipped] = ranked[place];
      const bool is_first_shipped = is_shipped && shipped == 0;
      const bool is_wanted =
          (is_shipped && shipped++ < kShipped) || place < leaders || (place < 3 * leaders && place % 4 == 0);
      if (!is_first_shipped && (!is_wanted || seconds > kHopeless * ranked[0].seconds)) continue;
      timed.timings.push_back({solution, seconds_of(solution, problem, breadth)});
    }
    return timed;
  }

  bool is_shipped(const Timing& timing) const { return shipped_.contains(timing.solution.kernel->name); }

 private:
  const Table& table_of(const ProblemType& type, Breadth breadth) {
    const auto [table, is_new] = tables_.try_emplace({type, breadth});
    if (is_new) {
      table->second =
          build_library(*backend_, backend_->propose(type, breadth), {.jobs = 1, .with_utilities = false}).table;
      for (const Kernel& kernel : backend_->propose(type, Breadth::library)) shipped_.insert(kernel.name);
    }
    return table->second;
  }

  double seconds_of(const Solution& solution, const Problem& problem, Breadth breadth) {
    const std::string key =
        fmt::format("{} {} {} {}", hardware_.arch, to_string(problem), solution.kernel->name, solution.options.split_k);
    const auto [known, is_new] = seconds_.try_emplace(key);
    if (is_new) {
      known->second =
          total_seconds(model_solution(solution, problem, hardware_, table_of(problem.type, breadth).code_objects));
      log_ << fmt::format("{} {}\n", known->second, key) << std::flush;
    }
    return known->second;
  }

  const Hardware& hardware_;
  std::unique_ptr<Backend> backend_;
  std::map<std::pair<ProblemType, Breadth>, Table> tables_;
  std::set<std::string> shipped_;
  std::map<std::string, double> seconds_;
  std::ofstream log_;
};

std::string describe(const Solution& solution) {
  const auto& traits = std::get<amdgpu::Traits>(solution.kernel->traits);
  const Tile& tile = solution.kernel->tile;
  return fmt::format("{}x{}x{} {} split {}", tile.m, tile.n, tile.k,
                     traits.lds_buffers == 0 ? "streaming"
                     : traits.direct_to_lds  ? "direct"
                                             : "staged",
                     solution.options.split_k);
}

void check(Laboratory& laboratory, const Hardware& hardware, std::size_t count) {
  std::vector<double> errors;
  double losses = 0;
  double worst = 0;
  for (const Problem& problem : layer_problems(count)) {
    const std::vector<Timing> timings = laboratory.time(problem, Breadth::search, 16).timings;
    const Timing& chosen =
        *std::ranges::find_if(timings, [&](const Timing& one) { return laboratory.is_shipped(one); });
    const Timing best = std::ranges::min(timings, {}, &Timing::seconds);
    const auto predicted = [&](const Timing& one) { return amdgpu::predict_seconds(one.solution, problem, hardware); };
    for (const Timing& timing : timings) errors.push_back(std::abs(predicted(timing) / timing.seconds - 1));
    const double loss = chosen.seconds / best.seconds - 1;
    losses += loss;
    worst = std::max(worst, loss);
    fmt::print("{:4.1f}% {}: {} takes {:.1f} us (predicted {:.1f}), {} {:.1f} ({:.1f})\n", 100 * loss,
               to_string(problem), describe(chosen.solution), chosen.seconds * 1e6, predicted(chosen) * 1e6,
               describe(best.solution), best.seconds * 1e6, predicted(best) * 1e6);
  }
  std::ranges::sort(errors);
  fmt::print(
      "{}, modelled: the shipped choice takes {:.1f}% longer than the best on average, and {:.1f}% at worst. The cost "
      "model's error on {} timings is {:.1f}% at the median, and {:.1f}% at the 90th percentile.\n",
      hardware.arch, 100 * losses / static_cast<double>(count), 100 * worst, errors.size(),
      100 * errors[errors.size() / 2], 100 * errors[errors.size() * 9 / 10]);
}

void fit(Laboratory& laboratory, const Hardware& hardware, std::size_t count) {
  std::vector<TimedProblem> timed;
  const std::vector<Problem> layers = layer_problems(kFirstFittedLayer + count);
  for (const Problem& problem : std::span(layers).last(count))
    timed.push_back(laboratory.time(problem, Breadth::search, 8));
  for (const Problem& problem : other_problems(count / 2))
    timed.push_back(laboratory.time(problem, Breadth::library, 6));
  fmt::print("{}\n", to_source(fit_constants(timed, hardware)));
}

/// Adds kernels one by one to the shipped ones, each time that which saves most.
void cover(Laboratory& laboratory, std::size_t count) {
  std::map<const Kernel*, std::map<std::size_t, double>> losses;  // by problem
  std::vector<double> current;
  const std::vector<Problem> layers = layer_problems(kFirstFittedLayer + count);
  for (const Problem& problem : std::span(layers).last(count)) {
    const std::vector<Priced> ranked = laboratory.rank(problem, Breadth::search);
    for (const Priced& one : ranked) losses[one.solution.kernel][current.size()] = one.seconds / ranked[0].seconds - 1;
    current.push_back(std::ranges::find(ranked, true, &Priced::is_shipped)->seconds / ranked[0].seconds - 1);
  }
  const auto mean_with = [&](const auto& candidate) {
    double sum = 0;
    for (std::size_t index = 0; index < count; ++index)
      sum += candidate.second.contains(index) ? std::min(current[index], candidate.second.at(index)) : current[index];
    return sum / static_cast<double>(count);
  };
  fmt::print("{:.2f}% from the best, by the cost model\n", 100 * mean_with(decltype(losses)::value_type{}));
  for (int added = 0; added < 16; ++added) {
    const auto& best = *std::ranges::min_element(losses, {}, mean_with);
    fmt::print("{:.2f}% with {}\n", 100 * mean_with(best), describe({best.first}));
    for (const auto& [index, loss] : best.second) current[index] = std::min(current[index], loss);
  }
}

void run(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.size() > 4) throw Error(ErrorKind::bad_input, "{}", kUsage);
  const Hardware& hardware = hardware_for(words[0]);
  const std::size_t count = words.size() > 2 ? std::strtoul(words[2].c_str(), nullptr, 10) : 40;
  if (count < 1 || count > kFirstFittedLayer)
    throw Error(ErrorKind::bad_input, "COUNT must be from 1 to {}", kFirstFittedLayer);
  Laboratory laboratory(hardware, words.size() > 3 ? words[3] : "");
  if (words[1] == "check") return check(laboratory, hardware, count);
  if (words[1] == "fit") return fit(laboratory, hardware, count);
  if (words[1] == "cover") return cover(laboratory, count);
  throw Error(ErrorKind::bad_input, "{}", kUsage);
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) {
  try {
    gemmsmith::bench::run({argv + 1, argv + argc});
    return 0;
  } catch (const gemmsmith::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
