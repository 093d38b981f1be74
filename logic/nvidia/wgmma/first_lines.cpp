#include "logic/nvidia/wgmma/first_lines.hpp"

#include <algorithm>

namespace gemmsmith::hopper {
namespace {

/// About what memory delivers before the first loads go out. As measured, more holds those up.
constexpr std::int64_t kUsefulBytes = 1 << 20;
constexpr std::int64_t kLeastSlabs = 2;

}  // namespace

void plan_first_lines(WgmmaArguments& arguments, const Geometry& geometry, const Schedule& schedule) {
  const GemmArguments& gemm = arguments.gemm;
  // What the first round covers. Its pieces are ranges of K, or else matrices.
  const std::int64_t group = arguments.order.group.value;
  const std::int64_t rows =
      std::min<std::int64_t>(gemm.m, ceil_div(schedule.clusters, group) * geometry.tile.m * geometry.cluster.m);
  const std::int64_t columns = std::min<std::int64_t>(
      gemm.n, ceil_div(schedule.clusters, group * schedule.tiles_m) * group * geometry.tile.n * geometry.cluster.n);
  const bool is_split = schedule.splits() > 1;
  const std::int64_t pieces =
      is_split ? schedule.splits() : ceil_div(schedule.clusters, schedule.tiles_m * schedule.tiles_n);

  const std::int64_t slab_bytes = (rows + columns) * pieces * kSlabBytes;
  const std::int64_t slabs = std::max((kUsefulBytes + slab_bytes / 2) / slab_bytes, kLeastSlabs);
  const std::int64_t range = std::int64_t{arguments.order.range_steps} * geometry.tile.k;
  const std::int64_t depth = std::min({slabs * kSlabBytes * geometry.a.packing / geometry.a.element_bytes, range,
                                       gemm.k - (schedule.splits() - 1) * range});
  if (depth <= 0) return;

  const auto lines_of = [&](const MatrixArgument& matrix, const OperandGeometry& operand, std::int64_t extent) {
    const auto [length, count] = operand.k_contiguous ? std::pair(depth, extent) : std::pair(extent, depth);
    const std::int64_t column_lines = ceil_div(operand.bytes_along(length), kSlabBytes);
    const std::int64_t range_bytes = operand.k_contiguous ? operand.bytes_along(range) : range * matrix.ld;
    return FirstLines{.address = matrix.address,
                      .ld = matrix.ld,
                      .piece_step = is_split ? range_bytes : matrix.stride,
                      .lines = as_word(std::min(column_lines * count * pieces, kMaxExtent)),
                      .column_lines = Divisor(column_lines),
                      .columns = Divisor(count)};
  };
  arguments.first_a = lines_of(gemm.a, geometry.a, rows);
  arguments.first_b = lines_of(gemm.b, geometry.b, columns);
}

}  // namespace gemmsmith::hopper
