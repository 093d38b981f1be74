// Scalars and the terms of the epilogue.

#include "tests/runtime/small_gemm.hpp"

namespace gemmsmith::test {
namespace {

/// The activation of each value, as a GEMM of depth one computes it.
Floats activated(gemmsmith_activation activation, const Floats& values) {
  const auto m = std::ssize(values);
  const Plan plan = plan_of(Gemm(m, 1, 1).operation().option(GEMMSMITH_ACTIVATION, activation));
  const Buffer a = uploaded(values), b = uploaded(Floats{1}), d = uploaded(Floats(m));
  const Buffer workspace = workspace_for(plan);
  plan.execute({{1, a.data()}, {2, b.data()}, {3, d.data()}}, workspace.data(), workspace.bytes());
  return d.download<float>();
}

TEST(Activations, KeepInfinityAndNanAndDoNotOverflow) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const gemmsmith_activation activation : {GEMMSMITH_RELU, GEMMSMITH_GELU, GEMMSMITH_SILU}) {
    EXPECT_THAT(activated(activation, {kInfinity, 3e38F, -3e38F, 0, NAN}),
                testing::ElementsAre(kInfinity, 3e38F, 0, 0, testing::IsNan()))
        << activation;
  }
}

TEST(Activations, SigmoidRisesFromZeroToOne) {
  using testing::FloatNear;
  EXPECT_THAT(
      activated(GEMMSMITH_SIGMOID, {-INFINITY, -2, 0, 1, INFINITY, NAN}),
      testing::ElementsAre(0, FloatNear(0.11920292F, 1e-7F), 0.5F, FloatNear(0.73105858F, 2e-7F), 1, testing::IsNan()));
}

TEST(Scalars, ComeFromTheHostOrTheDeviceAtEachExecution) {
  const Gemm gemm(9, 7, 5);
  const Plan plan = plan_of(gemm.operation()
                                .tensor(GEMMSMITH_ALPHA, 4, Tensor(GEMMSMITH_I8), GEMMSMITH_HOST_MEMORY)
                                .tensor(GEMMSMITH_BETA, 5, Tensor(GEMMSMITH_F32)));
  for (const std::int8_t alpha : {-2, 3}) {
    const Buffer beta = uploaded({alpha * 10.0F});
    EXPECT_EQ(gemm.run(plan, {{4, &alpha}, {5, beta.data()}}),
              gemm.mapped([&](float sum, auto, auto) { return alpha * (sum + 10); }));
  }
  EXPECT_ERROR(plan_of(gemm.operation().tensor(GEMMSMITH_ALPHA, 4, Tensor(GEMMSMITH_F64))), "must be f32, not f64");
  api::Operation integers = api::Operation::gemm();
  integers.tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_I8, {4, 4}))
      .tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_I8, {4, 4}))
      .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_I32, {4, 4}));
  EXPECT_ERROR(plan_of(integers.scalar(GEMMSMITH_BETA, 0.5)), "beta is 0.5, which i32 cannot hold");
}

TEST(Scalars, HostScalesReachTheKernelWhateverTheEpilogue) {
  const Gemm gemm(9, 7, 5);
  const std::uint8_t quarter = 125;
  const double minus_two = -2;
  for (const bool relu : {false, true}) {
    for (const bool constant : {false, true}) {
      api::Operation operation = gemm.operation();
      operation.scalar(GEMMSMITH_BETA, 3).scalar(GEMMSMITH_SCALE_A, GEMMSMITH_E8M0, &quarter);
      operation.option(GEMMSMITH_ACTIVATION, relu ? GEMMSMITH_RELU : GEMMSMITH_NO_ACTIVATION);
      operation.tensor(GEMMSMITH_SCALE_D, 4, Tensor(GEMMSMITH_F64), GEMMSMITH_HOST_MEMORY);
      if (constant) operation.scalar(GEMMSMITH_SCALE_D, minus_two);
      const auto expected = [&](float sum, auto, auto) { return -2 * std::max(sum / 4 + 3, relu ? 0 : -INFINITY); };
      EXPECT_EQ(gemm.run(plan_of(operation), {{4, &minus_two}}), gemm.mapped(expected)) << relu << constant;
    }
  }
}

TEST(Gemms, TakeVectorsAlongRowsAndColumns) {
  const Gemm gemm(6, 6, 5);
  const Buffer ramp = uploaded({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F});
  const Tensor vector(GEMMSMITH_F32, {6});
  const Plan plan = plan_of(gemm.operation().tensor(GEMMSMITH_BIAS, 4, vector).tensor(GEMMSMITH_SCALE_B, 5, vector));
  EXPECT_EQ(gemm.run(plan, {{4, ramp.data()}, {5, ramp.data()}}),
            gemm.mapped([](float sum, auto row, auto column) { return sum * (column + 1) + row + 1; }));
  EXPECT_ERROR(plan_of(gemm.operation().tensor(GEMMSMITH_BIAS, 4, vector.appended(6))),
               "a bias or scale may vary only");
}

TEST(Gemms, AddABiasAlongTheColumnsWithoutACopy) {
  const Gemm gemm(7, 4, 5);
  const Buffer ramp = uploaded({1.0F, 2.0F, 3.0F, 4.0F});
  const Plan plan = plan_of(gemm.operation().tensor(GEMMSMITH_BIAS, 4, Tensor(GEMMSMITH_F32, {1, 4})));
  EXPECT_EQ(plan.workspace_bytes(), 0U) << plan.explain();
  EXPECT_EQ(gemm.run(plan, {{4, ramp.data()}}),
            gemm.mapped([](float sum, auto, auto column) { return sum + column + 1; }));
}

TEST(Gemms, ClampAndStoreTheInputOfTheActivationAndItsLargestResult) {
  const Gemm gemm(9, 7, 5);
  api::Operation operation = gemm.operation();
  operation.option(GEMMSMITH_ACTIVATION, GEMMSMITH_CLAMP)
      .scalar(GEMMSMITH_CLAMP_MIN, -6)
      .tensor(GEMMSMITH_CLAMP_MAX, 4, Tensor(GEMMSMITH_F64), GEMMSMITH_HOST_MEMORY)
      .tensor(GEMMSMITH_AUX, 5, Tensor(GEMMSMITH_F32, {9, 7}))
      .tensor(GEMMSMITH_AMAX, 6, Tensor(GEMMSMITH_F32))
      .scalar(GEMMSMITH_SCALE_D, 2);
  const Plan plan(shared_context(), plan_of(operation).save());
  for (const double most : {3, 8}) {
    const Buffer aux = uploaded(Floats(63)), amax = uploaded({99.0F});
    EXPECT_EQ(gemm.run(plan, {{4, &most}, {5, aux.data()}, {6, amax.data()}}),
              gemm.mapped([&](float sum, auto, auto) { return 2 * std::clamp<float>(sum, -6, most); }));
    EXPECT_EQ(aux.download<float>(), gemm.product);
    EXPECT_EQ(amax.download<float>(), Floats{std::max<float>(6, most)});
  }
}

TEST(Gemms, TakeACOfAnotherType) {
  const Gemm gemm(9, 7, 5);
  const Buffer c = uploaded(std::vector<std::uint16_t>(63, 0x4040));  // 3
  const Plan plan =
      plan_of(gemm.operation().tensor(GEMMSMITH_C, 4, Tensor(GEMMSMITH_BF16, {9, 7})).scalar(GEMMSMITH_BETA, 2));
  EXPECT_EQ(gemm.run(plan, {{4, c.data()}}), gemm.mapped([](float sum, auto, auto) { return sum + 6; }));
  EXPECT_ERROR(plan_of(gemm.operation().tensor(GEMMSMITH_C, 4, Tensor(GEMMSMITH_F64, {9, 7}))),
               "C must be f32, f16, bf16 or of D's type, not f64");
}

TEST(Gemms, GateAlternateRows) {
  const Gemm gemm(10, 7, 5);
  api::Operation operation = gemm.operation();
  operation.option(GEMMSMITH_ACTIVATION, GEMMSMITH_SWIGLU);
  EXPECT_ERROR(plan_of(operation), "D is f32[10, 7] strides [1, 10], but must be [5, 7]");
  Floats expected(70, 1);
  for (int index = 0; index < 35; ++index) {
    const float gate = gemm.product[2 * index];
    expected[index] = gate / (1 + std::exp(-gate)) * gemm.product[2 * index + 1];
  }
  EXPECT_THAT(gemm.run(plan_of(operation.tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {5, 7})))),
              testing::Pointwise(testing::FloatNear(1e-4F), expected));
  EXPECT_ERROR(plan_of(operation.tensor(GEMMSMITH_D, 3, Tensor::row_major(GEMMSMITH_F32, {5, 7}))),
               "describe the transposed product");
  EXPECT_ERROR(plan_of(operation.tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {9, 5}))), "needs pairs of them");
}

TEST(Gemms, AddUpDOrAFactorForABiasGradient) {
  const Gemm gemm(9, 7, 5);
  Floats rows_of_d(9), rows_of_a(9), columns_of_b(7);
  for (int index = 0; index < 63; ++index) rows_of_d[index % 9] += gemm.product[index];
  for (int index = 0; index < 45; ++index) rows_of_a[index % 9] += gemm.a[index];
  for (int index = 0; index < 35; ++index) columns_of_b[index / 5] += gemm.b[index];
  for (const auto& [role, sums] :
       {std::pair{GEMMSMITH_D, rows_of_d}, {GEMMSMITH_A, rows_of_a}, {GEMMSMITH_B, columns_of_b}}) {
    const Plan plan = plan_of(gemm.operation()
                                  .tensor(GEMMSMITH_BIAS_GRADIENT, 4, Tensor(GEMMSMITH_F32, {std::ssize(sums)}))
                                  .option(GEMMSMITH_BIAS_GRADIENT_OF, role));
    for (const bool with_workspace : {true, false}) {
      const Buffer gradient = uploaded(Floats(sums.size(), NAN));
      EXPECT_EQ(gemm.run(plan, {{4, gradient.data()}}, with_workspace), gemm.product);
      EXPECT_EQ(gradient.download<float>(), sums) << role;
    }
  }
}

TEST(Gemms, RefuseATermThatWouldBeDroppedOrWouldOverwriteAnother) {
  const Gemm gemm(4, 4, 4);
  EXPECT_ERROR(plan_of(gemm.operation().option(GEMMSMITH_ACTIVATION, GEMMSMITH_DGELU)), "dgelu needs a tensor aux");
  EXPECT_ERROR(plan_of(gemm.operation().scalar(GEMMSMITH_CLAMP_MAX, 6)), "the activation is not the clamp");
  EXPECT_ERROR(plan_of(gemm.operation().option(GEMMSMITH_BIAS_GRADIENT_OF, GEMMSMITH_A)), "needs a tensor");
  const Plan plan = plan_of(gemm.operation().tensor(GEMMSMITH_AUX, 4, Tensor(GEMMSMITH_F32, {4, 4})));
  const Buffer input = uploaded(gemm.a), output = uploaded(gemm.a);
  for (const Buffer* aux : {&input, &output}) {
    EXPECT_ERROR(plan.execute({{1, input.data()}, {2, input.data()}, {3, output.data()}, {4, aux->data()}}),
                 "shares memory with");
  }
}

/// The terms must follow the product through swapped operands, copies and parts.
TEST(Products, GiveAuxAndAmaxInAnyLayoutAndWorkspace) {
  const Gemm gemm(12, 10, 6);
  const float largest = std::abs(*std::ranges::max_element(gemm.product, {}, [](float sum) { return std::abs(sum); }));
  const Shape layouts[] = {{1, 12}, {10, 1}, {2, 24}};
  for (const Shape& of_d : layouts) {
    for (const Shape& of_aux : layouts) {
      for (const std::int64_t limit : {INT64_MAX, std::int64_t{1024}}) {
        const Plan plan = plan_of(gemm.operation()
                                      .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {12, 10}, of_d))
                                      .tensor(GEMMSMITH_AUX, 4, Tensor(GEMMSMITH_F32, {12, 10}, of_aux))
                                      .tensor(GEMMSMITH_AMAX, 5, Tensor(GEMMSMITH_F32))
                                      .option(GEMMSMITH_WORKSPACE_LIMIT, limit));
        const std::array buffers{uploaded(gemm.a), uploaded(gemm.b), uploaded(Floats(240)), uploaded(Floats(240)),
                                 uploaded({99.0F})};
        std::vector<gemmsmith_binding> bindings;
        for (int uid = 1; uid <= 5; ++uid) bindings.push_back({uid, buffers[uid - 1].data()});
        const Buffer workspace = workspace_for(plan);
        plan.execute(bindings, workspace.data(), workspace.bytes());
        for (const auto& [strides, output] : {std::pair{of_d, &buffers[2]}, {of_aux, &buffers[3]}}) {
          Floats expected(240);
          for (int at = 0; at < 120; ++at) expected[at % 12 * strides[0] + at / 12 * strides[1]] = gemm.product[at];
          EXPECT_EQ(output->download<float>(), expected) << plan.explain();
        }
        EXPECT_EQ(buffers[4].download<float>(), Floats{largest}) << plan.explain();
      }
    }
  }
}

}  // namespace
}  // namespace gemmsmith::test
