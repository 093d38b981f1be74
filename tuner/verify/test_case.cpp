#include "tuner/verify/test_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/kernel.hpp"
#include "logic/gemm/roles.hpp"
#include "tuner/verify/random.hpp"

namespace gemmsmith {
namespace {

using verification::Dice;

/// Faults gather at the ends: nothing, a handful, and next to a multiple of a tile.
std::int64_t draw_size(Dice& dice, std::int64_t most) {
  if (dice.one_in(30)) return 0;
  if (dice.one_in(6)) return std::min(dice.between(1, 9), most);
  const std::int64_t size = dice.between(1, most);
  if (dice.one_in(2)) return size;
  const std::int64_t whole = round_up(size, dice.pick({8, 16, 32, 64}));
  return std::min(whole + dice.pick({-1, 0, 0, 1}), most);
}

/// `tidy` layouts are the ones that most programs have, and that fast paths are written for.
MatrixLayout draw_layout(Dice& dice, DataType type, std::int64_t rows, std::int64_t columns, int alignment, bool tidy) {
  const int least = std::max(tidy ? std::max(alignment, 16) : alignment, std::max(size_of(type), 1));
  const std::int64_t step = 8 * least / bits_of(type);
  const auto padding = [&] { return dice.one_in(2) ? 0 : dice.between(1, 9); };
  MatrixLayout layout;
  layout.ld = round_up(std::max<std::int64_t>(rows, 1) + padding(), step);
  layout.stride = round_up(layout.ld * columns + padding(), step);
  layout.alignment = dice.one_in(2) ? kBestAlignment : std::min(least << dice.pick({0, 0, 1, 2}), kBestAlignment);
  return layout;
}

/// Sometimes all matrices of a batch share their columns' cache lines, as the heads of an attention layer do.
void interleave(MatrixLayout& layout, std::int64_t batch) {
  layout.stride = layout.ld;
  layout.ld *= std::max<std::int64_t>(batch, 1);
}

void draw_layouts(Dice& dice, Problem& problem, const CaseLimits& limits) {
  const bool tidy = dice.one_in(3);
  for (const Role role : matrices_of(problem)) {
    const MatrixOperand matrix = matrix_operand(problem, role);
    const int alignment = role == Role::a   ? limits.alignment_a
                          : role == Role::b ? limits.alignment_b
                                            : limits.alignment_d;
    MatrixLayout& layout = problem.*info(role).layout;
    layout = draw_layout(dice, matrix.type, matrix.rows, matrix.columns, alignment, tidy);
    if (info(role).is_factor()) layout.alignment = std::max(layout.alignment, limits.start_alignment);
    if (dice.one_in(8)) interleave(layout, matrix.matrices);
    const bool may_be_shared = direction_of(role, problem.epilogue.activation) == Direction::read;
    if (matrix.is_cut_into_groups || (may_be_shared && dice.one_in(6))) layout.stride = 0;
  }
}

/// Takes each term that the limits allow, and that goes with those before it.
void draw_epilogue(Dice& dice, Problem& problem, Features allowed) {
  for (const SettingInfo& term : kSettings) {
    // Block scales have been drawn already.
    if (!term.is_epilogue_term || term.mode(problem) != 0 || term.setting >= Setting::zero_a) continue;
    std::vector<std::size_t> modes{0};
    for (std::size_t mode = 1; mode < term.words.size(); ++mode) {
      term.set(problem, mode);
      if ((allowed - kScaleFeatures).includes(term.needs(mode)) && conflict_in_settings(problem).empty())
        modes.push_back(mode);
    }
    term.set(problem, modes[dice.between(0, std::ssize(modes) - 1)]);
  }
  if (size_of(problem.type.types.d) == 1 && problem.epilogue.bias != BiasMode::none)
    problem.epilogue.bias = BiasMode::f32;
  if (is_gated(problem.epilogue.activation)) problem.m = round_up(problem.m, 2);
}

void draw_block_scales(Dice& dice, Problem& problem, const CaseLimits& limits) {
  if ((limits.features & kBlockFeatures).empty() || (!limits.needs_block_scales && dice.one_in(5))) return;
  std::vector<Epilogue> choices;
  Problem scaled{problem.type};
  const SettingInfo &a = info(Setting::scale_a), &b = info(Setting::scale_b);
  for (std::size_t modes = 0; modes < a.words.size() * b.words.size(); ++modes) {
    a.set(scaled, modes / b.words.size());
    b.set(scaled, modes % b.words.size());
    if (has_block_scales(scaled) && !is_outer(scaled.epilogue.scale_b) && conflict_in_settings(scaled).empty() &&
        limits.features.includes(features_needed(scaled)))
      choices.push_back(scaled.epilogue);
  }
  if (choices.empty()) return;
  problem.epilogue = choices[dice.between(0, std::ssize(choices) - 1)];
  problem.epilogue.zero_a = problem.type.types.a == DataType::i4 && dice.one_in(2);
  problem.epilogue.strided_scales = limits.features.has(Feature::strided_scales) && dice.one_in(2);
}

void draw_grouping(Dice& dice, Problem& problem, const CaseLimits& limits) {
  constexpr std::int64_t kFewGroups = 6;
  const Batching form =
      dice.pick({Batching::column_groups, Batching::column_groups, Batching::depth_groups, Batching::counted_groups});
  if (!limits.features.includes(info(Setting::batching).needs(static_cast<std::size_t>(form)))) return;
  if (form == Batching::depth_groups && is_quantised(problem)) return;
  problem.batching = form;
  problem.batch = dice.between(1, dice.one_in(5) ? limits.max_groups : std::min(limits.max_groups, kFewGroups));
  if (dice.one_in(2)) problem.expected_group_size = dice.between(1, limits.max_n);
  if (problem.batch <= kFewGroups) return;
  problem.m /= 3;
  if (form != Batching::column_groups) problem.n /= 3;
}

void draw_sizes(Dice& dice, Problem& problem, const CaseLimits& limits) {
  problem.m = draw_size(dice, limits.max_m);
  problem.n = draw_size(dice, limits.max_n);
  problem.k = draw_size(dice, limits.max_k);
  problem.batch = dice.one_in(3) ? dice.between(dice.one_in(20) ? 0 : 1, limits.max_batch) : 1;
  if (limits.features.has(Feature::pointer_arrays) && !is_quantised(problem) && dice.one_in(6))
    problem.batching = Batching::pointer_array;
  const bool may_group = !(limits.features & kGroupFeatures).empty() && takes_groups(problem.type.types);
  if (may_group && dice.one_in(3)) draw_grouping(dice, problem, limits);
  std::int64_t& rows_a = problem.type.trans_a ? problem.k : problem.m;
  std::int64_t& rows_b = problem.type.trans_b ? problem.n : problem.k;
  rows_a = round_up(rows_a, limits.rows_multiple_a);
  rows_b = round_up(rows_b, limits.rows_multiple_b);
}

Scalar draw_scalar(Dice& dice, DataType compute, DataKind data) {
  const auto part = [&] {
    if (is_integer(compute)) return dice.pick({2.0, -1.0, 3.0, -2.0});
    return data == DataKind::integers ? dice.pick({2.0, -1.0, 0.5, -1.25}) : dice.pick({0.7, -1.3, 2.1, -0.45});
  };
  if (dice.one_in(4)) return {1};
  if (!is_complex(compute)) return {part()};
  return {dice.one_in(5) ? 0 : part(), part()};
}

std::string describe(const Scalar& scalar) {
  return scalar.imaginary == 0 ? fmt::format("{}", scalar.real) : fmt::format("{}{:+}i", scalar.real, scalar.imaginary);
}

}  // namespace

std::string to_string(const TestCase& test) {
  const Problem& problem = test.problem;
  std::string text = to_string(problem);
  for (const Role role : matrices_of(problem)) {
    const auto& [ld, stride, alignment] = problem.*info(role).layout;
    text += role == Role::c && test.in_place
                ? ", in place"
                : fmt::format(", {} ld {} stride {} aligned {}", name(role), ld, stride, alignment);
  }
  for (const std::string& setting : describe_settings(problem)) text += ", " + setting;
  if (problem.is_grouped()) {
    text += fmt::format(", {} sizes expected to be {}{}", name(test.spread), mean_group_size(problem),
                        test.groups_share_vectors ? ", shared vectors" : "");
  }
  return fmt::format("{}, alpha {}, beta {}{}, {} data, seed {}", text, describe(test.alpha), describe(test.beta),
                     test.device_scalars ? " on the device" : "",
                     test.data == DataKind::integers ? "integer" : "random", test.seed);
}

CaseLimits limits_for(const Kernel& kernel) {
  const Predicates& predicates = kernel.predicates;
  return {.max_m = kernel.tile.m * 5 / 2,
          .max_n = kernel.tile.n * 5 / 2,
          .max_k = kernel.tile.k * 5,
          .alignment_a = predicates.alignment_a,
          .alignment_b = predicates.alignment_b,
          .alignment_d = predicates.alignment_d,
          .rows_multiple_a = predicates.rows_multiple_a,
          .rows_multiple_b = predicates.rows_multiple_b,
          .start_alignment = predicates.start_alignment,
          .features = kernel.declares.features,
          .needs_block_scales = takes_only_block_scales(kernel)};
}

TestCase random_test_case(std::uint64_t seed, const ProblemType& type, const CaseLimits& limits) {
  Dice dice(seed);
  TestCase test{.problem = {type}, .seed = seed};
  Problem& problem = test.problem;
  draw_block_scales(dice, problem, limits);
  draw_sizes(dice, problem, limits);
  const DataType compute = type.types.compute();
  problem.conjugate_a = is_complex(compute) && dice.one_in(2);
  problem.conjugate_b = is_complex(compute) && dice.one_in(2);
  const bool has_rare_terms = !(limits.features - general_features(compute) - kGroupFeatures - kScaleFeatures).empty();
  if (compute == DataType::f32 && dice.one_in(has_rare_terms ? 2 : 3)) draw_epilogue(dice, problem, limits.features);
  draw_layouts(dice, problem, limits);
  test.spread = dice.pick({GroupSpread::routed, GroupSpread::uneven, GroupSpread::uneven, GroupSpread::bad});
  test.groups_share_vectors = dice.one_in(4);

  test.data = dice.pick({DataKind::integers, DataKind::random});
  test.alpha = dice.one_in(15) ? Scalar{} : draw_scalar(dice, compute, test.data);
  test.beta = dice.one_in(3) ? Scalar{} : draw_scalar(dice, compute, test.data);
  test.device_scalars = limits.device_scalars && dice.one_in(5);
  if (!limits.features.has(Feature::reads_c) || is_gated(problem.epilogue.activation)) {
    test.beta = {};
    test.device_scalars = false;
  }
  problem.reads_c = test.device_scalars || !test.beta.is_known_zero();
  test.in_place = dice.one_in(3) && problem.epilogue.c_type == CType::output_type;
  if (test.in_place) problem.c = problem.d;
  return test;
}

TestCase random_test_case(std::uint64_t seed, std::span<const GemmTypes> types, const CaseLimits& limits) {
  Dice dice(~seed);
  const ProblemType type{types[dice.between(0, std::ssize(types) - 1)], dice.one_in(2), dice.one_in(2)};
  return random_test_case(seed, type, limits);
}

}  // namespace gemmsmith
