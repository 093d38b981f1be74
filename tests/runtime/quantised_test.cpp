// Quantised GEMMs through the API, and the reorders that make their operands.

#include <bit>

#include <cmath>
#include <numeric>
#include <random>

#include "logic/types/numeric.hpp"
#include "tests/runtime/small_gemm.hpp"

namespace gemmsmith::test {
namespace {

using Reals = std::vector<double>;

Buffer stored_as(gemmsmith_type type, const Reals& values) {
  std::vector<std::byte> bytes(byte_count(static_cast<DataType>(type), std::ssize(values)));
  store_numbers(static_cast<DataType>(type), values, bytes.data());
  return uploaded(bytes);
}

Reals loaded_as(gemmsmith_type type, const Buffer& buffer) {
  Reals values(8 * buffer.bytes() / bits_of(static_cast<DataType>(type)));
  load_numbers(static_cast<DataType>(type), buffer.download<std::byte>().data(), values);
  return values;
}

Reals drawn(std::int64_t count, const std::function<double(std::uint32_t)>& from_bits) {
  static std::mt19937 random(1);
  Reals values(count);
  for (double& value : values) value = from_bits(random());
  return values;
}

struct Recipe {
  gemmsmith_type source, target;
  gemmsmith_blocks blocks;
  int lines, depth;
};

void check_quantising(const Recipe& recipe) {
  constexpr std::int64_t kLines = 131, kDepth = 296;
  const auto target = static_cast<DataType>(recipe.target);
  const gemmsmith_type scale_type = recipe.blocks == GEMMSMITH_BLOCKS_MX ? GEMMSMITH_E8M0 : GEMMSMITH_F32;
  const std::int64_t rows = (kLines - 1) / recipe.lines + 1, columns = (kDepth - 1) / recipe.depth + 1;
  Reals values = drawn(kLines * kDepth, [](std::uint32_t bits) {
    return std::ldexp(bits % 255 - 127.0, -static_cast<int>(bits >> 29));
  });
  std::fill_n(values.begin(), 128, 0);
  values[kLines * kDepth - 1] = NAN;
  const Buffer a = stored_as(recipe.source, values), d = stored_as(recipe.target, Reals(values.size()));
  const Buffer scales = stored_as(scale_type, Reals(rows * columns, 1));
  plan_of(api::Operation::reorder()
              .tensor(GEMMSMITH_A, 1, Tensor::row_major(recipe.source, {kLines, kDepth}))
              .tensor(GEMMSMITH_D, 2, Tensor::row_major(recipe.target, {kLines, kDepth}))
              .tensor(GEMMSMITH_SCALE_D, 3, Tensor(scale_type, {rows, columns}))
              .option(GEMMSMITH_BLOCKS_D, recipe.blocks))
      .execute({{1, a.data()}, {2, d.data()}, {3, scales.data()}});

  const Reals codes = loaded_as(recipe.target, d), found = loaded_as(scale_type, scales);
  const auto block_of = [&](std::int64_t index) {
    return index / kDepth / recipe.lines + index % kDepth / recipe.depth * rows;
  };
  Reals largest(found.size());
  for (std::int64_t index = 0; index < kLines * kDepth; ++index)
    largest[block_of(index)] = std::max(largest[block_of(index)], std::abs(values[index]));
  EXPECT_TRUE(std::isnan(found.back()));
  for (std::int64_t index = 0; index < kLines * kDepth; ++index) {
    if (block_of(index) + 1 == std::ssize(found)) continue;
    const double exact = std::max(largest[block_of(index)] / finite_range(target).highest, 0x1p-126);
    const double scale = found[block_of(index)];
    ASSERT_NEAR(scale, scale_type == GEMMSMITH_F32 ? exact : std::exp2(std::ceil(std::log2(exact))), 2e-7 * exact)
        << index;
    // The quotient is an f32, which may fall on either side of a tie.
    const double quotient = values[index] / scale, slack = scale_type == GEMMSMITH_F32 ? 3e-7 * quotient : 0;
    ASSERT_THAT(codes[index], testing::AnyOf(round_to(target, quotient - slack), round_to(target, quotient + slack)))
        << index;
  }
}

TEST(Quantising, GivesTheScalesAndTheNearestCodes) {
  for (const Recipe& recipe : {Recipe{GEMMSMITH_BF16, GEMMSMITH_E4M3, GEMMSMITH_BLOCKS_1X128, 1, 128},
                               {GEMMSMITH_F16, GEMMSMITH_E4M3_FNUZ, GEMMSMITH_BLOCKS_128X128, 128, 128},
                               {GEMMSMITH_F32, GEMMSMITH_E5M2, GEMMSMITH_BLOCKS_MX, 1, 32},
                               {GEMMSMITH_BF16, GEMMSMITH_E2M1, GEMMSMITH_BLOCKS_MX, 1, 32}}) {
    SCOPED_TRACE(recipe.target);
    check_quantising(recipe);
  }
}

/// A layer with groups of 32 inputs, as its makers' tools would save it.
class Checkpoint : public testing::TestWithParam<gemmsmith_packing> {
 protected:
  static constexpr std::int64_t kOutputs = 40, kInputs = 96, kBlocks = 3, kTokens = 5;

  struct Words {
    Tensor tensor;
    Buffer memory;
  };

  /// `matrix` is outputs by `columns`, row-major.
  static Words packed(const Reals& matrix, std::int64_t columns, bool are_zeros) {
    const bool outputs_first = GetParam() == GEMMSMITH_COMPRESSED_TENSORS,
               packs_outputs = are_zeros || GetParam() == GEMMSMITH_AWQ;
    const std::int64_t down = packs_outputs ? kOutputs / 8 : kOutputs, across = packs_outputs ? columns : columns / 8;
    std::vector<std::uint32_t> words(down * across);
    for (std::int64_t word = 0; word < down * across; ++word) {
      const std::int64_t i = outputs_first ? word / across : word % down,
                         j = outputs_first ? word % across : word / down;
      for (int nibble = 0; nibble < 8; ++nibble) {
        const int neighbour = GetParam() == GEMMSMITH_AWQ ? std::array{0, 2, 4, 6, 1, 3, 5, 7}[nibble] : nibble;
        const double code =
            packs_outputs ? matrix[(8 * i + neighbour) * columns + j] : matrix[i * columns + 8 * j + neighbour];
        words[word] |= (static_cast<unsigned>(code) - (are_zeros && GetParam() == GEMMSMITH_GPTQ ? 1 : 0)) % 16
                       << 4 * nibble;
      }
    }
    return {Tensor::row_major(GEMMSMITH_I32, outputs_first ? api::Shape{down, across} : api::Shape{across, down}),
            uploaded(words)};
  }

  api::Operation unpacking(const Words& words, const Tensor& target) const {
    api::Operation reorder = api::Operation::reorder();
    reorder.tensor(GEMMSMITH_A, 1, words.tensor).tensor(GEMMSMITH_D, 2, target).option(GEMMSMITH_PACKING, GetParam());
    return reorder;
  }

  api::Operation layer() const {
    api::Operation gemm = api::Operation::gemm();
    gemm.tensor(GEMMSMITH_A, 1, weights)
        .tensor(GEMMSMITH_SCALE_A, 2, per_block)
        .tensor(GEMMSMITH_ZERO_A, 3, per_block)
        .tensor(GEMMSMITH_B, 4, Tensor(GEMMSMITH_F16, {kInputs, kTokens}))
        .tensor(GEMMSMITH_D, 5, Tensor(GEMMSMITH_F32, {kOutputs, kTokens}))
        .option(GEMMSMITH_BLOCKS_A, GEMMSMITH_BLOCKS_1X32);
    return gemm;
  }

  const Tensor weights = Tensor::row_major(GEMMSMITH_I4, {kOutputs, kInputs});
  const Tensor per_block = Tensor::row_major(GEMMSMITH_F16, {kOutputs, kBlocks});
  const Reals codes = drawn(kOutputs * kInputs, [](std::uint32_t bits) { return bits % 16; });
  const Reals zeros = drawn(kOutputs * kBlocks, [](std::uint32_t bits) { return bits % 16; });
  const Reals scales = drawn(kOutputs * kBlocks, [](std::uint32_t bits) { return (1 + bits % 8) / 4.0; });
  const Buffer unpacked = stored_as(GEMMSMITH_I4, Reals(codes.size()));
};

INSTANTIATE_TEST_SUITE_P(, Checkpoint,
                         testing::Values(GEMMSMITH_GPTQ, GEMMSMITH_GPTQ_V2, GEMMSMITH_AWQ,
                                         GEMMSMITH_COMPRESSED_TENSORS));

TEST_P(Checkpoint, IsUnpackedAndMultipliedByAPlanFromABlob) {
  const Words of_codes = packed(codes, kInputs, false), of_zeros = packed(zeros, kBlocks, true);
  const Buffer scale = stored_as(GEMMSMITH_F16, scales), offset = stored_as(GEMMSMITH_F16, scales);
  plan_of(unpacking(of_codes, weights)).execute({{1, of_codes.memory.data()}, {2, unpacked.data()}});
  plan_of(unpacking(of_zeros, per_block).tensor(GEMMSMITH_SCALE_A, 3, per_block))
      .execute({{1, of_zeros.memory.data()}, {2, offset.data()}, {3, scale.data()}});

  const Reals tokens = drawn(kInputs * kTokens, [](std::uint32_t bits) { return bits % 7 - 3.0; });
  const Buffer b = stored_as(GEMMSMITH_F16, tokens), d = uploaded(Floats(kOutputs * kTokens));
  Plan(shared_context(), plan_of(layer()).save())
      .execute({{1, unpacked.data()}, {2, scale.data()}, {3, offset.data()}, {4, b.data()}, {5, d.data()}});
  Reals expected(kOutputs * kTokens);
  for (std::int64_t index = 0; index < kOutputs * kInputs * kTokens; ++index) {
    const std::int64_t weight = index / kTokens, token = index % kTokens;
    expected[weight / kInputs + token * kOutputs] +=
        (codes[weight] - zeros[weight / 32]) * scales[weight / 32] * tokens[weight % kInputs + token * kInputs];
  }
  EXPECT_EQ(loaded_as(GEMMSMITH_F32, d), expected);
}

TEST_P(Checkpoint, TakesItsInputsInAGivenOrder) {
  const Words words = packed(codes, kInputs, false);
  const Plan plan = plan_of(
      unpacking(words, weights).tensor(GEMMSMITH_GROUPS, 3, Tensor(GEMMSMITH_I32, {kInputs}), GEMMSMITH_HOST_MEMORY));
  std::vector<std::int32_t> order(kInputs);
  std::iota(order.rbegin(), order.rend(), 0);
  const auto execute = [&] { plan.execute({{1, words.memory.data()}, {2, unpacked.data()}, {3, order.data()}}); };
  execute();
  const Reals found = loaded_as(GEMMSMITH_I4, unpacked);
  for (std::int64_t at = 0; at < kOutputs * kInputs; ++at)
    ASSERT_EQ(found[at], codes[at / kInputs * kInputs + order[at % kInputs]] - 8) << at;
  order[7] = kInputs;
  EXPECT_ERROR(execute(), "groups[7] is 96");
}

TEST_P(Checkpoint, NamesTheShapeThatATensorShouldHave) {
  const Tensor transposed(GEMMSMITH_F16, {kBlocks, kOutputs});
  EXPECT_ERROR(plan_of(layer().tensor(GEMMSMITH_SCALE_A, 2, transposed)), "for blocks of 1x32 it must be f16[40, 3]");
  EXPECT_ERROR(plan_of(layer().option(GEMMSMITH_BLOCKS_A, GEMMSMITH_BLOCKS_1X64)), "it must be f16[40, 2]");
  EXPECT_ERROR(plan_of(layer().tensor(GEMMSMITH_SCALE_A, 2, Tensor(GEMMSMITH_F32, {kOutputs, kBlocks}))),
               "must be f16[");
  EXPECT_ERROR(plan_of(layer().tensor(GEMMSMITH_ZERO_A, 3, transposed)), "zero_a");

  EXPECT_ERROR(plan_of(unpacking(packed(zeros, kBlocks, true), weights)), "it must be i32[");
}

}  // namespace
}  // namespace gemmsmith::test
