// What kernels declare: their features, their names, and the argument blocks that released code reads.

#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <set>

#include "logic/amdgpu/arguments.hpp"
#include "logic/gemm/roles.hpp"
#include "logic/nvidia/simt.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/reorder/kernels.hpp"

namespace gemmsmith::test {
namespace {

constexpr ProblemType kBf16{{DataType::bf16, DataType::bf16, DataType::bf16}};

TEST(Features, SurviveTheirNamesAndSkipThoseOfLaterReleases) {
  const Features all = general_features(DataType::f32);
  std::vector<std::string> names = feature_names(all);
  names.emplace_back("of_a_later_release");
  EXPECT_EQ(parse_features(names), all);
  EXPECT_EQ(to_string(Features{Feature::reads_c, feature_of(Activation::gelu), Feature::bias}), "bias, gelu, reads_c");
}

TEST(Features, EveryModeOfTheEpilogueNeedsOneThatIntegerKernelsLack) {
  for (const SettingInfo& term : kSettings) {
    for (std::size_t mode = 1; mode < term.words.size() && term.is_epilogue_term; ++mode) {
      Problem problem = packed_problem(kBf16, 3, 4, 5);
      term.set(problem, mode);
      EXPECT_NE(problem.epilogue, Epilogue{}) << term.key;
      EXPECT_FALSE(general_features(DataType::i32).includes(features_needed(problem))) << term.key;
    }
  }
}

TEST(Roles, TheEpiloguesOperandsHaveTheirTypesAndLengths) {
  Problem problem = packed_problem(kBf16, 3, 4, 5);
  EXPECT_TRUE(epilogue_operands(problem).empty());
  problem.epilogue = {BiasMode::output_type, Activation::relu, ScaleMode::tensor, ScaleMode::vector, true};
  std::string text;
  for (const auto& [role, type, elements] : epilogue_operands(problem)) {
    text += std::string(name(role)) + " " + std::string(name(type)) + "[" + std::to_string(elements) + "] ";
  }
  EXPECT_EQ(text, "bias bf16[3] scale_a f32[1] scale_b f32[4] scale_d f32[1] ");
}

TEST(Names, DifferWhereDeclarationsDo) {
  std::set<std::string> names;
  for (const Declaration& declares : {Declaration{1}, Declaration{2}, Declaration{1, {Feature::bias}}}) {
    names.insert(kernel_name(kBf16, {64, 64, 32}, declares, ""));
    names.insert(helper_name("reduce_to_bf16", declares));
  }
  EXPECT_EQ(names.size(), 6U);
}

TEST(Divisors, DivideExactlyInBothForms) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::uint64_t value = random() % (1U << (trial % 31)) + 1;
    const std::uint64_t n = trial % 2 == 0 ? random() % (1U << 31) : (1U << 31) / value * value - 1;
    const Divisor adding(value), doubling = Divisor::doubling(value);
    ASSERT_EQ(((n * adding.multiplier >> 32) + n) >> adding.shift, n / value) << n << " / " << value;
    ASSERT_EQ(2 * n * doubling.multiplier >> (32 + doubling.shift), n / value) << n << " / " << value;
  }
}

// Released code objects read these offsets, so none of them may ever change. A new field goes at the end of its block,
// with a new argument version.
#define AT(member, offset) EXPECT_EQ(offsetof(Block, member), offset##U)

TEST(ArgumentVersion1, AmdgpuArguments) {
  using Block = amdgpu::Arguments;
  // clang-format off
  AT(a, 0); AT(b, 8); AT(c, 16); AT(d, 24); AT(workspace, 32); AT(bias, 40); AT(scale_a, 48); AT(scale_b, 56);
  AT(scale_d, 64); AT(alpha_address, 72); AT(beta_address, 80); AT(alpha, 88); AT(beta, 104); AT(stride_a, 120);
  AT(stride_b, 128); AT(stride_c, 136); AT(stride_d, 144); AT(stride_workspace, 152); AT(lda, 160); AT(ldb, 164);
  AT(ldc, 168); AT(ldd, 172); AT(ld_workspace, 176); AT(m, 180); AT(n, 184); AT(k, 188); AT(splits, 192);
  AT(k_per_split, 196); AT(flags, 200); AT(activation, 204); AT(die_shift, 208); AT(workgroups_per_die, 212);
  AT(first_batch, 216); AT(first_workgroup, 220); AT(workgroups_per_batch, 224); AT(tiles_per_matrix, 236);
  AT(tiles_per_group, 248); AT(group_width, 260); AT(last_group_width, 272); AT(last_group, 284);
  // clang-format on
}

TEST(ArgumentVersion1, GemmArguments) {
  using Block = hopper::GemmArguments;
  // clang-format off
  AT(a.address, 0); AT(a.ld, 8); AT(a.stride, 16); AT(b, 24); AT(c, 48); AT(d, 72); AT(alpha.value, 96);
  AT(alpha.address, 112); AT(beta, 120); AT(bias, 144); AT(scale_a, 152); AT(scale_b, 160); AT(scale_d, 168);
  AT(m, 176); AT(n, 180); AT(k, 184); AT(batch, 188); AT(pointer_arrays, 192); AT(conjugate_a, 196);
  AT(conjugate_b, 200); AT(output_type, 204); AT(bias_type, 208); AT(activation, 212); AT(scale_a_step, 216);
  AT(scale_b_step, 220);
  // clang-format on
}

TEST(ArgumentVersion1, WgmmaArguments) {
  using Block = hopper::WgmmaArguments;
  // clang-format off
  AT(gemm, 0); AT(order.items, 224); AT(order.tiles_m, 228); AT(order.tiles.value, 232);
  AT(order.tiles.multiplier, 236); AT(order.tiles.shift, 240); AT(order.group_tiles, 244); AT(order.group, 256);
  AT(order.last_group, 268); AT(order.whole_groups, 280); AT(order.last_row, 284); AT(order.last_column, 288);
  AT(order.workspace_splits, 292); AT(order.cluster_splits, 304); AT(order.cluster_m_log2, 308);
  AT(order.cluster_n_log2, 312); AT(order.range_steps, 316); AT(order.long_ranges, 320); AT(partial_sums.address, 328);
  AT(partial_sums.fragments_m, 336); AT(partial_sums.fragments_n, 340); AT(use_a.own_maps, 344);
  AT(use_a.cache_policy, 352); AT(use_a.first_matrix, 360); AT(use_a.matrix_step, 364); AT(use_a.share_rows, 368);
  AT(use_a.last_share_row, 372); AT(use_a.receivers, 376); AT(use_a.turn_mask, 380); AT(use_b, 384); AT(use_d, 424);
  AT(arriving_bytes, 464); AT(knows_operands, 468); AT(prefetch_steps, 472); AT(mapped_rows, 476);
  AT(output_bytes, 480); AT(map_a, 512); AT(map_b, 640); AT(map_d, 768);
  // clang-format on
}

TEST(ArgumentVersion2, WgmmaArguments) {
  using Block = hopper::WgmmaArguments;
  // clang-format off
  AT(cluster_blocks, 484); AT(clusters, 496); AT(whole_tile_epilogue, 500); AT(c_steps, 504); AT(lead_steps, 508);
  AT(map_c, 896); AT(use_c, 1024);
  // clang-format on
}

TEST(ArgumentVersion1, ReduceArguments) {
  using Block = hopper::ReduceArguments;
  // clang-format off
  AT(gemm, 0); AT(partial_sums, 224); AT(splits, 240);
  // clang-format on
}

TEST(ArgumentVersion1, RepackArguments) {
  using Block = hopper::RepackArguments;
  // clang-format off
  AT(gemm, 0); AT(a.map, 256); AT(a.target, 384); AT(a.target_ld, 392); AT(a.target_stride, 400); AT(a.byte_step, 408);
  AT(a.column_step, 416); AT(a.column_bytes, 424); AT(a.run, 432); AT(a.columns, 444); AT(a.runs, 456);
  AT(a.threads, 468); AT(b, 512); AT(blocks_a, 768); AT(alpha_mask, 772); AT(prefetches, 776);
  // clang-format on
}

TEST(ArgumentVersion1, SimtArguments) {
  using Block = hopper::SimtArguments;
  // clang-format off
  AT(gemm, 0); AT(workspace, 224); AT(tiles_m, 232); AT(tiles_n, 236); AT(tile_group, 240); AT(splits, 244);
  AT(range_depth, 248); AT(has_fused_epilogue, 252);
  // clang-format on
}

TEST(ArgumentVersion1, ReorderArguments) {
  using Block = ReorderArguments;
  // clang-format off
  AT(source.address, 0); AT(source.fixed, 8); AT(source.walked, 32); AT(source.format, 56); AT(destination, 136);
  AT(scale, 272); AT(beta, 288); AT(reads_destination, 304); AT(first_workgroup, 308); AT(digits[0].count, 328);
  AT(digits[0].multiplier, 332); AT(digits[0].shift, 336); AT(digits[0].extent, 340); AT(digits[1], 344);
  // clang-format on
}

#undef AT

}  // namespace
}  // namespace gemmsmith::test
