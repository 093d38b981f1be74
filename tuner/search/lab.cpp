#include "tuner/search/lab.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "logic/library/selection.hpp"

namespace gemmsmith {

namespace {

/// A coarse timer can give 0, which has no logarithm.
constexpr double kShortestTime = 1e-9;

}  // namespace

Lab::Lab(Bench& bench, CodeStore& store, Journal& journal, const Budget& budget,
         std::function<void(const Incident&)> on_incident, std::optional<double> hang_seconds)
    : bench_(bench),
      store_(store),
      journal_(journal),
      budget_(budget),
      on_incident_(std::move(on_incident)),
      hang_seconds_(hang_seconds) {}

JournalKey Lab::key_of(const Job& job, const Kernel& kernel, const std::string& step) const {
  return {GEMMSMITH_VERSION, fmt::format("{}, {} units", device().name, device().hardware.compute_units),
          to_string(job.test), solution_name({&kernel, job.options}), step};
}

bool Lab::has_answer(const Job& job, const Kernel& kernel, const std::string& step) const {
  return journal_.find(key_of(job, kernel, step)).has_value();
}

void Lab::expect(const Kernel& kernel) {
  if (budget_.remaining() > store_.longest_build_seconds()) store_.prefetch(kernel);
}

const Table* Lab::built(const Kernel& kernel, double timeout_seconds) {
  // A build cannot be interrupted, so none should start that would outlast the budget.
  if (budget_.remaining() < store_.longest_build_seconds()) store_.stop_prefetching();
  if (!store_.wait_for(kernel, timeout_seconds)) throw OutOfTime{};
  const Planned<const Table*> library = store_.library_of(kernel);
  if (!library && barred_.insert(kernel.name).second) unbuilt_.push_back({kernel.name, library.error()});
  return library ? *library : nullptr;
}

Outcome Lab::perform(const Job& job, const Table& library) {
  if (budget_.remaining() <= 0) throw OutOfTime{};
  const double patience = hang_seconds_.value_or(patience_seconds(job, device()));
  const double timeout = std::min(patience, budget_.remaining_with_grace());
  const double start = budget_.elapsed();
  Outcome outcome = bench_.perform(job, library, timeout);
  busy_seconds_ += budget_.elapsed() - start;
  if (outcome.status == Outcome::Status::hang && timeout < patience) throw OutOfTime{};
  return outcome;
}

std::optional<double> Lab::ask(const Job& job, const Kernel& kernel, const std::string& step) {
  if (is_barred(kernel)) return std::nullopt;
  const JournalKey key = key_of(job, kernel, step);
  std::optional<Outcome> outcome = journal_.find(key);
  if (!outcome) {
    const Table* library = built(kernel, budget_.remaining());
    if (library == nullptr) return std::nullopt;
    outcome = perform(job, *library);
    if (outcome->status == Outcome::Status::no_memory) {  // it may be free next time
      memory_complaint_ = outcome->detail;
      return std::nullopt;
    }
    journal_.record(key, *outcome);
  }
  if (outcome->ok()) return std::max(outcome->seconds, kShortestTime);
  barred_.insert(kernel.name);
  on_incident_({key.solution, key.problem, *outcome});
  return std::nullopt;
}

bool Lab::verify(const TestCase& test, const Solution& solution) {
  const Table* library = built(*solution.kernel, budget_.remaining_with_grace());
  if (library == nullptr) return false;
  std::string step = "verify";
  for (const CodeObject& object : library->code_objects) step += fmt::format(" {:016x}", object.checksum);
  return ask({Task::verify, test, solution.options}, *solution.kernel, step).has_value();
}

}  // namespace gemmsmith
