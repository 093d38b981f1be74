#include "logic/gemm/group_tiles.hpp"

#include <algorithm>
#include <cmath>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith {

std::int64_t most_group_tiles(const Problem& problem, const Tile& tile) {
  constexpr std::int64_t kMostTiles = std::int64_t{1} << 30;
  // Column groups have the most tiles when each takes one for a single column.
  const std::int64_t used = std::min(problem.batch, problem.n);
  const std::int64_t along_n = problem.batching == Batching::column_groups
                                   ? used + (problem.n - used) / tile.n
                                   : ceil_div(problem.n, tile.n) * problem.batch;
  const std::int64_t along_m = ceil_div(problem.m, tile.m);
  if (along_m > 0 && along_n > kMostTiles / along_m) {
    throw Error(ErrorKind::unsupported, "{} may need more than {} tiles", to_string(problem), kMostTiles);
  }
  return along_m * along_n;
}

std::array<std::int64_t, 3> likely_group_sizes(const Problem& problem) {
  // Tokens that pick their groups at random spread by the root of the mean, and trained routers are less even.
  const std::int64_t mean = mean_group_size(problem);
  const std::int64_t spread = std::llround(2 * std::sqrt(mean));
  return {std::max(mean - spread, std::min<std::int64_t>(mean, 1)), mean,
          std::min(mean + spread, grouped_extent(problem))};
}

double likely_seconds(const Problem& problem, const std::function<double(const Problem&)>& seconds_of) {
  Problem batch = as_equal_batch(problem);
  const std::array sizes = likely_group_sizes(problem);
  double seconds = 0;
  for (const std::int64_t size : sizes) {
    (problem.batching == Batching::depth_groups ? batch.k : batch.n) = size;
    seconds += seconds_of(batch);
  }
  return seconds / sizes.size();
}

VectorStrides::VectorStrides(const Problem& problem, const Operands& operands) {
  const Epilogue& epilogue = problem.epilogue;
  const DataType bias_type = epilogue.bias == BiasMode::output_type ? problem.type.types.d : DataType::f32;
  if (epilogue.bias != BiasMode::none) bias = operands.bias_stride * size_of(bias_type);
  if (is_outer(epilogue.scale_a)) scale_a = operands.scale_a_stride * size_of(DataType::f32);
  if (is_outer(epilogue.scale_b)) scale_b = operands.scale_b_stride * size_of(DataType::f32);
}

}  // namespace gemmsmith
