#include "generator/nvidia/streaming/totals.hpp"

#include "generator/nvidia/division.hpp"
#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/simt/output.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::streaming {
namespace {

using hopper::SimtArguments;
using hopper::StreamingGeometry;

constexpr int kSumBytes = sizeof(float);

/// A ring holds its warp's sums column by column. The four words more spread a fragment over all the banks.
int column_bytes(const StreamingGeometry& geometry) { return (geometry.tile.m + 4) * kSumBytes; }

void share(const StreamingGeometry& geometry, const Lane& lane, const Value& ring,
           std::span<const Value> accumulators) {
  Writer& w = *ring.writer();
  const Value first = fma(lane.quarter, 2 * column_bytes(geometry), fma(lane.line, kSumBytes, ring));
  for (int index = 0; const Value& accumulator : accumulators) {
    const int fragment = index / 4;
    const int row =
        fragment / geometry.column_blocks() * StreamingGeometry::kFragmentRows + index / 2 % 2 * kLinesAtOnce;
    const int column = fragment % geometry.column_blocks() * StreamingGeometry::kFragmentColumns + index % 2;
    w.op("st.shared.f32", {at(first, column * column_bytes(geometry) + row * kSumBytes), accumulator});
    ++index;
  }
  w.op("bar.sync", {0});
}

/// The places are in the first ring.
std::vector<Value> totals_at(Writer& w, const StreamingGeometry& geometry, std::span<const Value> places) {
  std::vector<Value> totals;
  while (totals.size() < places.size()) totals.push_back(w.variable(Type::f32, f32(0)));
  w.for_range(0, w.variable(Type::u32, "%ntid.x") / kLanes, StreamingGeometry::kLeastWarps, [&](const Value& warp) {
    for (std::size_t index = 0; index < places.size(); ++index) {
      const Value first = fma(warp, geometry.ring_bytes(), places[index]);
      for (std::int64_t next = 0; next < StreamingGeometry::kLeastWarps; ++next)
        totals[index].set(totals[index] +
                          w.compute(Type::f32, "ld.shared.f32", {at(first, next * geometry.ring_bytes())}));
    }
  });
  return totals;
}

void for_own_totals(Writer& w, const StreamingGeometry& geometry, const BlockWork& work,
                    const simt::ElementWriter& write) {
  const Value threads = w.variable(Type::u32, "%ntid.x");
  const Value m = w.argument(Type::u32, offsetof(SimtArguments, gemm.m));
  const Value count = min(work.end_column - work.first_column, geometry.tile.n) * geometry.tile.m;
  const int together = 2 * geometry.column_blocks();
  w.for_range(w.variable(Type::u32, "%tid.x"), count, threads * together, [&](const Value& first) {
    std::vector<simt::OutputElement> elements;
    std::vector<Value> places;
    for (int next = 0; next < together; ++next) {
      const Value index = fma(threads, next, first);
      const auto [column, row] = divide_small(min(index, count - 1), geometry.tile.m);
      places.push_back(fma(column, column_bytes(geometry), fma(row, kSumBytes, w.shared_base())));
      elements.push_back(
          {{}, work.first_row + row, work.first_column + column, (index < count) & (work.first_row + row < m)});
    }
    for (std::size_t index = 0; const Value& total : totals_at(w, geometry, places))
      elements[index++].accumulator = {total};
    write(elements);
  });
}

}  // namespace

void write_totals(const StreamingGeometry& geometry, Features features, const BlockWork& work, const Lane& lane,
                  const Value& ring, std::span<const Value> accumulators) {
  Writer& w = *ring.writer();
  share(geometry, lane, ring, accumulators);
  const GlobalMatrix d{matrix_address(w, offsetof(SimtArguments, gemm.d), work.batch_index),
                       w.argument(Type::u64, offsetof(SimtArguments, gemm.d.ld)),
                       {offsetof(SimtArguments, gemm.output_type), {geometry.types.b}}};
  const Value only_rounds = w.argument(Type::u32, offsetof(SimtArguments, only_rounds)) != 0;

  const auto source = [&](int /*wanted*/, const simt::ElementWriter& write) {
    for_own_totals(w, geometry, work, write);
  };
  // Asking about every term of the epilogue takes 0.4 us.
  const auto round = [&](simt::OutputElements totals) {
    Elements elements;
    for (const auto& [total, row, column, inside] : totals) elements.push_back({total[0], row, column, inside});
    d.write(elements);
  };
  w.when(
      only_rounds, [&] { for_own_totals(w, geometry, work, round); },
      [&] { simt::write_elements(w, DataType::f32, output_types(geometry.types), features, work, source); });
}

}  // namespace gemmsmith::ptx::streaming
