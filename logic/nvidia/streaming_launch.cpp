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

/// What the warps of the first round read in their first step. Asking for the tokens and scales too gained nothing.
FirstLines first_weights(const SimtArguments& arguments, const Kernel& kernel, const Hardware& hardware) {
  const GemmArguments& gemm = arguments.gemm;
  const DataType type = kernel.type.types.a;
  const std::int64_t splits = arguments.splits, range = arguments.range_depth;
  const std::int64_t depth = std::min(std::int64_t{kernel.tile.k}, gemm.k - (splits - 1) * range);
  const std::int64_t rows =
      std::min<std::int64_t>(gemm.m, std::int64_t{hardware.compute_units} * kernel.workgroups_per_unit * kernel.tile.m);
  const std::int64_t row_lines = ceil_div(byte_count(type, depth), FirstLines::kLineBytes);
  return {.address = gemm.a.address,
          .ld = gemm.a.ld,
          .piece_step = byte_count(type, range),
          .lines = as_word(std::min(row_lines * rows * splits, kMaxExtent)),
          .column_lines = Divisor(row_lines),
          .columns = Divisor(rows)};
}

}  // namespace

void add_streaming_arguments(SimtArguments& arguments, const Kernel& kernel, const Problem& problem,
                             const Operands& operands, const Hardware& hardware) {
  arguments.only_rounds = as_word(arguments.splits == 1 && only_rounds(problem, operands));
  if (knows_operands(arguments.gemm) && !problem.is_grouped())
    arguments.first_a = first_weights(arguments, kernel, hardware);
}

}  // namespace gemmsmith::hopper
