#include "logic/gemm/groups.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"

namespace gemmsmith {

bool takes_groups(const GemmTypes& types) { return types.compute() == DataType::f32 && size_of(types.a) <= 2; }

std::int64_t mean_group_size(const Problem& problem) {
  const std::int64_t room = problem.batching == Batching::counted_groups
                                ? problem.n
                                : ceil_div(grouped_extent(problem), std::max<std::int64_t>(problem.batch, 1));
  return problem.expected_group_size != 0 ? std::min(problem.expected_group_size, room) : room;
}

Problem as_equal_batch(const Problem& problem) {
  Problem batch = problem;
  (problem.batching == Batching::depth_groups ? batch.k : batch.n) = mean_group_size(problem);
  batch.batching = Batching::strided;
  batch.expected_group_size = 0;
  if (problem.batching == Batching::counted_groups) return batch;
  // A stride of 0 would say that all matrices are one, which the caches then keep.
  const auto step = [&](MatrixLayout& matrix, std::int64_t columns) { matrix.stride = matrix.ld * columns; };
  step(batch.b, batch.columns_b());
  if (problem.batching == Batching::depth_groups) {
    step(batch.a, batch.columns_a());
  } else {
    for (MatrixLayout* output : {&batch.c, &batch.d, &batch.aux}) step(*output, batch.n);
  }
  return batch;
}

std::vector<GroupRange> group_ranges(const Problem& problem, std::span<const std::int32_t> groups) {
  std::vector<GroupRange> ranges;
  std::int64_t begin = 0;
  for (const std::int32_t value : groups) {
    const std::int64_t end = std::clamp<std::int64_t>(value, 0, grouped_extent(problem));
    ranges.push_back({begin, std::max(begin, end)});
    if (problem.batching == Batching::column_groups) begin = ranges.back().end;
    if (problem.batching == Batching::depth_groups) begin = end;
  }
  return ranges;
}

std::vector<std::int32_t> encode_groups(Batching batching, std::span<const std::int64_t> sizes) {
  std::vector<std::int32_t> groups;
  for (const std::int64_t size : sizes) {
    const std::int64_t begin = groups.empty() || batching == Batching::counted_groups ? 0 : groups.back();
    groups.push_back(static_cast<std::int32_t>(begin + size));
  }
  return groups;
}

}  // namespace gemmsmith
