#include "logic/gemm/predicates.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/settings.hpp"

namespace gemmsmith {
namespace {

/// Most kernels ask for nothing, and a division costs more than the rest of the match.
bool is_multiple(std::int64_t rows, int step) { return step == 1 || rows % step == 0; }

/// A batch that runs backwards starts, in memory, at its last matrix.
int start_alignment_of(const MatrixLayout& matrix, const Problem& problem) {
  if (problem.batch > 1 && matrix.stride < 0) return 1;
  return matrix.alignment == 0 ? kBestAlignment : matrix.alignment;
}

int output_alignment(const Problem& problem) {
  const int of_c_and_d = std::min(column_alignment(problem.c, problem.type_of_c(), problem.batch),
                                  column_alignment(problem.d, problem.type.types.d, problem.batch));
  if (!problem.has_aux()) return of_c_and_d;
  return std::min(of_c_and_d, column_alignment(problem.aux, problem.type_of_c(), problem.batch));
}

}  // namespace

Demands::Demands(const Problem& problem)
    : type(problem.type),
      alignment_a(column_alignment(problem.a, type.types.a, problem.batch)),
      alignment_b(column_alignment(problem.b, type.types.b, problem.batch)),
      alignment_d(output_alignment(problem)),
      start_alignment(std::min(start_alignment_of(problem.a, problem), start_alignment_of(problem.b, problem))),
      rows_a(problem.rows_a()),
      rows_b(problem.rows_b()),
      smallest_ld(std::min(problem.a.ld, problem.b.ld)),
      largest_ld(std::max(problem.a.ld, problem.b.ld)),
      features(features_needed(problem)) {
  // Where groups cut the rows of a matrix as it is stored, a group may begin and end at any element.
  const bool cuts_depth = problem.batching == Batching::depth_groups;
  if (cuts_depth && type.trans_a) {
    alignment_a = size_of(type.types.a);
    rows_a = 1;
  }
  if (problem.is_grouped() && cuts_depth != type.trans_b) {
    if (problem.batching != Batching::counted_groups) alignment_b = std::max(size_of(type.types.b), 1);
    rows_b = 1;
  }
}

Mismatch mismatch(const Kernel& kernel, const Demands& demands) {
  const Predicates& needs = kernel.predicates;
  if (demands.type != kernel.type) return Mismatch::type;
  if (!kernel.declares.features.includes(demands.features)) return Mismatch::features;
  if (takes_only_groups(kernel) && (demands.features & kGroupFeatures).empty()) return Mismatch::groups;
  if (!(kernel.declares.features & kBlockFeatures).empty() && (demands.features & kBlockFeatures).empty() &&
      takes_only_block_scales(kernel))
    return Mismatch::block_scales;
  if (demands.alignment_a < needs.alignment_a) return Mismatch::alignment_a;
  if (demands.alignment_b < needs.alignment_b) return Mismatch::alignment_b;
  if (demands.alignment_d < needs.alignment_d) return Mismatch::alignment_d;
  if (demands.start_alignment < needs.start_alignment) return Mismatch::start_alignment;
  if (!is_multiple(demands.rows_a, needs.rows_multiple_a)) return Mismatch::rows_a;
  if (!is_multiple(demands.rows_b, needs.rows_multiple_b)) return Mismatch::rows_b;
  if (demands.smallest_ld < needs.min_ld || demands.largest_ld > needs.max_ld) return Mismatch::leading_dimension;
  return Mismatch::none;
}

bool is_in_range(const LaunchOptions& options) {
  constexpr int kLargest = 1 << 16;
  return options.split_k >= 1 && options.split_k <= kLargest && options.tile_group >= 0 &&
         options.tile_group <= kLargest;
}

std::string mismatch_reason(const Kernel& kernel, const Problem& problem) {
  const Demands demands(problem);
  const Predicates& needs = kernel.predicates;
  const auto alignment = [](std::string_view matrix, int needed, int given) {
    return fmt::format("alignment: columns of {} must start on {} bytes, but start on {}", matrix, needed, given);
  };
  const auto rows = [](std::string_view matrix, int step, std::int64_t given) {
    return fmt::format("rows: the stored rows of {} must be a multiple of {}, but are {}", matrix, step, given);
  };
  switch (mismatch(kernel, demands)) {
    case Mismatch::none: break;
    case Mismatch::type:
      return fmt::format("type: it computes {}, not {}", to_string(kernel.type), to_string(problem.type));
    case Mismatch::features:
      return fmt::format("features: it does not implement {}", to_string(demands.features - kernel.declares.features));
    case Mismatch::groups: return "groups: it takes only grouped problems";
    case Mismatch::block_scales: return "scales: it takes only problems with block scales";
    case Mismatch::alignment_a: return alignment("A", needs.alignment_a, demands.alignment_a);
    case Mismatch::alignment_b: return alignment("B", needs.alignment_b, demands.alignment_b);
    case Mismatch::alignment_d: return alignment("C and D", needs.alignment_d, demands.alignment_d);
    case Mismatch::start_alignment:
      return fmt::format("alignment: A and B must start on {} bytes, but start on {}", needs.start_alignment,
                         demands.start_alignment);
    case Mismatch::rows_a: return rows("A", needs.rows_multiple_a, demands.rows_a);
    case Mismatch::rows_b: return rows("B", needs.rows_multiple_b, demands.rows_b);
    case Mismatch::leading_dimension:
      return fmt::format("leading dimension: it takes from {} up to {}, not {}", needs.min_ld, needs.max_ld,
                         demands.largest_ld > needs.max_ld ? demands.largest_ld : demands.smallest_ld);
  }
  return {};
}

}  // namespace gemmsmith
