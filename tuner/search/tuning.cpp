#include "tuner/search/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "logic/base/error.hpp"
#include "logic/library/folder_locks.hpp"
#include "tuner/library/merge.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/search/proof.hpp"
#include "tuner/search/ranking.hpp"

namespace gemmsmith {
namespace {

/// A kernel this close to the best is as good, and may be preferred for keeping the library small.
constexpr double kAsGood = 1.01;
constexpr std::size_t kMostAlternatives = 3;
constexpr std::size_t kProblemsAhead = 4;

/// The shipped kernels of the config's types, with their code.
Table read_shipped(const std::filesystem::path& folder, std::string_view arch, const Config& config) {
  if (!has_table(folder, arch)) return {};
  Table table = read_table(folder, arch);
  remove_kernels(table, [&](const Kernel& kernel) {
    return std::ranges::count(config.groups, kernel.type, &ProblemGroup::type) == 0;
  });
  load_code_objects(table, folder);
  return table;
}

class Tuning {
 public:
  Tuning(const Workload& workload, Lab& lab, const TuningOptions& options)
      : workload_(workload), lab_(lab), options_(options), base_kernels_(kernel_names(workload.base())) {
    states_.reserve(workload.assignments().size());
    for (const Assignment& assignment : workload.assignments()) states_.push_back({&assignment});
  }

  void run() {
    go_round();
    if (reach_ != Reach::promising || !options_.budget.is_limited() || lab_.device().emulated) return;
    // What is left of a budget goes to candidates that the forecast gave no chance, in case it is wrong.
    reach_ = Reach::a_fifth;
    for (State& state : states_) state.wants_time = state.wants_time || state.standing == Standing::tuned;
    go_round();
  }

  /// The winners as tuned entries, with their kernels but no code.
  Table winners() const {
    const DeviceInfo& device = lab_.device();
    Table table;
    for (const State& state : states_) {
      for (auto winner = state.winners.rbegin(); winner != state.winners.rend(); ++winner) {
        table.kernels.push_back(*winner->solution.kernel);
        table.tuned.push_back({state.assignment->problem, winner->solution.kernel->name, winner->solution.options,
                               device.emulated ? Origin::modelled : Origin::measured, device.name, winner->seconds,
                               state.untuned_seconds, state.assignment->calls});
      }
    }
    return table;
  }

  std::vector<ProblemResult> results(const Table& library) const {
    const EntriesByProblem entries = entries_by_problem(library);
    std::vector<ProblemResult> results;
    results.reserve(states_.size());
    for (const State& state : states_) {
      results.push_back({state.assignment->problem, state.standing, state.candidates, state.timed});
      const auto found = entries.find(state.assignment->problem);
      if (found != entries.end()) results.back().entry = found->second.back();
    }
    return results;
  }

 private:
  struct State {
    const Assignment* assignment;
    Standing standing = Standing::not_reached;
    std::size_t candidates = 0, timed = 0;
    std::vector<Finalist> winners;  // all verified and all as good, from the fastest
    double untuned_seconds = 0;
    bool wants_time = true;
  };

  bool has_barred_winner(const State& state) const {
    return std::ranges::any_of(state.winners,
                               [&](const Finalist& each) { return lab_.is_barred(*each.solution.kernel); });
  }
  bool has_barred_winner() const {
    return std::ranges::any_of(states_, [&](const State& state) { return has_barred_winner(state); });
  }

  /// Goes over the problems until all are done or time is up. Problems come round again if their share of the time was
  /// too small, or if their winner has since failed on another problem.
  void go_round() {
    for (double busy_before = -1; lab_.busy_seconds() > busy_before || has_barred_winner();) {
      busy_before = lab_.busy_seconds();
      run_one_pass();
    }
  }

  void run_one_pass() {
    // The root keeps the costliest problem from being promised nearly all of the time.
    const auto weight = [](const State& state) { return std::sqrt(state.assignment->cost_seconds) + 1e-12; };
    std::vector<State*> pending;
    double pending_weight = 0;
    for (State& state : states_) {
      if (has_barred_winner(state)) state = {state.assignment};
      if (!state.wants_time) continue;
      pending.push_back(&state);
      pending_weight += weight(state);
    }
    for (std::size_t index = 0; index < pending.size() && options_.budget.remaining_with_grace() > 0; ++index) {
      State& state = *pending[index];
      options_.progress(states_.size() - pending.size() + index, states_.size(), state.assignment->problem);
      const double share = weight(state) / std::max(pending_weight, weight(state));
      pending_weight -= weight(state);
      build_ahead(std::span(pending).subspan(index));
      try {
        tune_problem(state, options_.budget.remaining() * share);
      } catch (const OutOfTime&) {
        continue;  // the journal may still hold all that a later problem needs
      }
    }
  }

  std::vector<Candidate> candidates_of(const State& state) const {
    return workload_.candidates(*state.assignment, [&](const Kernel& kernel) { return lab_.is_barred(kernel); });
  }

  /// Keeps the assembler at work while the device measures: on the likeliest kernels of the next few problems, and then
  /// on the rest of the first one's.
  void build_ahead(std::span<State*> upcoming) {
    std::vector<const Kernel*> likely, possible;
    for (const State* state : upcoming.first(std::min(upcoming.size(), kProblemsAhead))) {
      const std::vector<Candidate> candidates = candidates_of(*state);
      const bool measures = !lab_.device().emulated;
      const std::size_t favourites = measures ? 1 + candidates.size() / 4 : 1;
      for (std::size_t place = 0; place < candidates.size(); ++place) {
        if (place < favourites) likely.push_back(candidates[place].solution.kernel);
        if (measures && state == upcoming.front()) possible.push_back(candidates[place].solution.kernel);
      }
    }
    lab_.forget_expected();
    for (const Kernel* kernel : likely) lab_.expect(*kernel);
    for (const Kernel* kernel : possible) lab_.expect(*kernel);
  }

  void tune_problem(State& state, double seconds) {
    const Assignment& assignment = *state.assignment;
    const bool is_emulated = lab_.device().emulated;
    const Effort effort{assignment.is_given() && !is_emulated ? Reach::all : reach_, seconds};
    // Each failure bars a kernel, so the next attempt has fewer candidates.
    while (true) {
      const std::size_t barred_before = lab_.barred_count();
      lab_.take_memory_complaint();
      const std::vector<Candidate> candidates = candidates_of(state);
      if (candidates.empty()) return give_up(state, Standing::no_right_kernel, "no kernel gives a right result");
      const Ranking ranking =
          (is_emulated ? rank_by_modelling : rank_by_measuring)(lab_, assignment.problem, candidates, effort);
      std::vector<Finalist> winners = best_of(ranking.finalists);
      const auto is_right = [&](const Finalist& winner) {
        return lab_.verify(proof_for(winner.solution, assignment.problem, lab_.device()), winner.solution);
      };
      if (!winners.empty() && std::ranges::all_of(winners, is_right)) {
        const bool is_tuned = !ranking.was_cut_short || state.standing == Standing::tuned;
        state = {&assignment,          is_tuned ? Standing::tuned : Standing::cut_short,
                 candidates.size(),    ranking.timed,
                 std::move(winners),   ranking.finalists.front().seconds,
                 ranking.was_cut_short};
        return;
      }
      if (lab_.barred_count() == barred_before)
        return give_up(state, Standing::no_memory, lab_.take_memory_complaint());
    }
  }

  void give_up(State& state, Standing standing, const std::string& reason) const {
    state = {.assignment = state.assignment, .standing = standing, .wants_time = false};
    options_.warn(fmt::format("Skipped {}: {}", to_string(state.assignment->problem), reason));
  }

  /// The incumbent, unless it is clearly beaten. Else the fastest kernel and those as good, of which one that the
  /// library has anyway settles the matter.
  std::vector<Finalist> best_of(const std::vector<Finalist>& finalists) const {
    if (finalists.empty()) return {};
    std::vector<Finalist> winners;
    for (const Finalist& finalist : finalists) {
      if (!finalist.beats_incumbent || (!winners.empty() && finalist.seconds > kAsGood * winners[0].seconds)) continue;
      const auto is_same_kernel = [&](const Finalist& other) {
        return other.solution.kernel->name == finalist.solution.kernel->name;
      };
      if (std::ranges::none_of(winners, is_same_kernel)) winners.push_back(finalist);
    }
    if (winners.empty() || finalists.front().seconds <= kAsGood * winners.front().seconds) return {finalists.front()};
    for (const Finalist& winner : winners) {
      if (base_kernels_.contains(winner.solution.kernel->name)) return {winner};
    }
    winners.resize(std::min(winners.size(), kMostAlternatives));
    return winners;
  }

  const Workload& workload_;
  Lab& lab_;
  const TuningOptions& options_;
  std::set<std::string_view> base_kernels_;
  Reach reach_ = options_.exhaustive ? Reach::all : Reach::promising;
  std::vector<State> states_;
};

/// The base, under what earlier tunings found, under this one's winners.
Table compose_library(const Table& base, Table earlier, const Table& winners, CodeStore& store) {
  EntriesByProblem entries = entries_by_problem(base);
  overlay(entries, entries_by_problem(earlier));
  overlay(entries, entries_by_problem(winners));
  Table tuned;
  set_entries(tuned, entries);
  tuned.ranges = earlier.ranges;
  const std::set<std::string> in_use = kernels_in_use(tuned);

  std::vector<Kernel> kernels = base.kernels;
  std::ranges::copy_if(winners.kernels, std::back_inserter(kernels),
                       [&](const Kernel& kernel) { return in_use.contains(kernel.name); });
  remove_repeats(kernels);
  Table library = store.link(kernels);
  std::ranges::copy_if(
      base.ranges, std::back_inserter(library.ranges),
      [names = kernel_names(library)](const RangeEntry& range) { return names.contains(range.entry.kernel); });

  // Of a type that was tuned again, an earlier kernel stays only for an entry's sake.
  std::set<ProblemType> types;
  for (const Kernel& kernel : base.kernels) types.insert(kernel.type);
  remove_kernels(earlier,
                 [&](const Kernel& kernel) { return types.contains(kernel.type) && !in_use.contains(kernel.name); });
  add_kernels(library, std::move(earlier));
  library.tuned = std::move(tuned.tuned);
  return library;
}

}  // namespace

TuningResult tune(const Backend& backend, Bench& bench, const Config& config, const TuningOptions& options) {
  const std::string_view arch = bench.info().hardware.arch;
  read_library_to_update(options.folder, arch);  // to refuse before the work
  Table shipped = read_shipped(options.shipped_library, arch, config);
  const Workload workload(backend, bench.info(), config, shipped, options.own_kernels, options.shard);
  for (const std::string& text : notes_on(workload.omissions())) options.warn(text);

  std::filesystem::create_directories(options.folder);
  Journal journal(options.folder / fmt::format("{}.journal", arch));
  CodeStore store(backend, options.jobs);
  store.adopt(std::move(shipped.code_objects));
  for (const auto& [file, library] : options.own_kernels) {
    if (library) store.adopt(library->code_objects);
  }

  // The library needs these whatever the search finds, so they are built while the budget can still pay for them.
  store.link(workload.base().kernels);

  TuningResult result;
  const auto on_incident = [&](const Incident& incident) {
    result.incidents.push_back(incident);
    options.warn("Barred " + to_string(incident));
  };
  Lab lab(bench, store, journal, options.budget, on_incident, options.hang_seconds);
  Tuning tuning(workload, lab, options);
  tuning.run();
  for (const std::string& text : notes_on({.rejected = workload.asked_for(lab.unbuilt())})) options.warn(text);

  const FolderWriter writer(options.folder);
  Table earlier = read_library_to_update(options.folder, arch);
  Table library = compose_library(workload.base(), std::move(earlier), tuning.winners(), store);
  remove_kernels(library, [&](const Kernel& kernel) { return lab.is_barred(kernel); });
  if (options.shard.count == 1) {
    const std::set<std::string_view> base = kernel_names(workload.base());
    keep_fewest_kernels(library, {base.begin(), base.end()});
  }
  writer.write(library);
  result.problems = tuning.results(library);
  result.kernels = library.kernels.size();
  result.tuned_sizes = entries_by_problem(library).size();
  return result;
}

}  // namespace gemmsmith
