#include "tests/performance/recorded_efficiency.hpp"

#include <algorithm>
#include <cmath>

#include "generator/config/csv.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

constexpr int kWaveSize = 64;
constexpr int kSimds = 4;
constexpr int kLargestKernelParameter = 1024;

/// Of one compute unit's matrix cores, by the bytes of an input.
struct MatrixPeak {
  Family family;
  int input_bytes;
  int flops_per_cycle;
};

constexpr MatrixPeak kMatrixPeaks[] = {
    {Family::cdna2, 1, 1024}, {Family::cdna2, 2, 1024}, {Family::cdna2, 4, 256}, {Family::cdna2, 8, 256},
    {Family::cdna3, 1, 4096}, {Family::cdna3, 2, 2048}, {Family::cdna3, 4, 256}, {Family::cdna3, 8, 256},
    {Family::cdna4, 1, 8192}, {Family::cdna4, 2, 4096}, {Family::cdna4, 4, 256}, {Family::cdna4, 8, 128},
};

int peak_flops_per_cycle(const Hardware& hardware, DataType type) {
  const int bytes = size_of(type) / (is_complex(type) ? 2 : 1);
  for (const MatrixPeak& peak : kMatrixPeaks) {
    if (peak.family == hardware.family && peak.input_bytes == bytes) return peak.flops_per_cycle;
  }
  throw Error(ErrorKind::bad_input, "the peak of {} on {} is not known", name(type), hardware.arch);
}

int parse_parameter(std::string_view what, std::string_view text, int most = kLargestKernelParameter) {
  return static_cast<int>(config::parse_integer(what, text, 1, most));
}

/// Takes MxNxKxBLOCKS.
amdgpu::Traits instruction_traits(std::string_view instruction, int peak) {
  const std::vector<std::string_view> parts = config::split(instruction, 'x');
  if (parts.size() != 4)
    throw Error(ErrorKind::bad_input, "matrix_instruction '{}' is not like 32x32x8x1", instruction);
  const auto part = [&](std::size_t index) {
    return parse_parameter("a matrix instruction's side", parts[index], 128);
  };
  amdgpu::Traits traits;
  traits.instruction_m = part(0) * part(3);
  traits.instruction_n = part(1);
  traits.instruction_k = part(2);
  traits.instruction_cycles = 2 * traits.instruction_m * traits.instruction_n * traits.instruction_k / (peak / kSimds);
  return traits;
}

/// The arrangement that makes each wave's part of the tile squarest.
Grid likely_waves(const Tile& tile, int count) {
  Grid waves;
  while (waves.count() < count) (tile.m / waves.m >= tile.n / waves.n ? waves.m : waves.n) *= 2;
  return waves;
}

/// Assumes one padded LDS buffer, and registers for the sums, two staged tiles and addresses.
int likely_occupancy(const Kernel& kernel, const Hardware& hardware) {
  const GemmTypes& types = kernel.type.types;
  const int stage_bytes = (kernel.tile.m + kernel.tile.n) * kernel.tile.k * size_of(types.a);
  const int sum_bytes = kernel.tile.m * kernel.tile.n * size_of(types.compute());
  const int registers = (sum_bytes + 2 * stage_bytes) / (4 * kernel.threads) + 48;
  const int lds_bytes = (hardware.family == Family::cdna4 ? 160 : 64) * 1024;
  const int by_registers = std::min(8, 512 / registers) * kSimds / kernel.waves.count();
  return std::max(1, std::min(by_registers, lds_bytes / (stage_bytes + stage_bytes / 16)));
}

Recording read_recording(const config::csv::Row& row, const Hardware& hardware) {
  const auto extent = [&](std::string_view column) {
    return config::parse_integer(column, row.text(column), 1, kMaxExtent);
  };
  const auto parameter = [&](std::string_view column) { return parse_parameter(column, row.text(column)); };
  const std::string_view trans = row.text("trans");
  if (trans.size() != 2 || trans.find_first_not_of("NTC") != std::string::npos) {
    throw Error(ErrorKind::bad_input, "trans is '{}', but must be NN, NT, TN or TT", trans);
  }
  const ProblemType type{parse_gemm_types(row.text("type"), hardware.fp8_encoding()), trans[0] != 'N', trans[1] != 'N'};
  const int peak = peak_flops_per_cycle(hardware, type.types.a);

  Recording recording;
  recording.problem = packed_problem(type, extent("m"), extent("n"), extent("k"), extent("batch"));
  check(recording.problem);
  recording.split_k = parameter("split_k");
  recording.percent_of_peak = config::parse_amount("percent_of_peak", row.text("percent_of_peak"));
  recording.seconds_at_peak = recording.problem.flops() / (hardware.clock_hz * peak * hardware.compute_units);

  Kernel& kernel = recording.kernel;
  kernel.type = type;
  kernel.tile = {parameter("tile_m"), parameter("tile_n"), parameter("tile_k")};
  kernel.threads = parameter("threads");
  kernel.waves = likely_waves(kernel.tile, kernel.threads / kWaveSize);
  kernel.workgroups_per_unit = likely_occupancy(kernel, hardware);
  kernel.traits = instruction_traits(row.text("matrix_instruction"), peak);
  return recording;
}

}  // namespace

std::vector<Recording> read_recordings(std::istream& csv, const Hardware& hardware) {
  config::TextReader reader(csv, "recordings");
  std::vector<Recording> recordings;
  config::csv::for_each_row(reader,
                            [&](const config::csv::Row& row) { recordings.push_back(read_recording(row, hardware)); });
  if (recordings.empty()) throw Error(ErrorKind::bad_input, "there are no recordings");
  return recordings;
}

double predicted_percent(const Recording& recording, const Hardware& hardware, const amdgpu::CostConstants& constants) {
  const Solution solution{&recording.kernel, {.split_k = recording.split_k}};
  return 100 * recording.seconds_at_peak / amdgpu::predict_seconds(solution, recording.problem, hardware, constants);
}

ErrorSummary summarize_errors(std::span<const Recording> recordings, const Hardware& hardware,
                              const amdgpu::CostConstants& constants) {
  std::vector<double> errors;
  errors.reserve(recordings.size());
  for (const Recording& recording : recordings) {
    errors.push_back(std::abs(predicted_percent(recording, hardware, constants) - recording.percent_of_peak));
  }
  std::ranges::sort(errors);
  return {errors[errors.size() / 2], errors[errors.size() * 9 / 10]};
}

}  // namespace gemmsmith::bench
