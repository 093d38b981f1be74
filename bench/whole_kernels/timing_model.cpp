// The timing model against the hardware times of other people's kernels.

#include <algorithm>
#include <cmath>
#include <map>

#include "bench/whole_kernels/command.hpp"
#include "bench/whole_kernels/fit.hpp"
#include "bench/whole_kernels/outside_kernels.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "tuner/measure/median.hpp"

namespace gemmsmith::bench {
namespace {

using emu::timing::Calibration;
using emu::timing::Subject;

constexpr std::string_view kUsage = "usage: bench_timing_model CORPUS KERNELS ARCH [--fit] [--rows] [--most N]";

/// More would let the kernel with the most rows decide alone.
constexpr std::size_t kMostFittedRowsOfAKernel = 14;

constexpr std::string_view kHeldOutKernels[] = {"bf16gemm_fp32bf16_tn_48x64_pf3_splitk",
                                                "bf16gemm_fp32bf16_tn_80x64_splitk_clean",
                                                "fp8gemm_bf16_blockscale_BpreShuffle_32x128",
                                                "fp8gemm_bf16_blockscale_BpreShuffle_64x128",
                                                "fp8gemm_bf16_blockscale_BpreShuffle_96x128",
                                                "I8gemm_bf16_perTokenI8_BpreShuffle_32x128",
                                                "I8gemm_bf16_perTokenI8_BpreShuffle_80x128",
                                                "I8gemm_bf16_perTokenI8_BpreShuffle_128x128",
                                                "kernel6_valu_optim",
                                                "kernel7_unroll"};

#define GEMMSMITH_FREE(member, ...) \
  FreeConstant { #member, &Calibration::member, __VA_ARGS__ }

/// The other constants of gfx942 and gfx1100, for which there are few times, are gfx950's.
std::vector<FreeConstant> free_constants(std::string_view arch) {
  if (arch == "gfx1100") return {GEMMSMITH_FREE(multiplier_power), GEMMSMITH_FREE(bank_stall_cycles)};
  if (arch == "gfx90a") throw Error(ErrorKind::bad_input, "gfx90a's times are all kept for testing");
  if (arch == "gfx942") return {GEMMSMITH_FREE(multiplier_power), GEMMSMITH_FREE(launch_seconds)};
  return {GEMMSMITH_FREE(launch_seconds),
          GEMMSMITH_FREE(dispatch_cycles),
          GEMMSMITH_FREE(l2_cycles),
          GEMMSMITH_FREE(fabric_seconds),
          GEMMSMITH_FREE(memory_seconds),
          GEMMSMITH_FREE(follower_share, 1),
          GEMMSMITH_FREE(bytes_in_flight),
          GEMMSMITH_FREE(memory_efficiency, 0.95),
          GEMMSMITH_FREE(fabric_efficiency, 1),
          GEMMSMITH_FREE(address_cycles),
          GEMMSMITH_FREE(atomic_cost),
          GEMMSMITH_FREE(multiplier_power),
          GEMMSMITH_FREE(l2_power),
          GEMMSMITH_FREE(fabric_power)};
}

enum class Use : std::uint8_t { fitted, held_out_layer, held_out_kernel };
constexpr std::array kUseNames{"open to the fit", "held-out layers", "held-out kernels"};

/// A layer is a shape of weights, with any number of tokens.
Use use_of(const TimedLaunch& timed) {
  if (timed.arch == "gfx90a" || timed.kind == "mxfp4" || std::ranges::count(kHeldOutKernels, timed.kernel()) != 0)
    return Use::held_out_kernel;
  const auto layer = static_cast<std::uint64_t>(timed.m * 1'000'003 + timed.k);
  return timed.arch != "gfx1100" && layer * 0x9e3779b97f4a7c15 >> 63 != 0 ? Use::held_out_layer : Use::fitted;
}

struct Options {
  std::filesystem::path corpus, kernels;
  std::string arch;
  bool fits = false;
  bool lists_rows = false;
  std::size_t most_rows = SIZE_MAX;
};

Options parse_options(const std::vector<std::string>& words) {
  if (words.size() < 3) throw Error(ErrorKind::bad_input, "{}", kUsage);
  Options options{words[0], words[1], words[2]};
  for (std::size_t index = 3; index < words.size(); ++index) {
    if (words[index] == "--fit") {
      options.fits = true;
    } else if (words[index] == "--rows") {
      options.lists_rows = true;
    } else if (words[index] == "--most" && index + 1 < words.size()) {
      options.most_rows = std::stoul(words[++index]);
    } else {
      throw Error(ErrorKind::bad_input, "{}", kUsage);
    }
  }
  return options;
}

Calibration fit_afresh(std::vector<TimedLaunch> launches, const Calibration& start) {
  const std::vector<FreeConstant> constants = free_constants(launches.front().arch);
  std::erase_if(launches, [](const TimedLaunch& timed) { return use_of(timed) != Use::fitted; });
  std::vector<Observation> observations;
  for (const TimedLaunch& timed : thinned(launches, kMostFittedRowsOfAKernel))
    observations.push_back({std::make_unique<Subject>(timed.launch().request()), timed.seconds});
  const Calibration fitted = fit(observations, constants, start);
  fmt::print("Fitted to {} rows:\n", observations.size());
  for (const FreeConstant& constant : constants)
    fmt::print("  .{} = {:.3g},\n", constant.name, fitted.*constant.member);
  std::fflush(stdout);
  return fitted;
}

void print_errors(std::string_view title, std::vector<double> ratios) {
  const double bias = median(ratios);
  for (double& ratio : ratios) ratio = std::abs(ratio - 1);
  std::ranges::sort(ratios);
  fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {:.2f} |\n", title, ratios.size(), 100 * median(ratios),
             100 * ratios[(9 * ratios.size() + 9) / 10 - 1], bias);
}

/// GFLOP/s of the fullest unit, on the unsplit rows with a long K.
struct UnitSpeeds {
  std::vector<double> measured, modelled;
};

void print_ranking(const std::map<std::string, UnitSpeeds>& speeds) {
  constexpr double kNearTie = 1.05;
  int pairs = 0;
  int inverted = 0;
  fmt::print("\n| Kernel | GFLOP/s of a unit, measured | Modelled |\n|---|---|---|\n");
  for (const auto& [kernel, one] : speeds) {
    fmt::print("| {} | {:.0f} | {:.0f} |\n", kernel, median(one.measured), median(one.modelled));
    for (const auto& [other_kernel, other] : speeds) {
      if (median(one.measured) < kNearTie * median(other.measured)) continue;
      ++pairs;
      if (median(one.modelled) <= median(other.modelled)) ++inverted;
    }
  }
  fmt::print("\nOf {} pairs of kernels that hardware tells apart by 5%, the model puts {} in the wrong order.\n", pairs,
             inverted);
}

void report(const std::vector<std::string>& words) {
  const Options options = parse_options(words);
  std::vector<TimedLaunch> launches = options.arch == "gfx1100"  ? seb_v_launches(options.kernels)
                                      : options.arch == "gfx90a" ? rocblas_launches(options.corpus, options.kernels)
                                                                 : aiter_launches(options.corpus, options.kernels);
  std::erase_if(launches, [&](const TimedLaunch& timed) { return timed.arch != options.arch; });
  if (launches.empty())
    throw Error(ErrorKind::bad_input, "there are times for gfx950, gfx942, gfx90a and gfx1100 alone");
  const emu::Processor& processor = *emu::find_processor(options.arch);
  const Calibration& shipped = emu::timing::calibration_of(processor.family);
  const Calibration calibration = options.fits ? fit_afresh(launches, shipped) : shipped;

  std::map<std::string, std::vector<double>> ratios;
  std::map<std::string, UnitSpeeds> speeds;
  for (const TimedLaunch& timed : thinned(launches, options.most_rows)) {
    const emu::timing::LaunchReport modelled = Subject(timed.launch().request()).model(calibration, false);
    const Use use = use_of(timed);
    const double ratio = modelled.seconds / timed.seconds;
    ratios[kUseNames.at(static_cast<std::size_t>(use))].push_back(ratio);
    if (use != Use::fitted) {
      ratios["all held out"].push_back(ratio);
      ratios["held out: " + (timed.recording.empty() ? timed.kernel() : timed.kind)].push_back(ratio);
    }
    if (timed.split_k == 1 && timed.k >= 2048) {
      const std::int64_t tiles =
          ceil_div(ceil_div(timed.m, timed.tile_m) * ceil_div(timed.n, timed.tile_n), processor.multiprocessors);
      const double gigaflops = 2e-9 * static_cast<double>(tiles * timed.tile_m * timed.tile_n * timed.k);
      speeds[timed.kernel()].measured.push_back(gigaflops / timed.seconds);
      speeds[timed.kernel()].modelled.push_back(gigaflops / modelled.seconds);
    }
    if (!options.lists_rows) continue;
    fmt::print(
        "{} {}x{}x{}/{} ({}): {:.1f} us measured, ratio {:.2f}, {:.2f} GHz, {} rounds, L2 hits {:.2f}, {:.2f} TB/s\n",
        timed.kernel(), timed.m, timed.n, timed.k, timed.split_k, kUseNames.at(static_cast<std::size_t>(use)),
        timed.seconds * 1e6, ratio, modelled.clock_hz * 1e-9, modelled.rounds, modelled.l2_hit_rate,
        modelled.memory_bytes / modelled.seconds * 1e-12);
  }
  fmt::print(
      "\n| Rows of {} | Count | Median error | 90th percentile | Median of modelled / measured "
      "|\n|---|---|---|---|---|\n",
      options.arch);
  for (const auto& [title, group] : ratios) print_errors(title, group);
  if (options.arch != "gfx90a") print_ranking(speeds);
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) { return gemmsmith::bench::run_command(argc, argv, gemmsmith::bench::report); }
