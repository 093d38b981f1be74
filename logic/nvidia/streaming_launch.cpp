#include "logic/nvidia/streaming_launch.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"

namespace gemmsmith::hopper {
namespace {

/// Whether a sum of weights becomes D by rounding alone.
bool only_rounds(const Problem& problem, const Operands& operands) {
  const Epilogue& terms = problem.epilogue;
  const Epilogue inside_the_sum{.scale_a = is_block(terms.scale_a) ? terms.scale_a : ScaleMode::none,
                                .zero_a = terms.zero_a,
                                .strided_scales = terms.strided_scales};
  return problem.type.types.d == problem.type.types.b && terms == inside_the_sum && operands.alpha.address == 0 &&
         operands.alpha.real == 1 && operands.beta.is_known_zero();
}

/// A side of a matrix: how many elements it has, and the bytes between them.
struct Span {
  std::int64_t count, step;
};

/// The lines of a matrix, which run along the side with the shorter step.
FirstLines lines_of(DeviceAddress address, Span one, Span other, Span pieces) {
  if (address == 0) return {};
  const auto [along, across] = one.step <= other.step ? std::pair(one, other) : std::pair(other, one);
  const std::int64_t column_lines = (along.count - 1) * along.step / FirstLines::kLineBytes + 1;
  return {.address = address,
          .ld = across.step,
          .piece_step = pieces.step,
          .lines = as_word(std::min(std::min(column_lines * across.count, kMaxExtent) * pieces.count, kMaxExtent)),
          .column_lines = Divisor(column_lines),
          .columns = Divisor(across.count)};
}

/// What the warps of the first round read in their first step.
void plan_first_lines(SimtArguments& arguments, const Kernel& kernel, const Hardware& hardware) {
  const GemmArguments& gemm = arguments.gemm;
  const std::int64_t splits = arguments.splits, range = arguments.range_depth;
  const std::int64_t depth = std::min(std::int64_t{kernel.tile.k}, gemm.k - (splits - 1) * range);
  const std::int64_t rows =
      std::min<std::int64_t>(gemm.m, std::int64_t{hardware.compute_units} * kernel.workgroups_per_unit * kernel.tile.m);
  const auto of_matrix = [&](const MatrixArgument& matrix, DataType type, std::int64_t lines) {
    return lines_of(matrix.address, {byte_count(type, depth), 1}, {lines, matrix.ld},
                    {splits, byte_count(type, range)});
  };
  const QuantisedOperand& scales = arguments.quantised.a;
  const auto of_blocks = [&](DeviceAddress address) {
    return lines_of(address, {((rows - 1) >> scales.line_shift) + 1, scales.line_stride},
                    {((depth - 1) >> scales.depth_shift) + 1, scales.depth_stride},
                    {splits, (range >> scales.depth_shift) * scales.depth_stride});
  };
  arguments.first_weights = of_matrix(gemm.a, kernel.type.types.a, rows);
  arguments.first_others = {of_matrix(gemm.b, kernel.type.types.b, std::min<std::int64_t>(gemm.n, kernel.tile.n)),
                            of_blocks(scales.scales), of_blocks(scales.offsets)};
}

}  // namespace

void add_streaming_arguments(SimtArguments& arguments, const Kernel& kernel, const Problem& problem,
                             const Operands& operands, const Hardware& hardware) {
  arguments.only_rounds = as_word(arguments.splits == 1 && only_rounds(problem, operands));
  if (knows_operands(arguments.gemm) && !problem.is_grouped()) plan_first_lines(arguments, kernel, hardware);
}

}  // namespace gemmsmith::hopper
