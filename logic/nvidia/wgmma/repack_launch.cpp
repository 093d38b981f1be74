#include "logic/nvidia/wgmma/repack_launch.hpp"

namespace gemmsmith::hopper {
namespace {

RepackJob copying_job(const GemmArguments& gemm, const OperandSide& side) {
  const OperandGeometry& operand = side.geometry;
  const MatrixArgument& source = gemm.*side.matrix;
  const std::int64_t extent = gemm.*side.extent;
  const bool transposes = operand.k_contiguous != side.stored_k_contiguous;
  const std::int64_t column_bytes = operand.bytes_along(operand.k_contiguous ? gemm.k : extent);
  const std::int64_t columns = operand.k_contiguous ? extent : gemm.k;
  const std::int64_t chunks = ceil_div(column_bytes, 16);
  // Neighbouring threads read neighbouring bytes, but always write whole 32-byte sectors.
  const std::int64_t run = transposes ? 2 : chunks;
  const std::int64_t runs = ceil_div(chunks, run);
  return {.target = side.workspace,
          .target_ld = side.access.ld_bytes,
          .target_stride = side.access.matrix_bytes,
          .byte_step = transposes ? source.ld : 1,
          .column_step = transposes ? operand.element_bytes : source.ld,
          .column_bytes = static_cast<std::uint64_t>(column_bytes),
          .run = Divisor(run),
          .columns = Divisor(columns),
          .runs = Divisor(runs),
          .threads = as_word(run * columns * runs * gemm.batch)};
}

}  // namespace

void launch_repacking(const Kernel& kernel, const OperandSides& sides, const NewOperands& is_new, GemmArguments& gemm,
                      LaunchSink& sink) {
  RepackArguments arguments{.gemm = gemm,
                            .alpha_mask = nonzero_mask(gemm),
                            .prefetches = as_word(knows_operands(gemm)),
                            .element_bytes = as_word(sides.b.geometry.element_bytes)};
  std::array<TensorMap, 2> maps;
  std::size_t map_count = 0;
  const auto prepare = [&](const OperandSide& side, bool must_copy, RepackJob& job, std::size_t job_offset) {
    if (side.access.access == Access::own_maps) {
      job = {.target = side.workspace, .threads = gemm.batch};
      MapUse unused;
      maps[map_count++] = operand_map(gemm, side, job_offset + offsetof(RepackJob, map), unused);
    } else if (side.access.access == Access::copy) {
      if (must_copy) job = copying_job(gemm, side);
      gemm.*side.matrix = {side.workspace, side.access.ld_bytes, side.access.matrix_bytes};
      gemm.pointer_arrays &= ~side.pointer_array_bit;
    }
  };
  prepare(sides.a, is_new.a, arguments.a, offsetof(RepackArguments, a));
  prepare(sides.b, is_new.b, arguments.b, offsetof(RepackArguments, b));
  arguments.blocks_a = ceil_div(arguments.a.threads, kRepackThreads);
  sink.launch({.entry_point = kernel.helper(kRepackHelper),
               .workgroups = arguments.blocks_a + ceil_div(arguments.b.threads, kRepackThreads),
               .threads = kRepackThreads,
               .arguments = bytes_of(arguments),
               .overlaps_previous = true,
               .tensor_maps = maps.data(),
               .tensor_map_count = static_cast<int>(map_count)});
}

}  // namespace gemmsmith::hopper
