#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "logic/base/error.hpp"
#include "logic/library/selection.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/inspection.hpp"
#include "tuner/standalone_launch.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith {
namespace {

using emu::timing::Activity;
using emu::timing::Culprit;
using emu::timing::kActivityNames;
using emu::timing::KernelResources;
using emu::timing::LaunchReport;
using emu::timing::LoopReport;

/// Anything less would print as 0.0%.
constexpr double kLeastShownShare = 0.0005;

struct InspectOptions {
  std::filesystem::path path;
  InspectionFilter filter;
  bool json = false;
};

Json culprit_json(const Culprit& culprit) {
  return {{"address", culprit.address}, {"instruction", culprit.text.data()}, {"share", culprit.share}};
}

Json main_loop_json(const emu::timing::Report& timing) {
  const LoopReport& loop = timing.loop;
  Json stalls = Json::object();
  for (std::size_t cause = 1; cause < kActivityNames.size(); ++cause) {
    stalls.emplace(kActivityNames.at(cause), loop.shares.at(cause));
  }
  Json worst_stalls = Json::array();
  for (const Culprit& culprit : loop.worst_stalls) {
    if (culprit.share > 0) worst_stalls.push_back(culprit_json(culprit));
  }
  return {{"origin", "modelled"},
          {"resident_workgroups", timing.resident},
          {"instructions", loop.instructions},
          {"cycles_per_iteration", loop.cycles_per_iteration},
          {"unit", timing.uses_matrix_unit ? "matrix" : "vector"},
          {"busy", loop.share(Activity::multiplying)},
          {"stalls", std::move(stalls)},
          {"worst_stalls", std::move(worst_stalls)},
          {"lds_cycles", loop.lds_cycles},
          {"bank_conflict_cycles", loop.conflict_cycles},
          {"worst_conflict", loop.conflict_cycles > 0 ? culprit_json(loop.worst_conflict) : Json()}};
}

bool has_main_loop(const InspectedKernel& kernel) { return kernel.timing && kernel.timing->loop.iterations > 0; }

Json kernel_json(const InspectedKernel& kernel) {
  Json json{{"name", kernel.name}, {"code_object", kernel.code_object}};
  if (const std::optional<Kernel>& gemm = kernel.gemm) {
    json.update({{"types", to_string(gemm->type.types)},
                 {"trans", transposes(gemm->type)},
                 {"tile", fmt::format("{}x{}x{}", gemm->tile.m, gemm->tile.n, gemm->tile.k)}});
  }
  if (const std::optional<KernelResources>& used = kernel.resources) {
    json.update({{"threads", used->threads},
                 {"lds_bytes", used->lds_bytes},
                 {"workgroups_per_unit", used->occupancy.workgroups},
                 {"waves_per_simd", used->occupancy.waves_per_simd},
                 {"occupancy_limit", used->occupancy.limit},
                 {"wave_size", used->wave_size},
                 {"vgprs", used->vgprs},
                 {"agprs", used->agprs},
                 {"sgprs", used->sgprs},
                 {"scratch_bytes", used->scratch_bytes},
                 {"code_bytes", used->code_bytes}});
  } else if (const std::optional<Kernel>& gemm = kernel.gemm) {
    json.update({{"threads", gemm->threads},
                 {"lds_bytes", gemm->lds_bytes},
                 {"workgroups_per_unit", gemm->workgroups_per_unit}});
  }
  if (has_main_loop(kernel)) json.update({{"main_loop", main_loop_json(*kernel.timing)}});
  return json;
}

Json entry_json(const TunedEntry& entry) {
  const Problem& problem = entry.problem;
  return {{"types", to_string(problem.type.types)},
          {"trans", transposes(problem.type)},
          {"m", problem.m},
          {"n", problem.n},
          {"k", problem.k},
          {"batch", problem.batch},
          {"kernel", entry.kernel},
          {"split_k", entry.options.split_k},
          {"tile_group", entry.options.tile_group},
          {"origin", name(entry.origin)},
          {"device", entry.device},
          {"seconds", entry.seconds}};
}

Json inspection_json(const Inspection& inspection) {
  Json kernels = Json::array();
  Json tuned = Json::array();
  std::ranges::transform(inspection.kernels, std::back_inserter(kernels), kernel_json);
  std::ranges::transform(inspection.tuned, std::back_inserter(tuned), entry_json);
  return {{"arch", inspection.arch}, {"kernels", std::move(kernels)}, {"tuned", std::move(tuned)}};
}

using Row = std::vector<std::string>;

/// Prints nothing without rows. Control characters in a file's names must not reach the terminal.
void print_columns(std::string_view title, const Row& header, std::vector<Row> rows) {
  if (rows.empty()) return;
  rows.insert(rows.begin(), header);
  std::vector<std::size_t> widths(header.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  fmt::print("\n{}\n", title);
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("  {:<{}}", row[i], widths[i]);
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, '?');
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

Row resource_row(const InspectedKernel& kernel) {
  using std::to_string;
  if (const std::optional<KernelResources>& used = kernel.resources) {
    const auto& [workgroups, waves, limit] = used->occupancy;
    return {kernel.name,
            to_string(used->threads),
            to_string(used->lds_bytes),
            fmt::format("{} per unit, {} per SIMD ({})", workgroups, counted(static_cast<std::size_t>(waves), "wave"),
                        limit),
            to_string(used->vgprs),
            to_string(used->agprs),
            to_string(used->sgprs),
            to_string(used->code_bytes)};
  }
  if (!kernel.gemm) return {kernel.name};
  return {kernel.name, to_string(kernel.gemm->threads), to_string(kernel.gemm->lds_bytes),
          fmt::format("{} per unit", kernel.gemm->workgroups_per_unit)};
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

Row main_loop_row(const InspectedKernel& kernel) {
  const LoopReport& loop = kernel.timing->loop;
  std::vector<std::size_t> causes(kActivityNames.size() - 1);
  std::iota(causes.begin(), causes.end(), 1);
  std::ranges::stable_sort(causes, std::greater(), [&](std::size_t cause) { return loop.shares.at(cause); });
  std::string stalls;
  for (const std::size_t cause : causes) {
    if (loop.shares.at(cause) < kLeastShownShare) break;
    stalls +=
        fmt::format("{}{} {}", stalls.empty() ? "" : ", ", kActivityNames.at(cause), percent(loop.shares.at(cause)));
  }
  return {kernel.name,
          fmt::format("{} {}", kernel.timing->uses_matrix_unit ? "matrix" : "vector",
                      percent(loop.share(Activity::multiplying))),
          fmt::format("{:.0f}", loop.cycles_per_iteration),
          loop.conflict_cycles > 0 ? percent(loop.conflict_cycles / loop.lds_cycles) + " of LDS time" : "none",
          stalls.empty() ? "none" : stalls};
}

void print_culprits(const InspectedKernel& kernel) {
  std::vector<Row> rows;
  const auto add = [&](const Culprit& culprit, std::string_view cost) {
    if (culprit.share < kLeastShownShare) return;
    rows.push_back({fmt::format("{:#x}", culprit.address), fmt::format("{} {}", percent(culprit.share), cost),
                    culprit.text.data()});
  };
  for (const Culprit& culprit : kernel.timing->loop.worst_stalls) add(culprit, "stall");
  add(kernel.timing->loop.worst_conflict, "of LDS time in conflicts");
  print_columns("Costliest instructions (modelled)", {"address", "cost", "instruction"}, std::move(rows));
}

void print_main_loops(const std::vector<InspectedKernel>& kernels) {
  std::vector<Row> loops;
  for (const InspectedKernel& kernel : kernels) {
    if (has_main_loop(kernel)) loops.push_back(main_loop_row(kernel));
  }
  print_columns("Main loops (modelled, not measured)", {"name", "unit use", "cycles", "bank conflicts", "stalls"},
                loops);
  if (loops.size() == 1) print_culprits(*std::ranges::find_if(kernels, has_main_loop));
}

void print_inspection(const Inspection& inspection) {
  std::vector<Row> resources, entries;
  std::ranges::transform(inspection.kernels, std::back_inserter(resources), resource_row);
  for (const TunedEntry& entry : inspection.tuned) {
    entries.push_back({to_string(entry.problem), solution_name(entry),
                       entry.seconds > 0 ? format_seconds(entry.seconds) : "", std::string(name(entry.origin)),
                       entry.device});
  }
  Row header{"name", "threads", "LDS bytes", "occupancy", "VGPRs", "of them AGPRs", "SGPRs", "code bytes"};
  if (std::ranges::none_of(resources, [&](const Row& row) { return row.size() == header.size(); })) header.resize(4);

  fmt::print("{}: {}, {}\n", inspection.arch, counted(resources.size(), "kernel"),
             counted(entries.size(), "tuned size"));
  print_columns("Kernels", header, resources);
  print_main_loops(inspection.kernels);
  print_columns("Tuned entries", {"problem", "solution", "time", "origin", "device"}, entries);
}

Json launch_json(const std::filesystem::path& recording, const std::string& arch, const InspectedKernel& kernel,
                 const LaunchReport& report) {
  Json json{{"recording", recording.string()},
            {"arch", arch},
            {"kernel", kernel.name},
            {"origin", "modelled"},
            {"cycles", report.cycles},
            {"seconds", report.seconds},
            {"clock_hz", report.clock_hz},
            {"rounds", report.rounds},
            {"resident_workgroups", report.unit.resident},
            {"busy", report.multiplying},
            {"start_cycles", report.start_cycles},
            {"end_cycles", report.end_cycles},
            {"l2_hit_rate", report.l2_hit_rate},
            {"memory_bytes", std::llround(report.memory_bytes)}};
  if (has_main_loop(kernel)) json.emplace("main_loop", main_loop_json(report.unit));
  return json;
}

Row launch_row(const std::filesystem::path& recording, const std::string& arch, const LaunchReport& report) {
  return {recording.string(),
          arch,
          format_seconds(report.seconds),
          std::to_string(report.cycles),
          fmt::format("{:.2f} GHz", report.clock_hz * 1e-9),
          fmt::format("{} of {} per unit", report.rounds, report.unit.resident),
          percent(report.multiplying),
          percent(report.l2_hit_rate),
          fmt::format("{:.0f} GB/s", report.memory_bytes / report.seconds * 1e-9)};
}

/// One recording gives one JSON object, and a folder of them a list.
void show_recordings(const InspectOptions& options, const std::vector<std::filesystem::path>& recordings) {
  Json listed = Json::array();
  std::vector<Row> launches;
  std::vector<InspectedKernel> loops;
  for (const std::filesystem::path& recording : recordings) {
    const StandaloneLaunch launch = read_recording(recording);
    const std::string arch = summarize_code_object(launch.code_object).arch;
    if (!options.filter.wants_arch(arch) || !options.filter.wants_name(launch.kernel)) continue;
    const LaunchReport report = model_launch(launch.request());
    const InspectedKernel kernel{.name = launch.kernel, .timing = report.unit};
    listed.push_back(launch_json(recording, arch, kernel, report));
    launches.push_back(launch_row(recording, arch, report));
    launches.back().push_back(kernel.name);
    if (has_main_loop(kernel)) loops.push_back(kernel);
  }
  if (listed.empty())
    throw Error(ErrorKind::bad_input, "no launch in {} passes --arch and --kernel", options.path.string());
  if (options.json) return print_json(is_recording(options.path) ? listed.front() : listed);
  print_columns("Launches (modelled, not measured)",
                {"recording", "arch", "time", "cycles", "clock", "rounds", "unit use", "L2 hits", "memory", "kernel"},
                launches);
  print_main_loops(loops);
}

void show_inspections(const InspectOptions& options) {
  if (const auto recordings = recordings_in(options.path); !recordings.empty())
    return show_recordings(options, recordings);
  Json listed = Json::array();
  const char* separator = "";
  for (const Inspection& inspection : inspect(options.path, options.filter)) {
    if (options.json) {
      listed.push_back(inspection_json(inspection));
    } else {
      fmt::print("{}", std::exchange(separator, "\n"));
      print_inspection(inspection);
    }
  }
  if (options.json) print_json(listed);
}

}  // namespace

Command inspect_command() {
  const auto options = std::make_shared<InspectOptions>();
  return {"inspect",
          "Show the kernels and tuned entries of a library or a code object, or model a recorded launch",
          "gemmsmith inspect my-library --arch gfx942 --kernel gemm_f16_TN",
          {{"PATH", &options->path, "A library's folder, a table, a code object, or what GEMMSMITH_EMU_RECORD saved",
            Presence::required},
           {"--arch ARCH", &options->filter.arch, "Show this architecture alone"},
           {"--kernel TEXT", &options->filter.name_part, "Show the kernels with this in their name"},
           json_option(options->json)},
          [options] { show_inspections(*options); }};
}

}  // namespace gemmsmith
