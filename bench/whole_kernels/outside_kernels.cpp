#include "bench/whole_kernels/outside_kernels.hpp"

#include <bit>
#include <map>
#include <sstream>

#include "bench/whole_kernels/suite.hpp"
#include "generator/config/csv.hpp"
#include "generator/files.hpp"
#include "logic/base/arithmetic.hpp"
#include "tuner/timing_model.hpp"

namespace gemmsmith::bench {
namespace {

namespace fs = std::filesystem;

/// The gfx90a that rocBLAS's efficiencies are from.
constexpr int kMi250xUnits = 110;
constexpr double kMi250xHz = 1.7e9;

void for_each_row(const fs::path& table, const std::function<void(const config::csv::Row&)>& visit) {
  std::istringstream text(read_file(table));
  config::TextReader reader(text, table.string());
  config::csv::for_each_row(reader, visit);
}

/// AITER gives each argument 16 bytes.
std::string aiter_arguments(std::initializer_list<std::int64_t> values) {
  std::string bytes;
  for (const std::int64_t value : values)
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value).append(8, '\0');
  return bytes;
}

std::uint32_t tiles(std::int64_t extent, int tile) { return static_cast<std::uint32_t>(ceil_div(extent, tile)); }

}  // namespace

StandaloneLaunch TimedLaunch::launch() const {
  if (!recording.empty()) {
    StandaloneLaunch recorded = read_recording(recording);
    recorded.units = kMi250xUnits;
    return recorded;
  }
  StandaloneLaunch launch{.code_object = read_file(code_object)};
  const CodeObjectSummary::EntryPoint entry = summarize_code_object(launch.code_object).entry_points.at(0);
  launch.kernel = entry.name;
  launch.block[0] = static_cast<std::uint32_t>(entry.resources.threads);
  launch.grid = {tiles(m, tile_m), tiles(n, tile_n), static_cast<std::uint32_t>(split_k)};
  const auto allocate = [&](std::int64_t bytes) {
    return static_cast<std::int64_t>(launch.memory.allocate_zeros(static_cast<std::size_t>(bytes)));
  };
  constexpr std::int64_t kOne = std::bit_cast<std::int32_t>(1.0F);

  // AITER's A is the tokens, and its B the weights.
  if (kind == "bf16") {
    constexpr int kSemaphoreBytes = 4096;
    launch.arguments = aiter_arguments({allocate(2 * m * n),
                                        0,
                                        allocate(2 * n * k),
                                        allocate(2 * m * k),
                                        kOne,
                                        0,
                                        2 * m,
                                        0,
                                        2 * m,
                                        0,
                                        2 * k,
                                        0,
                                        2 * k,
                                        0,
                                        n,
                                        m,
                                        k,
                                        split_k,
                                        1,
                                        0,
                                        0,
                                        allocate(kSemaphoreBytes)});
  } else if (kind == "mxfp4") {
    const std::int64_t blocks = round_up(ceil_div(k, 32), 8);
    const auto scales = [&](std::int64_t lines) { return allocate(round_up(lines, 256) * blocks); };
    launch.arguments = aiter_arguments({allocate(2 * m * round_up(n, 32)),
                                        0,
                                        allocate(n * k / 2),
                                        allocate(m * k / 2),
                                        kOne,
                                        0,
                                        m,
                                        0,
                                        m,
                                        0,
                                        k,
                                        0,
                                        k,
                                        0,
                                        n,
                                        m,
                                        k,
                                        scales(n),
                                        scales(m),
                                        blocks,
                                        0,
                                        blocks,
                                        0,
                                        0});
  } else if (kind == "f32") {
    const std::int64_t words[] = {allocate(4 * n * k), allocate(4 * m * k), allocate(4 * m * n), m | kOne << 32, 0};
    launch.arguments.assign(reinterpret_cast<const char*>(words), sizeof words);
  } else {
    constexpr int kScaleBlock = 128;
    const std::int64_t blocks = ceil_div(k, kScaleBlock);
    launch.arguments = aiter_arguments({allocate(2 * m * n), allocate(n * k), allocate(m * k), allocate(4 * n * blocks),
                                        allocate(4 * m * blocks), allocate(4 * m), n, m, k, k, k, 2 * m, split_k, n,
                                        ceil_div(m, kScaleBlock), blocks});
  }
  return launch;
}

std::vector<TimedLaunch> aiter_launches(const fs::path& corpus, const fs::path& kernels) {
  std::vector<TimedLaunch> launches;
  for_each_row(corpus / "amd-times/aiter-times.csv", [&](const config::csv::Row& row) {
    const auto cell = [&](std::string_view title) { return std::string(row.text(title, "")); };
    if (cell("kernel").empty()) return;
    TimedLaunch timed{.arch = cell("arch"),
                      .kind = cell("kind"),
                      .code_object = kernels / "aiter" / cell("kernel"),
                      .m = std::stol(cell("m")),
                      .n = std::stol(cell("n")),
                      .k = std::stol(cell("k")),
                      .split_k = std::stoi(cell("split_k")),
                      .seconds = std::stod(cell("us")) * 1e-6};
    // A split of narrower inputs first clears D, and the time has that launch in it.
    if (timed.split_k > 1 && timed.kind != "bf16") return;
    const std::string name = timed.kernel();
    const std::size_t by = name.rfind('x');
    timed.tile_n = std::stoi(name.substr(name.rfind('_', by) + 1));
    timed.tile_m = std::stoi(name.substr(by + 1));
    launches.push_back(std::move(timed));
  });
  return launches;
}

std::vector<TimedLaunch> seb_v_launches(const fs::path& kernels) {
  // From the README of seb-v/fp32_sgemm_amd (MIT), on a Radeon RX 7900 XTX.
  constexpr std::pair<std::string_view, double> kMilliseconds[] = {{"kernel6_valu_optim_reference", 4.0994},
                                                                   {"kernel6_valu_optim", 3.6368},
                                                                   {"kernel7_unroll", 3.3314},
                                                                   {"kernel8_batched_gmem", 2.8032}};
  std::vector<TimedLaunch> launches;
  for (const auto& [name, milliseconds] : kMilliseconds) {
    launches.push_back({"gfx1100", "f32", (kernels / "seb-v" / name).concat(".hsaco"), 128, 128, 4096, 4096, 4096, 1,
                        milliseconds * 1e-3});
  }
  return launches;
}

std::vector<TimedLaunch> rocblas_sample(const fs::path& corpus) {
  // Smaller problems stay in the cache between the runs that AMD timed.
  constexpr double kLeastFlops = 0x1p32;
  constexpr std::size_t kOfEachType = 240;
  std::vector<TimedLaunch> rows;
  for_each_row(corpus / "tensile/gfx90a-efficiency.csv", [&](const config::csv::Row& row) {
    const auto cell = [&](std::string_view title) { return std::string(row.text(title)); };
    const auto size = [&](std::string_view title) { return std::stoi(cell(title)); };
    const ProblemType type{parse_gemm_types(cell("type"), Fp8Encoding::ocp), cell("trans").starts_with('T'),
                           cell("trans").ends_with('T')};
    const Problem problem = packed_problem(type, size("m"), size("n"), size("k"), size("batch"));
    if (problem.flops() < kLeastFlops || size("split_k") != 1) return;
    const double peak = (type.types.a == DataType::f16 ? 1024 : 256) * kMi250xUnits * kMi250xHz;
    rows.push_back({"gfx90a", cell("type"), cell("type"), size("tile_m"), size("tile_n"), problem.m, problem.n,
                    problem.k, 1, problem.flops() / (peak * std::stod(cell("percent_of_peak")) / 100),
                    folder_name(problem), problem});
  });
  return thinned(rows, kOfEachType);
}

std::vector<TimedLaunch> rocblas_launches(const fs::path& corpus, const fs::path& kernels) {
  std::vector<TimedLaunch> launches;
  for (TimedLaunch& timed : rocblas_sample(corpus)) {
    const std::vector<fs::path> recordings = recordings_in(kernels / "rocblas" / timed.recording);
    const std::string tile = fmt::format("MT{}x{}x", timed.tile_m, timed.tile_n);
    if (recordings.size() != 1) continue;
    const std::string description = read_file(recordings.front() / "launch.json");
    if (description.find(tile) == std::string::npos ||
        description.find(timed.kind == "f16" ? "_HHS_" : "_SB_") == std::string::npos)
      continue;
    // Debian's build waits for all loads wherever AMD's waits for some. That matters little only to the kernels that
    // load a single K step ahead.
    if (description.find("_PGR1_") == std::string::npos) continue;
    timed.recording = recordings.front();
    timed.code_object = fmt::format("{}_{}x{}", timed.kind, timed.tile_m, timed.tile_n);
    launches.push_back(std::move(timed));
  }
  return launches;
}

std::vector<TimedLaunch> thinned(const std::vector<TimedLaunch>& launches, std::size_t most) {
  std::map<fs::path, std::vector<const TimedLaunch*>> by_kernel;
  for (const TimedLaunch& timed : launches) by_kernel[timed.code_object].push_back(&timed);
  std::vector<TimedLaunch> kept;
  for (const auto& [kernel, all] : by_kernel) {
    const std::size_t count = std::min(most, all.size());
    for (std::size_t index = 0; index < count; ++index) {
      kept.push_back(*all[(2 * index + 1) * all.size() / (2 * count)]);
      kept.back().weight *= static_cast<double>(all.size()) / static_cast<double>(count);
    }
  }
  return kept;
}

}  // namespace gemmsmith::bench
