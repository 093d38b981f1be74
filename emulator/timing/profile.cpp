#include "emulator/timing/profile.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "emulator/timing/chip_design.hpp"
#include "emulator/timing/sketch.hpp"

namespace gemmsmith::emu::timing {
namespace {

/// What may be spent on the workgroups that share an L2 cache with the traced one: about a tenth of a second.
constexpr uint64_t kInstructionsForSharing = 4'000'000;
/// And on workgroups that pass results to each other, which must run whole.
constexpr uint64_t kInstructionsForCooperation = 24'000'000;
constexpr uint64_t kFewestCooperating = 64;
/// With more rounds than this, the last is not worth a sample of its own unless its work differs.
constexpr uint64_t kFewRounds = 4;
constexpr uint64_t kProbedRounds = 6;

/// An operand is taken to reach from a pointer, or the start of an allocation, to the next pointer or the end.
Operands find_operands(const Dispatch& dispatch, AddressSpace addresses) {
  std::vector<uint64_t> pointers;
  for (const Argument& argument : dispatch.program().kernel().metadata.arguments) {
    if (argument.is_hidden() || argument.size != sizeof(uint64_t)) continue;
    std::memcpy(&pointers.emplace_back(), &dispatch.launch().arguments[argument.offset], sizeof(uint64_t));
  }
  std::ranges::sort(pointers);
  Operands operands;
  for (const std::span<std::byte> allocation : addresses.allocations()) {
    auto start = reinterpret_cast<uint64_t>(allocation.data());
    for (const uint64_t end = start + allocation.size(); start < end;) {
      const auto next = std::ranges::upper_bound(pointers, start);
      const uint64_t bytes = (next == pointers.end() ? end : std::min(*next, end)) - start;
      operands[start + addresses.shift_of(start)] = bytes;
      start += bytes;
    }
  }
  return operands;
}

/// Workgroups from `begin` to before `end`, `step` apart.
struct Workgroups {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t step = 1;

  uint64_t size() const { return (end - begin + step - 1) / step; }
  bool contains(uint64_t index) const { return index >= begin && index < end && (index - begin) % step == 0; }
};

/// The workgroups of a phase that have been sketched.
class Sample {
 public:
  void add(WorkgroupRecord& record, bool is_whole, bool is_watched, uint64_t horizon) {
    // A workgroup that was cut short is taken to go on as the heaviest does.
    const double scale = is_whole ? 1 : std::max(1.0, instructions_ / static_cast<double>(record.instructions));
    const auto instructions = static_cast<double>(record.instructions) * scale;
    if (is_whole && !record.trace.empty() &&
        weight(instructions, record.loaded_bytes) > kClearly * weight(instructions_, loaded_bytes_)) {
      trace_ = shorten(record.trace);
      instructions_ = instructions;
      loaded_bytes_ = record.loaded_bytes;
      stored_bytes_ = record.stored_bytes;
    }
    ++count_;
    all_instructions_ += instructions;
    all_loaded_bytes_ += record.loaded_bytes * scale;
    all_stored_bytes_ += is_whole ? record.stored_bytes : stored_bytes_;
    if (!is_watched) return;
    std::ranges::copy_if(record.sampled_lines, std::back_inserter(lines_),
                         [&](const LineRequest& request) { return request.time <= horizon; });
  }

  double heaviest_instructions() const { return instructions_; }
  std::vector<LineRequest> take_lines() { return std::move(lines_); }

  Phase to_phase() && {
    return {.trace = std::move(trace_),
            .relative_length = std::min(1.0, all_instructions_ / count_ / instructions_),
            .relative_loads = loaded_bytes_ > 0 ? all_loaded_bytes_ / count_ / loaded_bytes_ : 1,
            .loaded_bytes = all_loaded_bytes_ / count_,
            .stored_bytes = all_stored_bytes_ / count_};
  }

 private:
  static constexpr double kClearly = 1.01;

  /// A unit loads about this much in the time that one of its SIMDs' instructions takes.
  static double weight(double instructions, double bytes) { return instructions + bytes / 32; }

  ShortTrace trace_;
  double instructions_ = 0;
  double loaded_bytes_ = 0;
  double stored_bytes_ = 0;
  double count_ = 0;
  double all_instructions_ = 0;
  double all_loaded_bytes_ = 0;
  double all_stored_bytes_ = 0;
  std::vector<LineRequest> lines_;
};

/// A grid whose work depends on device memory is as large as that may need, and its last workgroups end at once. They
/// must not stand for the others, so this finds the first of them.
uint64_t busy_workgroups(const Dispatch& dispatch, const DeviceMemory& memory, AddressSpace addresses, Needs needs) {
  constexpr uint64_t kIdleInstructionsOfWave = 600;
  const auto waves = static_cast<uint64_t>(
      dispatch.program().kernel().descriptor.waves_for(static_cast<uint32_t>(dispatch.launch().workgroup_size())));
  Sketch sketch(dispatch, memory, needs);
  TraceRecorder recorder(dispatch.program(), 1, addresses);
  const auto is_busy = [&](uint64_t index) {
    recorder.start(false);
    return !sketch.run(index, kIdleInstructionsOfWave * waves, recorder) || recorder.record().stored_bytes > 0 ||
           recorder.record().instructions > kIdleInstructionsOfWave * waves;
  };
  const uint64_t count = dispatch.workgroup_count();
  if (needs.cooperation || is_busy(count - 1) || !is_busy(0)) return count;
  return *std::ranges::partition_point(std::views::iota(uint64_t{0}, count), is_busy);
}

class Profiler {
 public:
  Profiler(const Dispatch& dispatch, const DeviceMemory& memory, AddressSpace addresses, const GreaterNeeds& learnt)
      : processor_(*dispatch.program().object().processor),
        operands_(find_operands(dispatch, addresses)),
        needs_(learnt.needs),
        count_(busy_workgroups(dispatch, memory, addresses, needs_)),
        idle_(dispatch.workgroup_count() - count_),
        units_(static_cast<uint64_t>(processor_.multiprocessors)),
        dies_(static_cast<uint64_t>(chip_of(processor_).dies)),
        slots_(units_ * workgroups_per_unit(dispatch)),
        rounds_((count_ + slots_ - 1) / slots_),
        first_cooperating_(count_ - std::min(count_, std::max(kFewestCooperating, kInstructionsForCooperation /
                                                                                      (learnt.instructions + 1)))),
        sketch_(dispatch, memory, needs_),
        recorder_(dispatch.program(), static_cast<int>((std::min(count_, slots_) + units_ - 1) / units_), addresses) {}

  Profile run() && {
    Profile profile;
    profile.phases = needs_.cooperation ? cooperating_phases() : independent_phases();
    for (Phase& phase : profile.phases) {
      const bool is_last = &phase == &profile.phases.back();
      const uint64_t workgroups = is_last ? count_ - last_round().begin : slots_;
      phase.workgroups = static_cast<double>(workgroups);
      phase.resident = static_cast<int>((workgroups + units_ - 1) / units_);
      phase.rounds = is_last ? 1 : static_cast<double>(rounds_ - 1);
    }
    if (idle_ > 0) profile.idle = idle_phase();
    add_up_traffic(profile);
    return profile;
  }

 private:
  uint64_t workgroups_per_unit(const Dispatch& dispatch) const {
    Kernel kernel = dispatch.program().kernel();
    kernel.descriptor.lds_bytes = dispatch.lds_bytes();
    const auto threads = static_cast<int>(dispatch.launch().workgroup_size());
    return static_cast<uint64_t>(std::max(1, occupancy(processor_, kernel, threads).workgroups));
  }

  /// Those of a round that run on the first die.
  Workgroups on_first_die(uint64_t round) const {
    return {round * slots_, std::min(count_, (round + 1) * slots_), dies_};
  }
  Workgroups last_round() const { return on_first_die(rounds_ - 1); }
  uint64_t middle_round() const { return (rounds_ - 1) / 2; }

  /// The first runs whole, since it has the most tiles of a persistent grid. The others may stop at the `horizon`, by
  /// when their sharing has shown.
  void sketch(Sample& sample, Workgroups workgroups, Workgroups watched, uint64_t horizon) {
    for (uint64_t taken = 0; taken < workgroups.size(); ++taken) {
      const uint64_t index =
          workgroups.begin + workgroups.step * (needs_.reverse_order ? workgroups.size() - 1 - taken : taken);
      const bool may_stop = taken > 0 && sample.heaviest_instructions() > static_cast<double>(horizon);
      recorder_.start(!may_stop);
      const bool is_whole = sketch_.run(index, may_stop ? horizon : UINT64_MAX, recorder_);
      sample.add(recorder_.record(), is_whole, watched.contains(index), horizon);
    }
  }

  Phase finish(Sample sample, std::vector<LineRequest> earlier = {}) const {
    const L2Traffic l2 = replay_l2(processor_, operands_, std::move(earlier), sample.take_lines());
    Phase phase = std::move(sample).to_phase();
    phase.l2 = l2;
    return phase;
  }

  Phase sample_round(uint64_t round, Sample sample = {}) {
    const Workgroups workgroups = on_first_die(round);
    const uint64_t horizon = kInstructionsForSharing / workgroups.size();
    sketch(sample, workgroups, workgroups, horizon);
    // Only short workgroups can leave much in the cache for the next round.
    Sample earlier;
    if (round > 0 && !needs_.cooperation && 2 * sample.heaviest_instructions() < static_cast<double>(horizon))
      sketch(earlier, on_first_die(round - 1), on_first_die(round - 1), horizon);
    return finish(std::move(sample), earlier.take_lines());
  }

  std::vector<Phase> independent_phases() {
    // The last workgroup often has an edge tile, or another kind of work.
    Sample last;
    if (!last_round().contains(count_ - 1) || rounds_ > 1) sketch(last, {count_ - 1, count_}, {}, UINT64_MAX);
    const double last_instructions = last.heaviest_instructions();
    if (rounds_ == 1) return {sample_round(0, std::move(last))};

    Phase body = sample_round(middle_round());
    const bool is_alike = is_like_one(last_instructions / instructions_in(body.trace));
    Phase closing = rounds_ > kFewRounds && is_alike ? body : sample_round(rounds_ - 1, std::move(last));
    allow_for_other_rounds(body);
    return {body, closing};
  }

  /// Those that fit beside the last round cost nothing.
  Phase idle_phase() {
    Sample sample;
    sketch(sample, {count_, count_ + 1}, {count_, count_ + 1}, UINT64_MAX);
    Phase phase = finish(std::move(sample));
    phase.workgroups = static_cast<double>(slots_);
    phase.resident = static_cast<int>(slots_ / units_);
    phase.rounds = static_cast<double>(idle_ - std::min(idle_, rounds_ * slots_ - count_)) / phase.workgroups;
    return phase;
  }

  /// A launch may have rounds of other work than the sampled one, such as parts of tiles, or none at all.
  void allow_for_other_rounds(Phase& body) {
    const uint64_t probes = std::min(rounds_ - 1, kProbedRounds);
    const double traced = instructions_in(body.trace);
    double share = 0;
    for (uint64_t probe = 0; probe < probes; ++probe) {
      const uint64_t round = (2 * probe + 1) * (rounds_ - 1) / (2 * probes);
      double length = 1;
      if (round != middle_round()) {
        recorder_.start(false);
        sketch_.run(round * slots_, UINT64_MAX, recorder_);
        length = static_cast<double>(recorder_.record().instructions) / traced;
      }
      share += (is_like_one(length) ? 1 : length / body.relative_length) / static_cast<double>(probes);
    }
    for (double* figure : {&body.relative_length, &body.loaded_bytes}) *figure *= share;
  }

  /// Edge tiles differ by less.
  static bool is_like_one(double ratio) { return std::abs(ratio - 1) < 0.25; }

  /// The last round runs whole, and as many workgroups before it as can be afforded, so that one finds its partners
  /// done.
  std::vector<Phase> cooperating_phases() {
    const uint64_t boundary = last_round().begin;
    const uint64_t first = std::min(first_cooperating_ / dies_ * dies_, boundary);
    const auto sample_last = [&] {
      Sample sample;
      sketch(sample, {boundary, count_}, last_round(), UINT64_MAX);
      return finish(std::move(sample));
    };
    const auto sample_body = [&] {
      const Workgroups watched = on_first_die(middle_round());
      if (watched.begin < first) return sample_round(middle_round());
      Sample sample;
      sketch(sample, {first, boundary}, watched, UINT64_MAX);
      return finish(std::move(sample));
    };
    if (rounds_ == 1) return {sample_last()};
    if (!needs_.reverse_order) return {sample_body(), sample_last()};
    const Phase last = sample_last();
    return {sample_body(), last};
  }

  static double instructions_in(const ShortTrace& trace) {
    double instructions = 0;
    for (size_t wave = 0; wave < trace.waves.size(); ++wave) {
      const auto steady = static_cast<double>(std::ranges::count(trace.waves[wave], true, &Event::is_steady));
      instructions += static_cast<double>(trace.waves[wave].size()) + steady * trace.left_out[wave];
    }
    return instructions;
  }

  /// Each operand comes from memory once. The last cache serves a later miss as often as it holds the launch's data.
  void add_up_traffic(Profile& profile) const {
    std::map<uint64_t, double> missed;
    for (const Phase& phase : profile.phases) {
      const double workgroups = phase.workgroups * phase.rounds;
      profile.missed_bytes += workgroups * phase.loaded_bytes * phase.l2.missed;
      profile.stored_bytes += workgroups * phase.stored_bytes;
      for (const auto& [operand, share] : phase.l2.missed_by_operand)
        missed[operand] += workgroups * phase.loaded_bytes * share;
    }
    double repeated = 0;
    for (const auto& [operand, bytes] : missed) {
      if (operands_.contains(operand)) repeated += std::max(0.0, bytes - static_cast<double>(operands_.at(operand)));
    }
    const double first_reads = profile.missed_bytes - repeated;
    const double capacity = chip_of(processor_).last_cache_bytes;
    const double evicted = std::max(0.0, 1 - capacity / (first_reads + profile.stored_bytes + 1));
    // Dies run in step, and those that work on the same rows or columns miss the same lines together.
    profile.memory_read_bytes = first_reads + repeated * evicted / std::sqrt(static_cast<double>(dies_));
    profile.memory_written_bytes = profile.stored_bytes * evicted;
  }

  const Processor& processor_;
  const Operands operands_;
  const Needs needs_;
  const uint64_t count_, idle_, units_, dies_, slots_, rounds_, first_cooperating_;
  Sketch sketch_;
  TraceRecorder recorder_;
};

}  // namespace

void borrow(Allocations allocations, DeviceMemory& memory) {
  for (const std::span<std::byte> allocation : allocations)
    memory.adopt(std::make_shared<Allocation>(allocation.data(), allocation.size(), 0));
}

Profile profile_launch(const Program& program, const Launch& launch, Allocations allocations) {
  validate(program, launch);
  DeviceMemory memory;
  borrow(allocations, memory);
  const Dispatch dispatch(program, launch);
  for (GreaterNeeds learnt;;) {
    try {
      return Profiler(dispatch, memory, AddressSpace(allocations), learnt).run();
    } catch (const GreaterNeeds& greater) {
      learnt = {greater.needs, std::max(learnt.instructions, greater.instructions)};
    }
  }
}

}  // namespace gemmsmith::emu::timing
