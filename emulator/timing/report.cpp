#include "emulator/timing/report.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "emulator/timing/chip_design.hpp"

namespace gemmsmith::emu::timing {
namespace {

/// A cost for each instruction, in address order.
using Blame = std::map<const Instruction*, int64_t>;

/// Takes the costliest instruction out of the list.
Culprit take_worst(Blame& blame, double total) {
  if (blame.empty()) return {};
  const auto [instruction, cost] = *std::ranges::max_element(blame, {}, &Blame::value_type::second);
  blame.erase(instruction);
  return {instruction->address, static_cast<double>(cost) / total, to_text(instruction->text)};
}

std::span<const Instruction> loop_body(const Program& program, const Instruction& branch) {
  const auto* jump = std::get_if<Jump>(&branch.detail);
  if (!jump || jump->target < 0) return {};
  return {program.instructions().data() + jump->target, &branch + 1};
}

/// For each wave of a workgroup, the branch that closes its main loop. Waves may run different copies of it.
using LoopBranches = std::vector<const Instruction*>;

/// The backward branch whose loop multiplies most, or null.
const Instruction* main_loop_branch(const Program& program, std::span<const InstructionCost> costs,
                                    std::span<const TakenBranch> branches) {
  Blame work;
  for (const TakenBranch& taken : branches) ++work[taken.branch];
  for (auto& [branch, cycles] : work) {
    int64_t per_iteration = 0;
    for (const Instruction& instruction : loop_body(program, *branch)) {
      const InstructionCost& cost = costs[static_cast<size_t>(&instruction - program.instructions().data())];
      if (cost.multiplies) per_iteration += cost.port;
    }
    cycles *= per_iteration;
  }
  const auto most = std::ranges::max_element(work, {}, &Blame::value_type::second);
  return most == work.end() || most->second == 0 ? nullptr : most->first;
}

/// The time in which every wave is past its first iteration, and short of its last.
struct SteadyState {
  Cycle begin = 0;
  Cycle end = std::numeric_limits<Cycle>::max();
  int iterations = 0;
  double cycles_per_iteration = 0;
};

SteadyState steady_state(const Timeline& timeline, const LoopBranches& branches) {
  SteadyState steady;
  for (size_t wave = 0; wave < timeline.backward_branches.size(); ++wave) {
    std::vector<Cycle> times;
    for (const TakenBranch& taken : timeline.backward_branches[wave]) {
      if (taken.branch == branches[wave % branches.size()]) times.push_back(taken.cycle);
    }
    if (times.size() < 2) return {};
    steady.begin = std::max(steady.begin, times.front());
    steady.end = std::min(steady.end, times.back());
    steady.iterations = static_cast<int>(times.size()) - 1;
    steady.cycles_per_iteration += static_cast<double>(times.back() - times.front()) / steady.iterations;
  }
  steady.cycles_per_iteration /= static_cast<double>(timeline.backward_branches.size());
  return steady.begin < steady.end ? steady : SteadyState{};
}

void add_activities(const Timeline& timeline, const SteadyState& steady, LoopReport& loop) {
  const auto simd_cycles = static_cast<double>((steady.end - steady.begin) * kSimds);
  Blame stalls;
  for (const Interval& interval : timeline.intervals) {
    const Cycle cycles = std::min(interval.end, steady.end) - std::max(interval.begin, steady.begin);
    if (cycles <= 0) continue;
    loop.shares.at(static_cast<size_t>(interval.activity)) += static_cast<double>(cycles);
    if (interval.activity != Activity::multiplying) stalls[interval.instruction] += cycles;
  }
  for (double& share : loop.shares) share /= simd_cycles;
  loop.shares.at(static_cast<size_t>(Activity::no_wave)) = 1 - static_cast<double>(timeline.simds_with_waves) / kSimds;
  for (Culprit& culprit : loop.worst_stalls) culprit = take_worst(stalls, simd_cycles);
}

/// Counts each wave's whole iterations: from the first time that it reaches the branch to the last.
void add_bank_conflicts(const Trace& trace, const LoopBranches& branches, LoopReport& loop) {
  Blame conflicts;
  double all_cycles = 0;
  for (size_t wave = 0; wave < trace.size(); ++wave) {
    const std::vector<Event>& events = trace[wave];
    const Instruction* branch = branches[wave];
    const auto iterations = std::ranges::count(events, branch, &Event::instruction) - 1;
    int64_t bank_cycles = 0;
    int64_t conflict_cycles = 0;
    auto event = std::ranges::find(events, branch, &Event::instruction);
    for (auto left = iterations; left > 0; left -= event->instruction == branch) {
      ++event;
      bank_cycles += event->bank_cycles;
      conflict_cycles += event->conflict_cycles;
      if (event->conflict_cycles != 0) conflicts[event->instruction] += event->conflict_cycles;
    }
    all_cycles += static_cast<double>(bank_cycles);
    loop.lds_cycles += static_cast<double>(bank_cycles) / static_cast<double>(iterations);
    loop.conflict_cycles += static_cast<double>(conflict_cycles) / static_cast<double>(iterations);
  }
  loop.worst_conflict = take_worst(conflicts, all_cycles);
}

LoopReport report_main_loop(const Program& program, const Trace& trace, const Timeline& timeline) {
  const std::vector<InstructionCost> costs = instruction_costs(program, 0);
  LoopBranches branches;
  for (size_t wave = 0; wave < trace.size(); ++wave)
    branches.push_back(main_loop_branch(program, costs, timeline.backward_branches[wave]));
  const SteadyState steady = steady_state(timeline, branches);
  if (steady.iterations == 0) return {};
  LoopReport loop{.iterations = steady.iterations,
                  .instructions = static_cast<int>(loop_body(program, *branches.front()).size()),
                  .cycles_per_iteration = steady.cycles_per_iteration};
  add_activities(timeline, steady, loop);
  add_bank_conflicts(trace, branches, loop);
  return loop;
}

}  // namespace

Text to_text(std::string_view text) {
  Text result{};
  text.copy(result.data(), result.size() - 1);
  return result;
}

Report model(const Program& program, const Launch& launch, const DeviceMemory& memory, int most_resident) {
  const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
  const int fit = std::max(1, occupancy(*program.object().processor, program.kernel(), threads).workgroups);
  const int resident = most_resident > 0 ? std::min(most_resident, fit) : fit;

  TraceRecorder recorder(program, resident);
  run(program, launch, memory, {.observer = &recorder, .max_workgroups = 1});
  const size_t waves = recorder.record().trace.size();
  const ShortTrace whole{std::move(recorder.record().trace), std::vector<double>(waves)};
  const std::vector<InstructionCost> costs =
      instruction_costs(program, calibration_of(program.family()).bank_stall_cycles);
  const MemoryPaths paths = MemoryPaths::nominal(design_of(program.family()).memory);
  return summarize(program, whole.waves, simulate(program, costs, whole, resident, paths, true), resident);
}

Report summarize(const Program& program, const Trace& trace, const Timeline& timeline, int resident) {
  return {.resident = resident,
          .uses_matrix_unit = uses_matrix_unit(program),
          .cycles = timeline.cycles + static_cast<Cycle>(timeline.left_out_cycles),
          .multiplying_cycles = static_cast<Cycle>(timeline.multiplying_cycles) / kSimds,
          .loop = report_main_loop(program, trace, timeline)};
}

}  // namespace gemmsmith::emu::timing
