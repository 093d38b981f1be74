#include "logic/nvidia/wgmma/matrix_maps.hpp"

namespace gemmsmith::hopper {
namespace {

/// The matrices of a strided batch.
TensorMap batch_map(const MatrixArgument& matrix, std::uint32_t batch, std::size_t offset, MapUse& use) {
  const std::int64_t stride = batch > 1 ? matrix.stride : 0;
  use.cache_policy = kEvictNormally;
  use.first_matrix = stride < 0 ? static_cast<std::int32_t>(batch - 1) : 0;
  use.matrix_step = static_cast<std::int32_t>(std::clamp<std::int64_t>(stride, -1, 1));
  // A and B may be null if alpha, on the device, is zero.
  return {.argument_offset = offset,
          .address = matrix.address == 0 ? kBestAlignment
                                         : matrix.address + static_cast<DeviceAddress>(stride * use.first_matrix),
          .matrices = stride == 0 ? 1 : batch,
          .ld_bytes = static_cast<std::uint64_t>(matrix.ld),
          .stride_bytes = static_cast<std::uint64_t>(stride == 0 ? matrix.ld : std::abs(stride))};
}

}  // namespace

OperandSides::OperandSides(const Geometry& geometry, const ProblemType& type, const Repacking& repacking,
                           DeviceAddress workspace)
    : a{geometry.a,        repacking.a,       type.trans_a,
        &GemmArguments::a, &GemmArguments::m, pointer_array_bit(offsetof(GemmArguments, a)),
        workspace},
      b{geometry.b,
        repacking.b,
        !type.trans_b,
        &GemmArguments::b,
        &GemmArguments::n,
        pointer_array_bit(offsetof(GemmArguments, b)),
        workspace + static_cast<DeviceAddress>(repacking.offset_b())} {}

TensorMap operand_map(const GemmArguments& gemm, const OperandSide& side, std::size_t offset, MapUse& use) {
  MatrixArgument matrix = gemm.*side.matrix;
  if (side.access.access == Access::own_maps) {
    use.own_maps = side.workspace;
    matrix = {.address = side.workspace, .ld = matrix.ld};  // any address serves until it is replaced
  }
  const OperandGeometry& operand = side.geometry;
  TensorMap map = batch_map(matrix, gemm.batch, offset, use);
  map.element_bytes = operand.element_bytes;
  map.rows = operand.k_contiguous ? ceil_div(gemm.k, as_word(operand.packing)) : gemm.*side.extent;
  // A copy's padding yields only sums that are never stored, and loads faster than zeros are filled in.
  if (side.access.access == Access::copy && !operand.k_contiguous) map.rows = map.ld_bytes / as_word(map.element_bytes);
  map.columns = operand.k_contiguous ? gemm.*side.extent : gemm.k;
  map.box_rows = as_word(operand.row_elements());
  map.box_columns = as_word(operand.share_rows(gemm.*side.extent));
  return map;
}

TensorMap output_map(const GemmArguments& gemm, const MatrixArgument& matrix, int box_columns, std::size_t offset,
                     MapUse& use) {
  TensorMap map = batch_map(matrix, gemm.batch, offset, use);
  map.element_bytes = 2;
  map.rows = gemm.m;
  map.columns = gemm.n;
  map.box_rows = kBlockRows;
  map.box_columns = as_word(box_columns);
  return map;
}

TensorMap parking_map(const GemmArguments& gemm, std::size_t offset, MapUse& use) {
  TensorMap map = output_map(gemm, gemm.d, kWarpRows, offset, use);
  std::swap(map.rows, map.columns);
  map.box_rows = kParkedColumns;
  return map;
}

}  // namespace gemmsmith::hopper
