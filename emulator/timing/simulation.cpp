#include "emulator/timing/simulation.hpp"

#include <algorithm>
#include <climits>
#include <limits>
#include <tuple>

namespace gemmsmith::emu::timing {
namespace {

constexpr Cycle kNever = std::numeric_limits<Cycle>::max();
constexpr Cycle kAlways = 0;
constexpr Cycle kTakenBranchCycles = 16;
constexpr Cycle kBarrierCycles = 16;
constexpr int kMostOutstandingLoads = 63;

/// Operations that complete in the order of their issue.
class Counter {
 public:
  void add(Cycle completes) { completions_.push_back(std::max(completes, drops_to(0))); }

  Cycle drops_to(int outstanding) const {
    if (outstanding == Wait::kNone || outstanding >= std::ssize(completions_)) return 0;
    return *(completions_.end() - 1 - outstanding);
  }

 private:
  std::vector<Cycle> completions_;
};

struct WaveState {
  const Event* next = nullptr;
  const Event* end = nullptr;
  int workgroup = 0;
  int simd = 0;
  double left_out = 0;
  bool keeps_intervals = false;
  int priority = 0;

  /// When its own past lets `next` issue, and the two shared resources that must be free too.
  Cycle ready = 0;
  std::array<const Cycle*, 2> needs{&kAlways, &kAlways};
  Cycle earliest() const { return std::max({ready, *needs[0], *needs[1]}); }

  /// `since_multiplying` accounts for the wave's time up to `clock`.
  Cycle clock = 0;
  std::vector<Interval> since_multiplying;

  Cycle steady_cycles = 0;
  Cycle first_waits = 0;  ///< For memory, before it multiplies.
  bool has_multiplied = false;

  Counter loads, stores, lds, scalar;
  std::vector<Cycle> register_ready = std::vector<Cycle>(reg::kCount);
  size_t barriers_signalled = 0;
  bool has_signalled_next = false;
  std::vector<TakenBranch> backward_branches;

  int pair() const { return simd / (kSimds / kSimdPairs); }

  void pass_time(Cycle until, Activity activity) {
    if (until <= clock) return;
    if (keeps_intervals) since_multiplying.push_back({clock, until, activity, next->instruction});
    if (next->is_steady) steady_cycles += until - clock;
    if (!has_multiplied && activity == Activity::memory_wait && !next->is_steady) first_waits += until - clock;
    clock = until;
  }
};

struct SimdState {
  std::array<Cycle, static_cast<size_t>(Unit::unknown) + 1> port_free{};
  Cycle multiplies_until = 0;

  Cycle& port(Unit unit) { return port_free.at(static_cast<size_t>(unit)); }
};

/// One passage of a workgroup through a barrier.
struct Meeting {
  int missing = 0;
  Cycle last_arrival = 0;
};

/// A wave that has ended no longer counts, so each meeting expects those that reach it.
std::vector<Meeting> plan_meetings(const Trace& trace) {
  std::vector<Meeting> meetings;
  for (const std::vector<Event>& events : trace) {
    size_t passage = 0;
    for (const Event& event : events) {
      if (event.instruction->unit != Unit::barrier || !event.instruction->as<Barrier>().signals) continue;
      if (passage == meetings.size()) meetings.emplace_back();
      ++meetings[passage++].missing;
    }
  }
  return meetings;
}

Activity activity_of_issuing(const Instruction& instruction) {
  if (instruction.unit == Unit::lds) return Activity::lds_queue;
  if (instruction.unit == Unit::vector_memory) return Activity::memory_queue;
  return instruction.text.starts_with("s_nop") ? Activity::hazard : Activity::issuing;
}

class Simulation {
 public:
  Simulation(const Program& program, std::span<const InstructionCost> costs, const ShortTrace& trace, int resident,
             const MemoryPaths& memory, bool keeps_intervals)
      : program_(program),
        design_(design_of(program.family())),
        costs_(costs),
        paths_(design_, memory),
        meetings_(static_cast<size_t>(resident), plan_meetings(trace.waves)) {
    const bool confined_to_pair = !is_cdna(program.family()) && !program.kernel().descriptor.wgp_mode;
    const int parts = confined_to_pair ? kSimdPairs : 1;
    std::array<int, kSimdPairs> placed{};
    for (int workgroup = 0; workgroup < resident; ++workgroup) {
      const int part = workgroup % parts;
      for (size_t index = 0; index < trace.waves.size(); ++index) {
        const std::vector<Event>& events = trace.waves[index];
        const int simd = part * (kSimds / parts) + placed.at(static_cast<size_t>(part))++ % (kSimds / parts);
        waves_.push_back(
            {events.data(), events.data() + events.size(), workgroup, simd, trace.left_out[index], keeps_intervals});
      }
    }
    timeline_.simds_with_waves = std::min(placed[0], kSimds / parts) + std::min(placed[1], kSimds / parts);
  }

  Timeline run() && {
    for (WaveState& wave : waves_) prepare(wave);
    while (WaveState* wave = next_to_issue()) {
      issue(*wave);
      ++wave->next;
      prepare(*wave);
    }
    for (WaveState& wave : waves_) {
      timeline_.cycles = std::max({timeline_.cycles, wave.clock, wave.loads.drops_to(0), wave.stores.drops_to(0)});
      timeline_.backward_branches.push_back(std::move(wave.backward_branches));
    }
    timeline_.write_back_cycles = std::max<Cycle>(paths_.written_back() - timeline_.cycles, 0);
    for (int workgroup = 0; workgroup < std::ssize(meetings_); ++workgroup) add_up_ends(workgroup);
    return std::move(timeline_);
  }

 private:
  void add_up_ends(int workgroup) {
    double left_out = 0;
    for (const WaveState& wave : waves_) {
      if (wave.workgroup != workgroup) continue;
      left_out = std::max(left_out, static_cast<double>(wave.steady_cycles) * wave.left_out);
      const Cycle last_waits = std::max({wave.clock, wave.loads.drops_to(0), wave.stores.drops_to(0)}) - wave.clock;
      // A kernel that only moves data has no such ends: its waits are its work.
      if (wave.has_multiplied)
        timeline_.idle_end_cycles +=
            static_cast<double>(wave.first_waits + last_waits) / static_cast<double>(waves_.size());
    }
    timeline_.left_out_cycles += left_out / static_cast<double>(meetings_.size());
  }

  /// The wave that can issue first, and of several the one of highest priority that has waited longest.
  WaveState* next_to_issue() {
    WaveState* first = nullptr;
    std::tuple<Cycle, int, Cycle> least{kNever, INT_MIN, 0};
    for (WaveState& wave : waves_) {
      if (wave.ready > std::get<0>(least)) continue;
      if (const std::tuple key{wave.earliest(), -wave.priority, wave.ready}; key < least) {
        least = key;
        first = &wave;
      }
    }
    return first;
  }

  const InstructionCost& cost_of(const Instruction& instruction) const {
    return costs_[static_cast<size_t>(&instruction - program_.instructions().data())];
  }

  SimdState& simd_of(const WaveState& wave) { return simds_.at(static_cast<size_t>(wave.simd)); }

  Cycle& port_for(const WaveState& wave, Unit unit) {
    return unit == Unit::lds ? lds_port_free_.at(static_cast<size_t>(wave.pair())) : simd_of(wave).port(unit);
  }

  Counter& memory_counter(WaveState& wave, const Instruction& instruction) const {
    const Transfer::Direction direction = instruction.as<Transfer>().direction;
    const bool is_store = direction == Transfer::Direction::store ||
                          (direction == Transfer::Direction::atomic && instruction.writes.empty());
    return is_store && !is_cdna(program_.family()) ? wave.stores : wave.loads;
  }

  /// Lets the wave's time pass until its own earlier instructions allow the next one.
  void prepare(WaveState& wave) {
    wave.ready = kNever;
    if (wave.next == wave.end) return;
    const Instruction& instruction = *wave.next->instruction;
    wave.needs = {&port_for(wave, instruction.unit), &kAlways};
    for (const RegisterRange range : instruction.reads) {
      const auto registers = std::span(wave.register_ready).subspan(range.first, range.count);
      if (!registers.empty()) wave.pass_time(std::ranges::max(registers), Activity::hazard);
    }
    switch (instruction.unit) {
      case Unit::wait: {
        const auto& wait = instruction.as<Wait>();
        wave.pass_time(wave.lds.drops_to(wait.lds), Activity::lds_wait);
        wave.pass_time(std::max({wave.loads.drops_to(wait.loads), wave.stores.drops_to(wait.stores),
                                 wave.scalar.drops_to(wait.scalar)}),
                       Activity::memory_wait);
        break;
      }
      case Unit::barrier:
        if (!pass_barrier(wave, instruction.as<Barrier>())) return;
        break;
      case Unit::vector:
        if (cost_of(instruction).holds_matrix_unit) wave.needs[1] = &simd_of(wave).port(Unit::matrix);
        break;
      case Unit::matrix: wave.needs[1] = &simd_of(wave).port(Unit::vector); break;
      case Unit::lds:
        wave.pass_time(wave.lds.drops_to(design_.lds.most_outstanding - 1), Activity::lds_queue);
        wave.needs[1] = &paths_.lds_opens(wave.pair());
        break;
      case Unit::vector_memory:
        wave.pass_time(memory_counter(wave, instruction).drops_to(kMostOutstandingLoads - 1), Activity::memory_queue);
        wave.needs[1] = &paths_.memory_opens(wave.pair());
        break;
      default: break;
    }
    wave.ready = wave.clock;
  }

  /// False while other waves are missing. The last to arrive prepares those that wait.
  bool pass_barrier(WaveState& wave, const Barrier& barrier) {
    std::vector<Meeting>& meetings = meetings_[static_cast<size_t>(wave.workgroup)];
    if (barrier.signals && !wave.has_signalled_next) {
      wave.has_signalled_next = true;
      Meeting& meeting = meetings[wave.barriers_signalled++];
      meeting.last_arrival = std::max(meeting.last_arrival, wave.clock);
      if (--meeting.missing == 0) {
        for (WaveState& other : waves_) {
          if (other.workgroup == wave.workgroup && other.ready == kNever && &other != &wave) prepare(other);
        }
      }
    }
    if (!barrier.waits || wave.barriers_signalled == 0) return true;
    const Meeting& meeting = meetings[wave.barriers_signalled - 1];
    if (meeting.missing != 0) return false;
    wave.pass_time(meeting.last_arrival + kBarrierCycles, Activity::barrier);
    return true;
  }

  void issue(WaveState& wave) {
    const Instruction& instruction = *wave.next->instruction;
    const InstructionCost& cost = cost_of(instruction);
    const Cycle now = wave.earliest();
    wave.pass_time(now, activity_of_issuing(instruction));
    if (cost.multiplies) record_multiplication(wave, cost);
    port_for(wave, instruction.unit) = now + cost.port + cost.stall;
    for (const RegisterRange range : instruction.writes) {
      std::fill_n(wave.register_ready.begin() + range.first, range.count, now + cost.result);
    }
    wave.pass_time(now + cost.wave, activity_of_issuing(instruction));
    start_effects(wave, cost, now);
  }

  void start_effects(WaveState& wave, const InstructionCost& cost, Cycle now) {
    const Event& event = *wave.next;
    const Instruction& instruction = *event.instruction;
    switch (instruction.unit) {
      case Unit::matrix: simd_of(wave).port(Unit::vector) = now + cost.vector; break;
      case Unit::lds: wave.lds.add(paths_.access_lds(event, wave.pair(), now)); break;
      case Unit::vector_memory:
        memory_counter(wave, instruction).add(paths_.access_memory(event, wave.pair(), now));
        break;
      case Unit::scalar_memory: wave.scalar.add(paths_.access_scalar_memory(instruction.as<Transfer>(), now)); break;
      case Unit::barrier: wave.has_signalled_next = false; break;
      case Unit::wait:
        if (const int priority = instruction.as<Wait>().priority; priority != Wait::kNone) wave.priority = priority;
        break;
      case Unit::branch:
        if (wave.next + 1 == wave.end || wave.next[1].instruction == &instruction + 1) break;
        wave.pass_time(wave.clock + kTakenBranchCycles, Activity::issuing);
        if (wave.next[1].instruction <= &instruction) wave.backward_branches.push_back({&instruction, now});
        break;
      default: break;
    }
  }

  /// Blames the time that the multipliers stood idle on what this wave, which ends it, was doing meanwhile.
  void record_multiplication(WaveState& wave, const InstructionCost& cost) {
    const Cycle until = wave.clock + cost.port;
    const double cycles = cost.port * (1 + (wave.next->is_steady ? wave.left_out : 0));
    if (timeline_.multiplying_cycles == 0) timeline_.first_multiplication = wave.clock;
    timeline_.last_multiplication = until;
    timeline_.multiplying_cycles += cycles;
    timeline_.multiplier_energy += cycles * cost.rate;
    wave.has_multiplied = true;
    if (!wave.keeps_intervals) return;

    Cycle& idle_since = simd_of(wave).multiplies_until;
    for (Interval interval : wave.since_multiplying) {
      interval.begin = std::max(interval.begin, idle_since);
      if (interval.begin < interval.end) timeline_.intervals.push_back(interval);
    }
    wave.since_multiplying.clear();
    timeline_.intervals.push_back({wave.clock, until, Activity::multiplying, wave.next->instruction});
    idle_since = until;
  }

  const Program& program_;
  const UnitDesign& design_;
  std::span<const InstructionCost> costs_;
  DataPaths paths_;
  std::vector<std::vector<Meeting>> meetings_;  ///< For each workgroup.
  std::vector<WaveState> waves_;
  std::array<SimdState, kSimds> simds_;
  std::array<Cycle, kSimdPairs> lds_port_free_{};
  Timeline timeline_;
};

}  // namespace

Timeline simulate(const Program& program, std::span<const InstructionCost> costs, const ShortTrace& trace, int resident,
                  const MemoryPaths& memory, bool keeps_intervals) {
  return Simulation(program, costs, trace, resident, memory, keeps_intervals).run();
}

}  // namespace gemmsmith::emu::timing
