// Grouped GEMMs, whose sizes only the device reads.

#include <bit>

#include "tests/runtime/small_gemm.hpp"

namespace gemmsmith::test {
namespace {

using Ends = std::vector<std::int32_t>;

/// Four groups of bf16 whole numbers in one of the three forms, each with its own bias.
class Groups : public testing::TestWithParam<gemmsmith_grouping> {
 protected:
  static constexpr std::int64_t kM = 40, kN = 72, kK = 48, kGroups = 4;
  static constexpr float kUntouched = 0.5;

  static Floats whole_numbers(std::int64_t count) { return Gemm(count, 1, 1, count).a; }
  static Buffer as_bf16(const Floats& values) {
    std::vector<std::uint16_t> bits;
    for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value) >> 16);
    return uploaded(bits);
  }
  static Tensor matrices(gemmsmith_type type, std::int64_t rows, std::int64_t columns, bool one_for_each_group) {
    const Tensor matrix(type, {rows, columns});
    return one_for_each_group ? matrix.appended(kGroups) : matrix;
  }

  api::Operation operation() const {
    api::Operation gemm = api::Operation::gemm();
    gemm.tensor(GEMMSMITH_A, 1, matrices(GEMMSMITH_BF16, kM, kK, !cuts_k))
        .tensor(GEMMSMITH_B, 2, matrices(GEMMSMITH_BF16, kK, kN, is_counted))
        .tensor(GEMMSMITH_D, 3, matrices(GEMMSMITH_F32, kM, kN, is_counted || cuts_k))
        .tensor(GEMMSMITH_BIAS, 4, Tensor(GEMMSMITH_F32, {kM, 1, kGroups}))
        .tensor(GEMMSMITH_GROUPS, 5, Tensor(GEMMSMITH_I32, {kGroups}))
        .option(GEMMSMITH_GROUPING, GetParam());
    return gemm;
  }

  void execute(const Plan& plan, const Buffer& workspace) const {
    plan.execute(
        {{1, a_memory.data()}, {2, b_memory.data()}, {3, d.data()}, {4, bias_memory.data()}, {5, groups.data()}},
        workspace.data(), workspace.bytes(), stream.get());
  }

  void expect_right_after(const std::function<void()>& launch, const Ends& values) const {
    Floats expected(d.bytes() / sizeof(float), kUntouched);
    gemmsmith_upload(shared_context().get(), d.data(), expected.data(), d.bytes(), stream.get());
    gemmsmith_upload(shared_context().get(), groups.data(), values.data(), groups.bytes(), stream.get());
    launch();
    for (std::int64_t group = 0, end = 0; group < kGroups; ++group) {
      const std::int64_t begin = is_counted ? 0 : end;
      end = std::clamp<std::int64_t>(values[group], cuts_k ? 0 : begin, cuts_k ? kK : kN);
      const float* left = &a[cuts_k ? 0 : group * kM * kK];
      const float* right = &b[is_counted ? group * kK * kN : 0];
      float* result = &expected[is_counted || cuts_k ? group * kM * kN : 0];
      for (std::int64_t index = cuts_k ? 0 : begin * kM; index < (cuts_k ? kN : end) * kM; ++index) {
        result[index] = bias[group * kM + index % kM];
        for (std::int64_t step = cuts_k ? begin : 0; step < (cuts_k ? end : kK); ++step)
          result[index] += left[index % kM + step * kM] * right[step + index / kM * kK];
      }
    }
    EXPECT_EQ(d.download<float>(stream.get()), expected) << testing::PrintToString(values);
  }

  const bool cuts_k = GetParam() == GEMMSMITH_DEPTH_GROUPS, is_counted = GetParam() == GEMMSMITH_COUNTED_GROUPS;
  const Floats a = whole_numbers(kM * kK * (cuts_k ? 1 : kGroups)),
               b = whole_numbers(kK * kN * (is_counted ? kGroups : 1)), bias = whole_numbers(kM * kGroups);
  const Buffer a_memory = as_bf16(a), b_memory = as_bf16(b), bias_memory = uploaded(bias),
               groups = uploaded(Ends(kGroups)), d = uploaded(Floats(kM * kN * (is_counted || cuts_k ? kGroups : 1)));
  const DriverStream stream;
};
INSTANTIATE_TEST_SUITE_P(, Groups,
                         testing::Values(GEMMSMITH_COLUMN_GROUPS, GEMMSMITH_DEPTH_GROUPS, GEMMSMITH_COUNTED_GROUPS));

TEST_P(Groups, ReplayFromAGraphWithAnySizes) {
  const Plan plan = plan_of(operation());
  const Buffer workspace = workspace_for(plan);
  const std::function<void()> replay = stream.capture([&] { execute(plan, workspace); });
  for (const Ends& values : {Ends{5, 5, 41, 48},
                             {0, 0, 0, 72},
                             {1, 2, 3, 4},
                             {0, 0, 0, 0},
                             {30, 7, -1, 33},
                             {INT32_MIN, 9, INT32_MAX, 11}}) {
    expect_right_after(replay, values);
  }
}

TEST_P(Groups, SurviveABlobAWrongHintAndNoWorkspace) {
  const Plan plan(shared_context(), plan_of(operation().option(GEMMSMITH_EXPECTED_GROUP_SIZE, 1)).save());
  const Buffer none(shared_context(), 0);
  expect_right_after([&] { execute(plan, none); }, {3, 40, 40, 47});
  EXPECT_EQ(count_allocations([&] { execute(plan, none); }), 0);
  d.download<float>(stream.get());  // waits for that execution
}

TEST_P(Groups, NameWhatDoesNotFit) {
  const auto with = [&](gemmsmith_role role, std::int64_t uid, const Tensor& tensor) {
    return plan_of(operation().tensor(role, uid, tensor));
  };
  EXPECT_ERROR(with(GEMMSMITH_GROUPS, 5, Tensor(GEMMSMITH_I64, {kGroups})), "must be i32, not i64");
  EXPECT_ERROR(with(GEMMSMITH_GROUPS, 5, Tensor(GEMMSMITH_I32, {kGroups}, {2})), "must be a packed vector");
  EXPECT_ERROR(with(GEMMSMITH_GROUPS, 5, Tensor(GEMMSMITH_I32, {3})), "but must be [");
  EXPECT_ERROR(with(GEMMSMITH_BIAS, 4, Tensor(GEMMSMITH_F32, {kM, kGroups})), "but must be [40, 1, 4]");
  EXPECT_ERROR(with(GEMMSMITH_AMAX, 6, Tensor(GEMMSMITH_F32)), "groups take no amax");
  EXPECT_ERROR(
      plan_of(operation().tensor(GEMMSMITH_GROUPS, 5, Tensor(GEMMSMITH_I32, {kGroups}), GEMMSMITH_HOST_MEMORY)),
      "must be in device memory");
  EXPECT_ERROR(plan_of(Gemm(4, 4, 4).operation().option(GEMMSMITH_EXPECTED_GROUP_SIZE, 2)), "needs a tensor groups");
}

}  // namespace
}  // namespace gemmsmith::test
