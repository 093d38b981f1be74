// Our selected kernels beside AITER's and hipBLASLt's, whole, in the timing model. No figure here is measured.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "bench/whole_kernels/command.hpp"
#include "bench/whole_kernels/outside_kernels.hpp"
#include "bench/whole_kernels/suite.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/library/selection.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith::bench {
namespace {

namespace fs = std::filesystem;
using emu::timing::Activity;
using emu::timing::kActivityNames;
using emu::timing::LaunchReport;
using Launches = std::vector<LaunchReport>;

constexpr std::string_view kUsage = R"(usage: bench_whole_kernels [--library DIR] [--most N] [--block-scales] COMPARISON
  aiter CORPUS KERNELS [KIND]   the rows of bf16, fp8-block or mxfp4 that name an assembly kernel of AITER; N of each
                          kernel at most
  fixed KERNELS           the fixed cost of gfx950's 256x256 tile
  decode ARCH             the share of memory bandwidth with at most 16 columns
  weights ARCH            those layers with 4-bit weights, against our own bf16
  groups ARCH             each form of groups, all equal, against the same batch
  hipblaslt KERNELS ARCH  bench/suite.csv in f16, against the recordings in KERNELS/hipblaslt/ARCH; its first N rows
  ours ARCH TYPES TRANS M N K [SOLUTION]   one problem: the N best by the cost model, or the solution named)";

constexpr ProblemType kBf16{{DataType::bf16, DataType::bf16, DataType::bf16}, true, false};

struct Options {
  fs::path library = default_library_folder();
  std::size_t most = SIZE_MAX;
  Features scales;
  std::vector<std::string> words;
};

class OurLibrary {
 public:
  OurLibrary(const fs::path& folder, std::string_view arch)
      : table_(read_table(folder, arch)), selector_(table_, hardware_for(arch)) {
    for (CodeObject& object : table_.code_objects) object.bytes = read_code_object(folder, object);
  }

  const Selector& selector() const { return selector_; }
  Solution select(const Problem& problem) const { return selector_.select(problem, kWorkspaceBytes).solution; }
  Launches model(const Solution& solution, const Problem& problem) const {
    return model_solution(solution, problem, selector_.hardware(), table_.code_objects);
  }

 private:
  Table table_;
  Selector selector_;
};

/// Where the longest launch's time goes.
std::string explain(const Launches& launches) {
  const LaunchReport& main = *std::ranges::max_element(launches, {}, &LaunchReport::seconds);
  const auto& shares = main.unit.loop.shares;
  const auto worst = static_cast<std::size_t>(std::max_element(shares.begin() + 1, shares.end()) - shares.begin());
  std::string text = fmt::format(
      "{:.1f} us: {} x {} a unit, start {}, loop {:.0f}% ({} {:.0f}%), end {}, L2 {:.0f}%, memory {:.0f}%, {:.2f} GHz",
      main.seconds * 1e6, main.rounds, main.unit.resident, main.start_cycles,
      100 * main.unit.loop.share(Activity::multiplying), kActivityNames.at(worst), 100 * shares.at(worst),
      main.end_cycles, 100 * main.l2_hit_rate, 100 * main.memory_bytes / main.seconds / main.memory_bytes_per_second,
      main.clock_hz * 1e-9);
  if (launches.size() > 1) text += fmt::format("; {:.1f} us with the other launches", total_seconds(launches) * 1e6);
  return text;
}

/// Our speed over a peer's, row by row.
class Race {
 public:
  explicit Race(const OurLibrary& ours) : ours_(ours) {}

  void add(const Problem& problem, std::string_view group, std::string_view peer_name, const Launches& peer,
           double weight = 1) {
    const Solution solution = ours_.select(problem);
    const Launches ours = ours_.model(solution, problem);
    const double ratio = total_seconds(peer) / total_seconds(ours);
    fmt::print("{:.2f} {}\n     {}  {}\n     {}  {}\n", ratio, to_string(problem), solution_name(solution),
               explain(ours), peer_name, explain(peer));
    for (const std::string_view name : {group, std::string_view("all")}) groups_[std::string(name)].add(ratio, weight);
  }

  void print_summary() const {
    fmt::print("\n| Rows | Count | Our speed over theirs, modelled | Lowest | Under 0.9 |\n|---|---|---|---|---|\n");
    for (const auto& [name, group] : groups_) {
      fmt::print("| {} | {} | {:.3f} | {:.2f} | {} |\n", name, group.ratios.size(),
                 std::exp(group.weighted_logs / group.weights), std::ranges::min(group.ratios),
                 std::ranges::count_if(group.ratios, [](double ratio) { return ratio < 0.9; }));
    }
  }

 private:
  struct Group {
    std::vector<double> ratios;
    double weighted_logs = 0;
    double weights = 0;

    void add(double ratio, double weight) {
      ratios.push_back(ratio);
      weighted_logs += weight * std::log(ratio);
      weights += weight;
    }
  };

  const OurLibrary& ours_;
  std::map<std::string, Group> groups_;
};

/// Scales are those that the type usually has, in the layout that suits us, as AITER's are in the one that suits it.
Problem problem_of(const TimedLaunch& timed) {
  const auto with_inputs = [&](DataType type) {
    return packed_problem({{type, type, DataType::bf16}, true, false}, timed.m, timed.n, timed.k);
  };
  if (timed.kind == "bf16") return with_inputs(DataType::bf16);
  return timed.kind == "mxfp4" ? with_usual_scales(with_inputs(DataType::e2m1), {Feature::mx_scales})
                               : with_usual_scales(with_inputs(DataType::e4m3), {Feature::block_scales});
}

void race_aiter(const Options& options) {
  const std::string kind = options.words.size() > 3 ? options.words[3] : "bf16";
  const OurLibrary ours(options.library, "gfx950");
  Race race(ours);
  for (const TimedLaunch& timed : thinned(aiter_launches(options.words[1], options.words[2]), options.most)) {
    if (timed.kind != kind || timed.arch != "gfx950") continue;
    const std::string tile = fmt::format("{}x{}", timed.tile_m, timed.tile_n);
    race.add(problem_of(timed),
             timed.tile_m == 256 || kind != "bf16" ? tile
             : timed.split_k > 1                   ? "small tiles, split"
                                                   : "small tiles",
             fmt::format("AITER {}/split_k={}", tile, timed.split_k), {model_launch(timed.launch().request())},
             timed.weight);
  }
  race.print_summary();
}

void race_hipblaslt(const Options& options) {
  const OurLibrary ours(options.library, options.words[2]);
  Race race(ours);
  std::vector<SuiteRow> rows = read_suite();
  rows.resize(std::min(rows.size(), options.most));
  for (const SuiteRow& row : rows) {
    const fs::path folder = fs::path(options.words[1]) / "hipblaslt" / options.words[2] / folder_name(row.problem);
    Launches peer;
    std::string tile;
    for (const fs::path& recording : recordings_in(folder)) {
      const StandaloneLaunch launch = read_recording(recording);
      if (const std::size_t at = launch.kernel.find("_MT"); at != std::string::npos)
        tile = launch.kernel.substr(at + 3, launch.kernel.find('_', at + 1) - at - 3);
      peer.push_back(model_launch(launch.request()));
    }
    if (peer.empty()) throw Error(ErrorKind::bad_input, "{} holds no recording", folder.string());
    race.add(row.problem, row.set, "hipBLASLt " + tile, peer);
  }
  race.print_summary();
}

/// The cycles at k = 0 of the line through two depths, for each tile of a unit.
double fixed_cycles(std::int64_t side, const std::function<LaunchReport(std::int64_t)>& model_at) {
  constexpr std::int64_t kDepth = 1024;
  const auto tiles = static_cast<double>(side * side) / (256 * 256) / hardware_for("gfx950").compute_units;
  return static_cast<double>(2 * model_at(kDepth).cycles - model_at(2 * kDepth).cycles) / tiles;
}

void compare_fixed_costs(const Options& options) {
  const OurLibrary ours(options.library, "gfx950");
  fmt::print("| Tiles for each unit | Our kernel | Our fixed cycles a tile, modelled | AITER's |\n|---|---|---|---|\n");
  for (const std::int64_t side : {4096, 16384}) {
    const std::vector<Choice> ranked =
        ours.selector().explain(packed_problem(kBf16, side, side, 2048), kWorkspaceBytes).ranked;
    const auto choice = std::ranges::find(
        ranked, 256 * 256, [](const Choice& one) { return one.solution.kernel->tile.m * one.solution.kernel->tile.n; });
    if (choice == ranked.end()) throw Error(ErrorKind::bad_input, "the library has no 256x256 tile for bf16");
    TimedLaunch aiter{
        "gfx950", "bf16", fs::path(options.words[1]) / "aiter/hsa/gfx950/bf16gemm/bf16gemm_bf16_tn_256x256.co",
        256,      256,    side,
        side};
    fmt::print("| {} | {} | {:.0f} | {:.0f} |\n", side * side / 4096 / 4096, solution_name(choice->solution),
               fixed_cycles(side,
                            [&](std::int64_t k) {
                              return ours.model(choice->solution, packed_problem(kBf16, side, side, k)).front();
                            }),
               fixed_cycles(side, [&](std::int64_t k) {
                 aiter.k = k;
                 return model_launch(aiter.launch().request());
               }));
  }
}

// Layers of Llama 3 8B and 70B, gpt-oss, Qwen3 and DeepSeek-V3, from 16 MB of weights up.
constexpr std::pair<std::int64_t, std::int64_t> kDecodingLayers[] = {
    {2880, 2880}, {2048, 4096},  {5120, 2880},  {2112, 7168},  {4096, 4096},
    {6144, 4096}, {4096, 14336}, {10240, 8192}, {28672, 4096}, {8192, 28672}};

void measure_decoding(const Options& options) {
  const OurLibrary ours(options.library, options.words[1]);
  std::vector<double> whole, running;
  for (const auto& [m, k] : kDecodingLayers) {
    for (const std::int64_t n : {1, 16}) {
      const Problem problem = packed_problem(kBf16, m, n, k);
      const Solution solution = ours.select(problem);
      const Launches launches = ours.model(solution, problem);
      const auto bytes = static_cast<double>(2 * (m * k + k * n + m * n));
      const double least_seconds = bytes / launches.front().memory_bytes_per_second;
      whole.push_back(100 * least_seconds / total_seconds(launches));
      running.push_back(100 * least_seconds / (total_seconds(launches) - launches.front().launch_seconds));
      fmt::print("{:.0f}% {:.0f}% {} ({:.0f} MB)  {}  {}\n", whole.back(), running.back(), to_string(problem),
                 bytes * 1e-6, solution_name(solution), explain(launches));
    }
  }
  fmt::print("\n| Share of the modelled memory bandwidth on {} | Mean | Lowest | Highest |\n|---|---|---|---|\n",
             options.words[1]);
  for (const auto& [title, shares] : {std::pair{"Whole time", whole}, {"Less the time of an empty kernel", running}}) {
    fmt::print("| {} | {:.0f}% | {:.0f}% | {:.0f}% |\n", title,
               std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size()), std::ranges::min(shares),
               std::ranges::max(shares));
  }
}

void compare_weights(const Options& options) {
  using enum DataType;
  const OurLibrary ours(options.library, options.words[1]);
  Race race(ours);
  for (const auto& [m, k] : kDecodingLayers) {
    for (const std::int64_t n : {16, 64, 1024}) {
      const Problem dense = packed_problem(kBf16, m, n, k);
      const Launches peer = ours.model(ours.select(dense), dense);
      for (const GemmTypes types : {GemmTypes{i4, bf16, bf16}, {i4, f16, f16}, {e2m1, bf16, bf16}}) {
        Problem problem = with_usual_scales(packed_problem({types, true, false}, m, n, k),
                                            {types.a == e2m1 ? Feature::mx_scales : Feature::block_scales});
        problem.epilogue.zero_a = types.a == i4;
        race.add(problem, fmt::format("{}, {:4} tokens", to_string(types), n), "bf16", peer);
      }
    }
  }
  race.print_summary();
}

void compare_groups(const Options& options) {
  struct Experts {
    std::int64_t count, tokens, inputs, outputs;
  };
  // Layers of Mixtral, Qwen3, DeepSeek-V3 and gpt-oss, with the tokens of one expert.
  constexpr Experts kLayers[] = {{8, 8, 4096, 28672},   {8, 512, 14336, 4096}, {128, 8, 2048, 1536},
                                 {128, 128, 768, 2048}, {32, 32, 7168, 4096},  {32, 512, 2880, 5760}};
  constexpr std::pair<Batching, std::string_view> kForms[] = {
      {Batching::column_groups, "columns"}, {Batching::counted_groups, "counts"}, {Batching::depth_groups, "depth"}};
  const OurLibrary ours(options.library, options.words[1]);
  Race race(ours);
  for (const auto& [count, tokens, inputs, outputs] : kLayers) {
    for (const auto& [form, title] : kForms) {
      const Problem batch = form == Batching::depth_groups
                                ? packed_problem({kBf16.types, false, true}, inputs, outputs, tokens, count)
                                : packed_problem(kBf16, outputs, tokens, inputs, count);
      Problem grouped = batch;
      grouped.batching = form;
      if (form != Batching::counted_groups) (form == Batching::depth_groups ? grouped.k : grouped.n) *= count;
      const Solution solution = ours.select(batch);
      race.add(with_packed_layouts(grouped), title, "batch " + solution_name(solution), ours.model(solution, batch));
    }
  }
  race.print_summary();
}

void model_ours(const Options& options) {
  const std::vector<std::string>& words = options.words;
  const OurLibrary ours(options.library, words[1]);
  const ProblemType type{parse_gemm_types(words[2], ours.selector().hardware().fp8_encoding()),
                         words[3].starts_with('T'), words[3].ends_with('T')};
  const Problem problem =
      with_usual_scales(packed_problem(type, std::stol(words[4]), std::stol(words[5]), std::stol(words[6])),
                        declared_scales(type.types, options.scales));
  std::vector<Choice> choices = words.size() > 7 ? std::vector{ours.selector().force(words[7], problem)}
                                                 : ours.selector().explain(problem, kWorkspaceBytes).ranked;
  choices.resize(std::min(choices.size(), options.most));
  for (const Choice& choice : choices) {
    fmt::print("{}  cost model {:.1f} us; timing model {}\n", solution_name(choice.solution), choice.seconds * 1e6,
               explain(ours.model(choice.solution, problem)));
  }
}

void run(const std::vector<std::string>& words) {
  Options options;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (words[index] == "--library" && index + 1 < words.size()) {
      options.library = words[++index];
    } else if (words[index] == "--block-scales") {
      options.scales = {Feature::block_scales};
    } else if (words[index] == "--most" && index + 1 < words.size()) {
      options.most = std::stoul(words[++index]);
    } else {
      options.words.push_back(words[index]);
    }
  }
  const auto is = [&](std::string_view comparison, std::size_t count) {
    return options.words.size() == count + 1 && options.words[0] == comparison;
  };
  if (is("aiter", 2) || is("aiter", 3)) return race_aiter(options);
  if (is("fixed", 1)) return compare_fixed_costs(options);
  if (is("decode", 1)) return measure_decoding(options);
  if (is("weights", 1)) return compare_weights(options);
  if (is("groups", 1)) return compare_groups(options);
  if (is("hipblaslt", 2)) return race_hipblaslt(options);
  if (is("ours", 6) || is("ours", 7)) return model_ours(options);
  throw Error(ErrorKind::bad_input, "{}", kUsage);
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) { return gemmsmith::bench::run_command(argc, argv, gemmsmith::bench::run); }
