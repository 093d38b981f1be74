// What each kind of operation computes.

#include <complex>
#include <numeric>

#include "tests/runtime/small_gemm.hpp"

namespace gemmsmith::test {
namespace {

/// `limit` binds the plan, and `given_bytes` only its execution.
void expect_right_product(const Product& product, std::int64_t limit = INT64_MAX, std::size_t given_bytes = SIZE_MAX) {
  SCOPED_TRACE(product.describe());
  const Operation& given = product.operation;
  api::Operation operation = given.kind == OperationKind::convolution
                                 ? api::Operation::convolution(given.strides, given.dilations)
                                 : api::Operation::contraction(given.notation);
  operation.scalar(GEMMSMITH_ALPHA, Product::kAlpha).scalar(GEMMSMITH_BETA, Product::kBeta);
  operation.option(GEMMSMITH_WORKSPACE_LIMIT, limit);
  ByRole<std::optional<Buffer>> memory;
  std::vector<gemmsmith_binding> bindings;
  for (const Role role : kRoles) {
    if (!given.has(role)) continue;
    const std::int64_t uid = given.arguments[role]->uid;
    operation.tensor(static_cast<gemmsmith_role>(role), uid, public_tensor(given.tensor(role)));
    bindings.push_back({uid, memory[role].emplace(uploaded(product.memory[role])).data()});
  }
  const Plan plan(shared_context(), operation);
  EXPECT_LE(plan.workspace_bytes(), static_cast<std::size_t>(limit));
  const Buffer workspace(shared_context(), std::min(plan.workspace_bytes(), given_bytes));
  plan.execute(bindings, workspace.data(), workspace.bytes());
  EXPECT_EQ(memory[Role::d]->download<float>(), product.expected) << plan.explain();
}

TEST(Products, RandomContractionsMatchPlainLoops) {
  Random random(11);
  for (int round = 0; round < 200 && !HasFailure(); ++round) expect_right_product(random_contraction(random));
}

TEST(Products, RandomConvolutionsMatchPlainLoops) {
  Random random(12);
  for (int round = 0; round < 50 && !HasFailure(); ++round) expect_right_product(random_convolution(random));
}

TEST(Products, WorkInPartsThatFitAnyWorkspace) {
  Random random(13);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const Product product = round % 3 == 0 ? random_convolution(random) : random_contraction(random);
    const std::int64_t bytes = std::array{0, 300, 800, 1100}[round % 4];
    one_in(random, 2) ? expect_right_product(product, bytes) : expect_right_product(product, INT64_MAX, bytes);
  }
}

TEST(Products, ALargeConvolutionTakesFewPartsInAMebibyteAndNamesTheLeastThatItNeeds) {
  const auto convolution = [](std::int64_t limit) {
    return Plan(shared_context(), api::Operation::convolution({1, 1}, {1, 1})
                                      .tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_F16, {8, 64, 58, 58}))
                                      .tensor(GEMMSMITH_B, 2, Tensor::row_major(GEMMSMITH_F16, {128, 64, 3, 3}))
                                      .tensor(GEMMSMITH_D, 3, Tensor::row_major(GEMMSMITH_F16, {8, 128, 56, 56}))
                                      .option(GEMMSMITH_WORKSPACE_LIMIT, limit));
  };
  // The windows of 16 rows of one image take 16 * 56 * 576 * 2 bytes.
  EXPECT_THAT(convolution(1 << 20).explain(), testing::StartsWith("f16 TN 896x128x576, 24 times\n"));
  // Adding up parts of the sum in f16 would lose accuracy.
  EXPECT_ERROR(convolution(0), "needs at least 1280 bytes of workspace");
}

TEST(Gemms, TakePointerArrays) {
  const std::array gemms{Gemm(10, 6, 7, 1), Gemm(10, 6, 7, 2)};
  std::vector<Buffer> matrices;
  for (const Gemm& gemm : gemms) {
    for (const Floats& values : {gemm.a, gemm.b, Floats(60)}) matrices.push_back(uploaded(values));
  }
  const auto pointers = [&](int which) {
    return uploaded<void*>({matrices[which].data(), matrices[which + 3].data()});
  };
  const std::array arrays{pointers(0), pointers(1), pointers(2)};
  api::Operation operation = api::Operation::gemm();
  operation.tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {10, 7, 2}), GEMMSMITH_POINTER_ARRAY)
      .tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_F32, {7, 6, 2}), GEMMSMITH_POINTER_ARRAY)
      .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {10, 6, 2}), GEMMSMITH_POINTER_ARRAY);
  plan_of(operation).execute({{1, arrays[0].data()}, {2, arrays[1].data()}, {3, arrays[2].data()}});
  EXPECT_EQ(matrices[2].download<float>(), gemms[0].product);
  EXPECT_EQ(matrices[5].download<float>(), gemms[1].product);
  EXPECT_ERROR(plan_of(operation.tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_F32, {7, 6}))), "must all be pointer arrays");
}

TEST(Gemms, ConjugateTheRightOperandOfARowMajorProduct) {
  using Complex = std::complex<float>;
  const std::vector<Complex> a{{1, 2}, {3, -1}};
  const std::vector<Complex> b{{0, 1}, {2, 2}};
  const Complex alpha(0, 1);
  const std::array buffers{uploaded(a), uploaded(b), uploaded(std::vector<Complex>(4))};
  plan_of(api::Operation::gemm()
              .tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_C32, {2, 1}))
              .tensor(GEMMSMITH_B, 2, Tensor::row_major(GEMMSMITH_C32, {1, 2}))
              .tensor(GEMMSMITH_D, 3, Tensor::row_major(GEMMSMITH_C32, {2, 2}))
              .scalar(GEMMSMITH_ALPHA, GEMMSMITH_C32, &alpha)
              .option(GEMMSMITH_CONJUGATE_A, 1))
      .execute({{1, buffers[0].data()}, {2, buffers[1].data()}, {3, buffers[2].data()}});
  const std::vector<Complex> d = buffers[2].download<Complex>();
  for (int index = 0; index < 4; ++index) EXPECT_EQ(d[index], alpha * std::conj(a[index / 2]) * b[index % 2]);
}

/// Reorders f32 to i32 between any two memories, the destination perhaps flattened, and compares with a plain loop.
void expect_right_reorder(Random& random) {
  Shape sizes(uniform(random, 0, 4));
  for (std::int64_t& size : sizes) size = uniform(random, 1, 5);
  const TensorDescriptor from = random_layout(random, DataType::f32, sizes, true);
  const TensorDescriptor to = random_layout(random, DataType::i32, sizes, false);
  const bool row_major = one_in(random, 2);
  const TensorDescriptor regrouped = row_major ? to.reversed().simplified().reversed() : to.simplified();
  const int beta = one_in(random, 2) ? 0 : 3;
  Floats source(from.allocated_elements());
  std::iota(source.begin(), source.end(), -20.0F);
  std::vector<int> destination(to.allocated_elements(), 7);
  std::vector<int> expected = destination;
  for_each_index(sizes, [&](const Shape& index) {
    expected[place_of(to, index)] = std::nearbyint(source[place_of(from, index)] / 2 + beta * 7);
  });

  const bool from_host = one_in(random, 2);
  const bool to_host = one_in(random, 2);
  const Plan plan = plan_of(
      api::Operation::reorder()
          .tensor(GEMMSMITH_A, 1, public_tensor(from), from_host ? GEMMSMITH_HOST_MEMORY : GEMMSMITH_DEVICE_MEMORY)
          .tensor(GEMMSMITH_D, 2, public_tensor(regrouped), to_host ? GEMMSMITH_HOST_MEMORY : GEMMSMITH_DEVICE_MEMORY)
          .option(GEMMSMITH_ROW_MAJOR_RESHAPE, row_major)
          .scalar(GEMMSMITH_ALPHA, 0.5)
          .scalar(GEMMSMITH_BETA, beta));
  const std::array buffers{uploaded(source), uploaded(destination)};
  const Buffer workspace(shared_context(), one_in(random, 2) ? plan.workspace_bytes() : 0);
  plan.execute(
      {{1, from_host ? source.data() : buffers[0].data()}, {2, to_host ? destination.data() : buffers[1].data()}},
      workspace.data(), workspace.bytes());
  EXPECT_EQ(to_host ? destination : buffers[1].download<int>(), expected) << plan.explain();
}

TEST(Reorders, MatchPlainLoopsBetweenAnyMemories) {
  Random random(13);
  for (int round = 0; round < 200 && !HasFailure(); ++round) expect_right_reorder(random);
}

TEST(Reorders, RefuseShapesThatCannotBeLinedUp) {
  const auto reorder = [](const Tensor& from, const Tensor& to) {
    return plan_of(api::Operation::reorder().tensor(GEMMSMITH_A, 1, from).tensor(GEMMSMITH_D, 2, to));
  };
  EXPECT_ERROR(reorder(Tensor(GEMMSMITH_F32, {6, 4}, {1, 7}), Tensor(GEMMSMITH_F32, {4, 6}, {1, 5})), "no common dim");
  EXPECT_ERROR(reorder(Tensor(GEMMSMITH_F32, {6}), Tensor(GEMMSMITH_F32, {5})), "as many elements");
  EXPECT_NO_THROW(reorder(Tensor(GEMMSMITH_F32, {6, 4}), Tensor(GEMMSMITH_F32, {4, 6}, {1, 5})));
}

}  // namespace
}  // namespace gemmsmith::test
