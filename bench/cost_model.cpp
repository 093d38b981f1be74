// Reports the AMD cost model's errors on speeds that were recorded on hardware, and fits its constants to them.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <map>

#include "bench/recorded_efficiency.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

using amdgpu::CostConstants;

constexpr std::string_view kUsage = R"(usage: bench_cost_model FILE.csv [--fit] [--arch ARCH] [--units N]
  --fit     fit the constants to half of the sizes, in place of the shipped ones
  --arch    the CDNA processor that the file was recorded on (gfx90a)
  --units   its compute units (110 for gfx90a, as on one die of an MI250X))";

struct FittedConstant {
  std::string_view name;
  double CostConstants::* member;
  double most = std::numeric_limits<double>::max();
};

constexpr FittedConstant kFittedConstants[] = {
    {"launch_seconds", &CostConstants::launch_seconds},
    {"workgroup_cycles", &CostConstants::workgroup_cycles},
    {"end_instructions", &CostConstants::end_instructions},
    {"load_cycles", &CostConstants::load_cycles},
    {"exposed_lds_share", &CostConstants::exposed_lds_share, 1},
    {"cache_load_efficiency", &CostConstants::cache_load_efficiency, 1},
    {"cache_store_efficiency", &CostConstants::cache_store_efficiency, 1},
    {"memory_efficiency", &CostConstants::memory_efficiency, 1},
};

/// The mean relative error. Selection compares times, so a slow problem counts as much as one near the peak.
double misfit(std::span<const Recording> recordings, const Hardware& hardware, const CostConstants& constants) {
  constexpr double kRoundingPoints = 0.05;  // keeps the tiniest problems, recorded as 0, from dominating
  double sum = 0;
  for (const Recording& recording : recordings) {
    const double predicted = predicted_percent(recording, hardware, constants);
    sum += std::abs(std::log((predicted + kRoundingPoints) / (recording.percent_of_peak + kRoundingPoints)));
  }
  return sum / static_cast<double>(recordings.size());
}

/// Coordinate descent in ever finer steps, from round guesses, so that the shipped constants play no part.
CostConstants fit(std::span<const Recording> recordings, const Hardware& hardware) {
  CostConstants best{5e-6, 2000, 250, 1000, 0.5, 0.75, 0.5, 0.75};
  double least = misfit(recordings, hardware, best);
  for (double step = 1.25; step > 1.002;) {
    const double before = least;
    for (const FittedConstant& constant : kFittedConstants) {
      for (const double factor : {step, 1 / step}) {
        CostConstants trial = best;
        trial.*constant.member = std::min(best.*constant.member * factor, constant.most);
        if (const double error = misfit(recordings, hardware, trial); error < least) {
          least = error;
          best = trial;
        }
      }
    }
    if (before - least < 1e-6) step = std::sqrt(step);
  }
  return best;
}

struct Options {
  std::string file;
  bool fit = false;
  Hardware hardware;
};

Options parse_options(std::span<char* const> arguments) {
  Options options;
  std::string arch = "gfx90a";
  int units = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    const bool has_value = i + 1 < arguments.size();
    if (argument == "--fit") {
      options.fit = true;
    } else if (argument == "--arch" && has_value) {
      arch = arguments[++i];
    } else if (argument == "--units" && has_value) {
      units = static_cast<int>(std::strtol(arguments[++i], nullptr, 10));
      if (units < 1 || units > 4096) throw Error(ErrorKind::bad_input, "--units must be from 1 to 4096");
    } else if (!argument.starts_with('-') && options.file.empty()) {
      options.file = argument;
    } else {
      throw Error(ErrorKind::bad_input, "{}", kUsage);
    }
  }
  if (options.file.empty()) throw Error(ErrorKind::bad_input, "{}", kUsage);
  options.hardware = hardware_for(arch);
  if (options.hardware.family == Family::cdna2) options.hardware.compute_units = 110;
  if (units > 0) options.hardware.compute_units = units;
  return options;
}

void report(const Options& options) {
  std::ifstream csv(options.file);
  if (!csv) throw Error(ErrorKind::bad_input, "cannot open {}", options.file);
  std::map<std::string, std::vector<Recording>> groups;
  for (const Recording& recording : read_recordings(csv, options.hardware)) {
    groups["all"].push_back(recording);
    groups[recording.is_held_out() ? "held out" : "fitted"].push_back(recording);
    if (recording.is_held_out()) groups["held out, " + to_string(recording.problem.type.types)].push_back(recording);
  }

  CostConstants constants;
  if (options.fit) {
    if (!groups.contains("fitted")) throw Error(ErrorKind::bad_input, "every size is held out: there is none to fit");
    constants = fit(groups.at("fitted"), options.hardware);
    for (const FittedConstant& constant : kFittedConstants) {
      fmt::print("{} = {:.3g}\n", constant.name, constants.*constant.member);
    }
  }
  fmt::print("Errors of the {} constants on {} with {} units, in points of peak\n", options.fit ? "fitted" : "shipped",
             options.hardware.arch, options.hardware.compute_units);
  fmt::print("{:<16}{:>8}{:>8}{:>8}\n", "sizes", "rows", "median", "90th");
  for (const auto& [name, recordings] : groups) {
    const ErrorSummary errors = summarize_errors(recordings, options.hardware, constants);
    fmt::print("{:<16}{:>8}{:>8.2f}{:>8.2f}\n", name, recordings.size(), errors.median, errors.percentile_90);
  }
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) {
  try {
    gemmsmith::bench::report(gemmsmith::bench::parse_options({argv + 1, argv + argc}));
    return 0;
  } catch (const gemmsmith::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
