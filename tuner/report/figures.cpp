#include "tuner/report/figures.hpp"

#include <algorithm>
#include <map>

#include "logic/base/error.hpp"
#include "logic/library/selection.hpp"

#include "logic/gemm/groups.hpp"
#include "logic/gemm/roles.hpp"

namespace gemmsmith::report {
namespace {

/// Operations a cycle in one of Hardware::compute_units.
struct PeakRates {
  Family family;
  int f64, f32, xf32, sixteen_bit, i8, fp8;
};

// clang-format off
constexpr PeakRates kPeakRates[] = {
    {Family::gcn5,    64, 128,    0,  256,  512,    0},
    {Family::cdna1,   64, 256,    0, 1024, 1024,    0},
    {Family::cdna2,  256, 256,    0, 1024, 1024,    0},
    {Family::cdna3,  256, 256, 1024, 2048, 4096, 4096},
    {Family::cdna4,  128, 256,    0, 4096, 8192, 8192},
    {Family::rdna1,   16, 256,    0,  512, 1024,    0},
    {Family::rdna2,   16, 256,    0,  512, 1024,    0},
    {Family::rdna3,    8, 512,    0, 1024, 1024,    0},
    {Family::rdna4,    8, 512,    0, 2048, 4096, 4096},
    {Family::hopper, 256, 256, 2048, 4096, 8192, 8192},
};
// clang-format on

int operations_per_cycle(const PeakRates& rates, DataType input) {
  if (is_fp8(input)) return rates.fp8;
  switch (input) {
    case DataType::f16:
    case DataType::bf16: return rates.sixteen_bit;
    case DataType::f64:
    case DataType::c64: return rates.f64;
    case DataType::xf32: return rates.xf32;
    case DataType::i8: return rates.i8;
    default: return rates.f32;
  }
}

/// `untuned` selects among the same kernels, without the tuned entries.
Row modelled_row(const TunedEntry& entry, const Selector& untuned) {
  try {
    const Choice tuned = untuned.force(solution_name(entry), entry.problem);
    return {&entry, tuned.seconds, untuned.select_uncached(entry.problem).seconds};
  } catch (const Error&) {
    return {&entry};  // its kernel does not take it, so there is nothing to price
  }
}

}  // namespace

std::vector<Source> sources_of(const Table& table, const Hardware& hardware) {
  const Table kernels_only{table.arch, table.kernels};
  const Selector untuned(kernels_only, hardware);
  std::map<std::pair<Origin, std::string>, Source, std::greater<>> by_origin;
  for (const TunedEntry& entry : table.tuned) {
    Source& source = by_origin.try_emplace({entry.origin, entry.device}, entry.origin, entry.device).first->second;
    const bool has_times = entry.origin == Origin::measured || (entry.origin == Origin::modelled && entry.seconds > 0);
    const Row row = has_times ? Row{&entry, entry.seconds, entry.untuned_seconds} : modelled_row(entry, untuned);
    source.rows.push_back(row);
    if (!row.is_compared()) continue;
    source.total_seconds += row.workload_seconds();
    source.total_untuned_seconds += row.untuned_seconds * entry.calls;
  }
  std::vector<Source> sources;
  for (auto& [key, source] : by_origin) {
    std::ranges::stable_sort(source.rows, std::greater{}, &Row::workload_seconds);
    sources.push_back(std::move(source));
  }
  std::ranges::stable_partition(sources, [](const Source& source) { return source.origin != Origin::imported; });
  return sources;
}

double peak_rate(const Hardware& hardware, DataType input) {
  const PeakRates* rates = std::ranges::find(kPeakRates, hardware.family, &PeakRates::family);
  if (rates == std::end(kPeakRates)) return 0;
  return operations_per_cycle(*rates, input) * hardware.clock_hz * hardware.compute_units;
}

double intensity(const Problem& problem) {
  if (problem.is_grouped()) return intensity(as_equal_batch(problem));
  double bytes = 0;
  for (const Role role : matrices_of(problem)) {
    if (role == Role::c) continue;
    const MatrixOperand matrix = matrix_operand(problem, role);
    const bool is_shared = matrix.layout.stride == 0 && problem.batching == Batching::strided;
    bytes += static_cast<double>(matrix.rows * matrix.columns) * bits_of(matrix.type) / 8 *
             static_cast<double>(is_shared ? 1 : problem.batch);
  }
  return problem.flops() / bytes;
}

}  // namespace gemmsmith::report
