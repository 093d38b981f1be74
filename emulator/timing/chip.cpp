#include "emulator/timing/chip.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/timing/report.hpp"
#include "emulator/timing/simulation.hpp"

namespace gemmsmith::emu::timing {
namespace {

/// Dirty lines may take up this much of an L2 cache before stores must wait for them to be written back.
constexpr double kDirtyShare = 0.5;

/// A launch at one clock.
struct Run {
  double cycles = 0;
  double multiplying_cycles = 0;  ///< Of all SIMDs together.
  double multiplier_energy = 0;   ///< The same, with each instruction weighted by its share of the peak rate.
};

class ChipModel {
 public:
  ChipModel(const Program& program, const Profile& profile, const Calibration& calibration)
      : program_(program),
        profile_(profile),
        calibration_(calibration),
        processor_(*program.object().processor),
        chip_(chip_of(processor_)),
        design_(design_of(processor_.family).memory),
        costs_(instruction_costs(program, calibration.bank_stall_cycles)),
        units_(processor_.multiprocessors),
        boost_hz_(processor_.clock_mhz * 1e6),
        memory_rate_(chip_.memory_bytes_per_second * calibration.memory_efficiency),
        fabric_rate_(chip_.last_cache_bytes > 0 ? chip_.last_cache_bytes_per_second * calibration.fabric_efficiency
                                                : memory_rate_) {
    for (const Phase& phase : profile.phases) loaded_bytes_ += phase.workgroups * phase.rounds * phase.loaded_bytes;
  }

  LaunchReport report(bool explains) const {
    const Run at_boost = run_at(boost_hz_);
    const auto [hz, cycles] = settle_clock(at_boost);
    const double seconds = cycles / hz;
    LaunchReport report{.seconds = seconds,
                        .launch_seconds = calibration_.launch_seconds,
                        .cycles = std::llround(cycles),
                        .clock_hz = hz,
                        .multiplying = at_boost.multiplying_cycles / (cycles * units_ * kSimds),
                        .l2_hit_rate = loaded_bytes_ > 0 ? 1 - profile_.missed_bytes / loaded_bytes_ : 0,
                        .memory_bytes = profile_.memory_read_bytes + profile_.memory_written_bytes,
                        .memory_bytes_per_second = memory_rate_};
    for (const Phase& phase : profile_.phases) report.rounds += static_cast<int64_t>(phase.rounds);
    if (!explains) return report;
    const Phase& phase = profile_.phases.front();
    const Timeline timeline = simulate(program_, costs_, phase.trace, phase.resident, paths_of(phase, hz), true);
    report.unit = summarize(program_, phase.trace.waves, timeline, phase.resident);
    report.start_cycles = timeline.first_multiplication;
    report.end_cycles = timeline.cycles - timeline.last_multiplication;
    return report;
  }

 private:
  struct Settled {
    double hz;
    double cycles;
  };

  /// A slower clock makes memory's waits fewer cycles, which in turn makes each cycle draw more.
  Settled settle_clock(const Run& at_boost) const {
    const double first_hz = clock_for(at_boost, at_boost.cycles, boost_hz_);
    constexpr double kNegligibleLoss = 0.005;
    if (first_hz > boost_hz_ * (1 - kNegligibleLoss)) return {first_hz, at_boost.cycles};
    const double slope = std::clamp((at_boost.cycles - run_at(first_hz).cycles) / (boost_hz_ - first_hz), 0.0,
                                    at_boost.cycles / boost_hz_);
    const auto cycles_at = [&](double hz) { return at_boost.cycles - slope * (boost_hz_ - hz); };
    double hz = first_hz;
    for (int step = 0; step < 8; ++step) hz = (hz + clock_for(at_boost, cycles_at(hz), hz)) / 2;
    return {hz, cycles_at(hz)};
  }

  double clock_for(const Run& run, double cycles, double hz) const {
    const double multiplier = run.multiplier_energy / (cycles * units_ * kSimds);
    const double l2 = (loaded_bytes_ + profile_.stored_bytes) / (cycles * units_ * design_.l2_bytes_per_cycle);
    const double fabric =
        (profile_.missed_bytes + profile_.stored_bytes) / (cycles / hz * chip_.fabric_bytes_per_second());
    const double power =
        calibration_.multiplier_power * multiplier + calibration_.l2_power * l2 + calibration_.fabric_power * fabric;
    return boost_hz_ / (1 + power);
  }

  Run run_at(double hz) const {
    Run run{.cycles = calibration_.launch_seconds * hz};
    for (const Phase& phase : profile_.phases) {
      const Timeline timeline = simulate(program_, costs_, phase.trace, phase.resident, paths_of(phase, hz), false);
      const double round = static_cast<double>(timeline.cycles) + timeline.left_out_cycles;
      if (&phase == &profile_.phases.back()) {
        run.cycles += round + static_cast<double>(timeline.write_back_cycles);
      } else {
        // Workgroups drift apart over the rounds, and those that share a unit come to cover each other's idle ends.
        const double idle = (timeline.idle_end_cycles + calibration_.dispatch_cycles) / phase.resident;
        run.cycles += phase.rounds * ((round - timeline.idle_end_cycles) * phase.relative_length + idle);
      }
      const double workgroups = phase.workgroups * phase.rounds * phase.relative_length / phase.resident;
      run.multiplying_cycles += workgroups * timeline.multiplying_cycles;
      run.multiplier_energy += workgroups * timeline.multiplier_energy;
    }
    if (const std::optional<Phase>& idle = profile_.idle) {
      const Timeline timeline = simulate(program_, costs_, idle->trace, idle->resident, paths_of(*idle, hz), false);
      run.cycles += idle->rounds * (static_cast<double>(timeline.cycles) + calibration_.dispatch_cycles);
    }
    const double memory_seconds = (profile_.memory_read_bytes + profile_.memory_written_bytes) / memory_rate_;
    const double fabric_seconds = (profile_.missed_bytes + profile_.stored_bytes) / fabric_rate_;
    run.cycles = std::max(run.cycles, (calibration_.launch_seconds + std::max(memory_seconds, fabric_seconds)) * hz);
    return run;
  }

  MemoryPaths paths_of(const Phase& phase, double hz) const {
    const double of_chip = phase.resident / (std::ceil(phase.workgroups / chip_.dies) * chip_.dies);
    const double of_loads = of_chip / std::max(phase.relative_loads, of_chip);
    const double from_memory = profile_.missed_bytes > 0 ? profile_.memory_read_bytes / profile_.missed_bytes : 0;
    const double l2_rate = std::min<double>(design_.address_units * design_.l1_bytes_per_cycle,
                                            units_ * design_.l2_bytes_per_cycle * of_loads);
    const double missed = std::max(phase.l2.missed, 1e-9);
    const double miss_rate = std::min(fabric_rate_, memory_rate_ / std::max(from_memory, 1e-9)) * of_loads / hz;

    const double miss_cycles = (calibration_.fabric_seconds + from_memory * calibration_.memory_seconds) * hz;
    const double waiting = phase.l2.missed + calibration_.follower_share * phase.l2.followed;
    // With several L2 caches, the device's common point is the fabric.
    const double common_cycles = calibration_.l2_cycles + (chip_.dies > 1 ? calibration_.fabric_seconds * hz : 0);
    return {.load_latency = std::llround(calibration_.l2_cycles + waiting * miss_cycles),
            .store_latency = std::llround(calibration_.l2_cycles),
            .device_latency = std::llround(common_cycles),
            .load_bytes_per_cycle = std::min(l2_rate, miss_rate / missed),
            // An L2 channel writes half a line a cycle.
            .store_bytes_per_cycle = std::min<double>(l2_rate, units_ * design_.l2_bytes_per_cycle * of_chip / 2),
            .write_back_bytes_per_cycle = fabric_rate_ * of_chip / hz,
            .dirty_bytes = kDirtyShare * processor_.l2_kib * 1024 * chip_.dies * of_chip,
            .bytes_in_flight = calibration_.bytes_in_flight * design_.address_units * design_.l1_bytes,
            .least_address_cycles = is_cdna(processor_.family) ? calibration_.address_cycles : 0,
            .atomic_cost = calibration_.atomic_cost,
            .device_stores_write_through = chip_.dies > 1};
  }

  const Program& program_;
  const Profile& profile_;
  const Calibration& calibration_;
  const Processor& processor_;
  const ChipDesign& chip_;
  const MemoryDesign& design_;
  const std::vector<InstructionCost> costs_;
  const double units_, boost_hz_, memory_rate_, fabric_rate_;
  double loaded_bytes_ = 0;
};

}  // namespace

LaunchReport model_launch(const Program& program, const Profile& profile, const Calibration& calibration,
                          bool explains) {
  return ChipModel(program, profile, calibration).report(explains);
}

}  // namespace gemmsmith::emu::timing
