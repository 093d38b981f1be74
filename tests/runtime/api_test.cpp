// The public API, through its C++ layer.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numeric>
#include <set>

#include "logic/library/table.hpp"
#include "tests/logic/einsum.hpp"
#include "tests/logic/expect_error.hpp"
#include "tests/runtime/gpu.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using api::Buffer;
using api::Plan;
using api::Tensor;
using Floats = std::vector<float>;

Tensor public_tensor(const TensorDescriptor& tensor) {
  return Tensor(static_cast<gemmsmith_type>(tensor.type()), tensor.sizes(), tensor.strides(), tensor.offset());
}

template <class T = float>
Buffer uploaded(const std::vector<T>& values) {
  return {shared_context(), values};
}

Buffer workspace_for(const Plan& plan) { return {shared_context(), plan.workspace_bytes()}; }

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

/// A packed f32 GEMM of small whole numbers, whose A, B and D have the uids 1, 2 and 3.
struct Gemm {
  Gemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, int seed = 1)
      : m(rows), n(columns), k(depth), a(m * k), b(k * n), product(m * n) {
    Random random(seed);
    for (float& value : a) value = uniform(random, -3, 3);
    for (float& value : b) value = uniform(random, -3, 3);
    for (std::int64_t index = 0; index < m * n; ++index) {
      for (std::int64_t step = 0; step < k; ++step) product[index] += a[index % m + step * m] * b[step + index / m * k];
    }
  }

  api::Operation operation() const {
    api::Operation gemm = api::Operation::gemm();
    gemm.tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {m, k}))
        .tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_F32, {k, n}))
        .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {m, n}));
    return gemm;
  }

  /// D starts as ones.
  Floats run(const Plan& plan, std::vector<gemmsmith_binding> bindings = {}, bool with_workspace = true) const {
    const std::array buffers{uploaded(a), uploaded(b), uploaded(Floats(m * n, 1))};
    for (int uid = 1; uid <= 3; ++uid) bindings.push_back({uid, buffers[uid - 1].data()});
    const Buffer workspace(shared_context(), with_workspace ? plan.workspace_bytes() : 0);
    plan.execute(bindings, workspace.data(), workspace.bytes());
    return buffers[2].download<float>();
  }

  Floats mapped(const std::function<float(float, std::int64_t, std::int64_t)>& of_product_row_column) const {
    Floats values(product.size());
    for (std::int64_t index = 0; index < m * n; ++index) {
      values[index] = of_product_row_column(product[index], index % m, index / m);
    }
    return values;
  }

  std::int64_t m, n, k;
  Floats a, b, product;
};

Plan plan_of(const api::Operation& operation) { return {shared_context(), operation}; }

/// Long enough a sum for the best solution to split it.
const Gemm& deep_gemm() {
  static const Gemm gemm(16, 8, 8192);
  return gemm;
}

TEST(Plans, NameAMissingRepeatedOrNullUid) {
  const Gemm gemm(4, 4, 4);
  const Plan plan = plan_of(gemm.operation());
  const Buffer memory = uploaded(gemm.a);
  void* some = memory.data();
  EXPECT_ERROR(plan.execute({{1, some}, {3, some}}), "uid 2 (B) is not bound");
  EXPECT_ERROR(plan.execute({{1, some}, {2, some}, {3, some}, {1, some}}), "uid 1 (A) is bound more than once");
  EXPECT_ERROR(plan.execute({{1, some}, {2, some}, {3, nullptr}}), "uid 3 (D) is bound to null");
  EXPECT_ERROR(plan.execute({{1, static_cast<char*>(some) + 2}, {2, some}, {3, some}}), "not a multiple of 4 bytes");
  EXPECT_ERROR(plan_of(gemm.operation().tensor(GEMMSMITH_C, 2, Tensor(GEMMSMITH_F32, {4, 4}))), "uid 2 is repeated");
  EXPECT_EQ(gemm.run(plan, {{99, nullptr}}), gemm.product);
}

TEST(Plans, NeedNoInputsThatTheyDoNotRead) {
  const Gemm gemm(5, 3, 4);
  const Buffer d = uploaded(Floats(15, 4));
  plan_of(gemm.operation().scalar(GEMMSMITH_ALPHA, 0).scalar(GEMMSMITH_BETA, 0.5))
      .execute({{1, nullptr}, {2, nullptr}, {3, d.data()}});
  EXPECT_EQ(d.download<float>(), Floats(15, 2));
  EXPECT_EQ(gemm.run(plan_of(gemm.operation().tensor(GEMMSMITH_C, 4, Tensor(GEMMSMITH_F32, {5, 3}))), {{4, nullptr}}),
            gemm.product);
}

TEST(Plans, DoWithoutAWorkspace) {
  const Gemm& gemm = deep_gemm();
  const Plan plan = plan_of(gemm.operation());
  ASSERT_GT(plan.workspace_bytes(), 0U) << plan.explain();
  const std::string planned = plan.solution();
  EXPECT_EQ(gemm.run(plan), gemm.product);
  EXPECT_EQ(gemm.run(plan, {}, false), gemm.product);
  EXPECT_EQ(plan_of(gemm.operation().option(GEMMSMITH_WORKSPACE_LIMIT, 0)).workspace_bytes(), 0U);
  EXPECT_ERROR(gemm.run(plan_of(gemm.operation().force_solution(planned)), {}, false), "workspace: it needs");
}

TEST(Plans, DoWithoutCopiesWhenTheyMustAndCan) {
  Gemm gemm(20, 6, 5);
  const Plan plan = plan_of(gemm.operation().tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {20, 5}, {2, 40})));
  for (std::size_t index = 1; index < gemm.a.size(); index += 2) gemm.a.insert(gemm.a.begin() + index, NAN);
  EXPECT_GT(plan.workspace_bytes(), 0U);
  EXPECT_EQ(gemm.run(plan), gemm.product);
  EXPECT_EQ(gemm.run(plan, {}, false), gemm.product);

  gemm = Gemm(20, 6, 5);
  const Plan backwards = plan_of(gemm.operation().tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_F32, {5, 6}, {-1, 5}, 4)));
  for (auto column = gemm.b.begin(); column != gemm.b.end(); column += 5) std::reverse(column, column + 5);
  EXPECT_EQ(gemm.run(backwards, {}, false), gemm.product);
}

TEST(Plans, ReportWhatRanAndTakeTheirWorkspaceAtAnyAlignment) {
  const Gemm& gemm = deep_gemm();
  const Plan plan = plan_of(gemm.operation());
  const std::string planned = plan.solution();
  const std::array buffers{uploaded(gemm.a), uploaded(gemm.b), uploaded(gemm.product)};
  const std::vector<gemmsmith_binding> bindings{{1, buffers[0].data()}, {2, buffers[1].data()}, {3, buffers[2].data()}};
  for (const std::size_t shift : {1, 4, 128}) {
    plan.execute(bindings);
    EXPECT_NE(plan.solution(), planned);
    EXPECT_EQ(plan_of(gemm.operation()).solution(), planned);
    const Buffer memory(shared_context(), shift + plan.workspace_bytes());
    plan.execute(bindings, static_cast<char*>(memory.data()) + shift, plan.workspace_bytes());
    EXPECT_EQ(plan.solution(), planned);
    EXPECT_EQ(buffers[2].download<float>(), gemm.product);
  }
}

TEST(Plans, RefuseAnOutputOverAnInputButTakeBlocksOfOneMatrix) {
  const Buffer memory = uploaded(Floats(64, 1));
  float* const matrix = static_cast<float*>(memory.data());
  const Tensor block(GEMMSMITH_F32, {4, 4}, {1, 8});
  api::Operation gemm = api::Operation::gemm();
  gemm.tensor(GEMMSMITH_A, 1, block).tensor(GEMMSMITH_B, 2, block).tensor(GEMMSMITH_D, 3, block);
  const Plan plan = plan_of(gemm.tensor(GEMMSMITH_C, 4, block).scalar(GEMMSMITH_BETA, 1));
  const auto execute = [&](int a, int b, int c, int d) {
    plan.execute({{1, matrix + a}, {2, matrix + b}, {3, matrix + d}, {4, matrix + c}});
  };
  EXPECT_ERROR(execute(0, 32, 0, 0), "uid 1 (A) shares memory with uid 3 (D)");
  EXPECT_ERROR(execute(36, 9, 0, 0), "uid 2 (B) shares memory with uid 3 (D)");
  EXPECT_ERROR(execute(36, 36, 1, 0), "uid 4 (C) shares memory with uid 3 (D)");
  EXPECT_EQ(memory.download<float>(), Floats(64, 1));
  execute(4, 32, 0, 0);
  EXPECT_EQ(memory.download<float>()[27], 5);

  const auto in_place = [&](const Tensor& to) {
    plan_of(
        api::Operation::reorder().tensor(GEMMSMITH_A, 1, block).tensor(GEMMSMITH_D, 2, to).scalar(GEMMSMITH_ALPHA, 2))
        .execute({{1, matrix}, {2, matrix}});
  };
  EXPECT_ERROR(in_place(Tensor(GEMMSMITH_F32, {4, 4}, {8, 1})), "uid 1 (A) shares memory with uid 2 (D)");
  in_place(block);
  EXPECT_EQ(memory.download<float>()[27], 10);
}

TEST(Plans, StayRightWithPointersLessAlignedThanPlanned) {
  constexpr std::int64_t kSide = 128;
  constexpr std::uint16_t kOne = 0x3c00;
  constexpr std::uint16_t kSum = 0x5800;  // 128
  const Tensor matrix(GEMMSMITH_F16, {kSide, kSide});
  const Plan plan = plan_of(api::Operation::gemm()
                                .tensor(GEMMSMITH_A, 1, matrix)
                                .tensor(GEMMSMITH_B, 2, matrix)
                                .tensor(GEMMSMITH_D, 3, matrix));
  for (const int shift : {1, 4, 8}) {
    std::vector<std::uint16_t> values(kSide * kSide + shift, kOne);
    const Buffer input = uploaded(values);
    const Buffer output = uploaded(values);
    const auto shifted = [&](const Buffer& buffer) { return static_cast<std::uint16_t*>(buffer.data()) + shift; };
    plan.execute({{1, shifted(input)}, {2, shifted(input)}, {3, shifted(output)}});
    std::fill(values.begin() + shift, values.end(), kSum);
    EXPECT_EQ(output.download<std::uint16_t>(), values) << shift;
  }
}

TEST(Plans, ComeFromABoundedCache) {
  const api::Context context(device_under_test().c_str());
  const Gemm gemm(4, 4, 4);
  for (int repeat = 0; repeat < 3; ++repeat) const Plan same(context, gemm.operation());
  EXPECT_EQ(context.counter(GEMMSMITH_PLAN_CACHE_HITS), 2U);
  const std::uint64_t capacity = context.counter(GEMMSMITH_PLAN_CACHE_CAPACITY);
  for (std::uint64_t alpha = 0; alpha < 2 * capacity; ++alpha) {
    const Plan other(context, gemm.operation().scalar(GEMMSMITH_ALPHA, alpha));
  }
  EXPECT_EQ(context.counter(GEMMSMITH_PLAN_CACHE_MISSES), 2 * capacity + 1);
  EXPECT_LE(context.counter(GEMMSMITH_PLAN_CACHE_ENTRIES), capacity);
  EXPECT_GT(context.counter(GEMMSMITH_PLAN_CACHE_ENTRIES), capacity / 2);
}

TEST(Plans, RunEveryCandidateAndRefuseOthers) {
  const Gemm gemm(40, 24, 36);
  const Plan selected = plan_of(gemm.operation());
  const std::vector<api::Candidate> candidates = selected.candidates();
  ASSERT_GT(candidates.size(), 2U);
  EXPECT_EQ(candidates.front().name, selected.solution());
  for (const api::Candidate& candidate : candidates) {
    const Plan forced = plan_of(gemm.operation().force_solution(candidate.name));
    EXPECT_EQ(forced.solution(), candidate.name);
    EXPECT_EQ(forced.workspace_bytes(), candidate.workspace_bytes);
    EXPECT_EQ(gemm.run(forced), gemm.product) << candidate.name;
  }
  api::Operation transposed = gemm.operation();
  transposed.tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_F32, {40, 36})).force_solution(selected.solution());
  EXPECT_ERROR(plan_of(transposed), "it computes f32 NN, not f32 TN");
  EXPECT_ERROR(plan_of(gemm.operation().force_solution("fastest")), "no solution 'fastest'");
}

TEST(Plans, SurviveABlobAndTheirContext) {
  const Gemm& gemm = deep_gemm();
  const Plan original(api::Context(device_under_test().c_str()), gemm.operation().scalar(GEMMSMITH_ALPHA, 2));
  std::string blob = original.save();
  const Plan restored(shared_context(), blob);
  EXPECT_EQ(restored.solution(), original.solution());
  const Floats doubled = gemm.mapped([](float sum, auto, auto) { return 2 * sum; });
  EXPECT_EQ(gemm.run(restored), doubled);
  EXPECT_EQ(gemm.run(original), doubled);
  blob[blob.size() / 2] ^= 1;
  EXPECT_ERROR(Plan(shared_context(), blob), "cannot restore the plan: it is damaged");
}

TEST(Plans, ThatAnEarlierReleaseSavedRunOnTodaysKernels) {
  if (device_under_test() != "emu:gfx942") GTEST_SKIP() << "the blobs are for gfx942";
  const Gemm gemm(40, 24, 36);
  for (const std::string file : {"gfx942-selected.plan", "gfx942-forced.plan"}) {
    const Plan restored(shared_context(), read_text(source_dir() / "tests/releases/0.1.0" / file));
    EXPECT_EQ(restored.solution(), plan_of(gemm.operation()).solution());
    EXPECT_EQ(gemm.run(restored), gemm.product);
  }
}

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

/// A plan that copies A, splits K and writes a host scale, with its device memory.
struct BusyPlan {
  explicit BusyPlan(const Floats& a_values, const Floats& b_values)
      : a(uploaded(a_values)), b(uploaded(b_values)), d(uploaded(Floats(deep_gemm().product.size()))) {}

  void execute(void* stream, float scale = 1) const {
    plan.execute({{1, a.data()}, {2, b.data()}, {3, d.data()}, {4, &scale}}, workspace.data(), workspace.bytes(),
                 stream);
  }

  // A's rows run backwards.
  Plan plan = plan_of(deep_gemm()
                          .operation()
                          .tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {16, 8192}, {-1, 16}, 15))
                          .tensor(GEMMSMITH_SCALE_D, 4, Tensor(GEMMSMITH_F32), GEMMSMITH_HOST_MEMORY)
                          .option(GEMMSMITH_ACTIVATION, GEMMSMITH_RELU));
  Buffer a, b, d, workspace = workspace_for(plan);
};

TEST(Executions, AllocateNothing) {
  const BusyPlan busy(deep_gemm().a, deep_gemm().b);
  busy.execute(nullptr);  // a driver may set itself up
  EXPECT_EQ(count_allocations([&] { busy.execute(nullptr, 2); }), 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  EXPECT_GT(count_allocations([] { plan_of(deep_gemm().operation()); }), 0);
#endif
}

TEST(Executions, ReplayFromAGraphWithNewData) {
  const Gemm& first = deep_gemm();
  const Gemm second(first.m, first.n, first.k, 2);
  const BusyPlan busy(first.a, first.b);
  const DriverStream stream;
  const std::function<void()> replay = stream.capture([&] { busy.execute(stream.get(), 2); });
  EXPECT_EQ(busy.d.download<float>(stream.get()), Floats(first.product.size()));
  for (const Gemm* gemm : {&second, &first}) {
    gemmsmith_upload(shared_context().get(), busy.a.data(), gemm->a.data(), busy.a.bytes(), stream.get());
    gemmsmith_upload(shared_context().get(), busy.b.data(), gemm->b.data(), busy.b.bytes(), stream.get());
    replay();
    const auto expected = [&](float, auto row, auto column) {
      return 2 * std::max(gemm->product[15 - row + 16 * column], 0.0F);
    };
    EXPECT_EQ(busy.d.download<float>(stream.get()), gemm->mapped(expected));
  }
}

TEST(Concurrency, EightThreadsOnEightStreamsGetTheSameBits) {
  const bool emulated = device_under_test().starts_with("emu:");
  const std::int64_t side = emulated ? 16 : 256;
  const std::int64_t depth = emulated ? 2048 : 16384;
  const int repeats = emulated ? 3 : 200;
  Random random(14);
  // bf16 values of many magnitudes, so that any other order of summing would show.
  std::vector<std::uint16_t> values(side * depth);
  for (std::uint16_t& value : values) value = uniform(random, 0x3c00, 0x4100) | (one_in(random, 2) ? 0x8000 : 0);
  const Buffer input = uploaded(values);
  // A new context, so that the threads race to load kernels and to fill the caches.
  const api::Context context(device_under_test().c_str());
  api::Operation operation = api::Operation::gemm();
  operation.tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_BF16, {side, depth}))
      .tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_BF16, {depth, side}))
      .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {side, side}));

  std::array<std::vector<std::vector<std::uint32_t>>, 8> results;
  in_eight_threads([&](int thread) {
    const DriverStream stream;
    const Buffer output(context, side * side * sizeof(float));
    const Buffer workspace = workspace_for(Plan(context, operation));
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const Plan plan(context, operation);
      plan.execute({{1, input.data()}, {2, input.data()}, {3, output.data()}}, workspace.data(), workspace.bytes(),
                   stream.get());
      EXPECT_ERROR(plan.execute({}), "uid 1 (A) is not bound");
      if (emulated || repeat % 20 == 19) results[thread].push_back(output.download<std::uint32_t>(stream.get()));
    }
  });
  EXPECT_NE(results[0][0][0], 0U);
  for (const auto& of_thread : results) EXPECT_EQ(std::ranges::count(of_thread, results[0][0]), results[0].size());
}

TEST(CInterface, ReportsFailuresByStatusAndText) {
  gemmsmith_context* context = shared_context().get();
  EXPECT_EQ(gemmsmith_context_create(&context, "gpu", nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_EQ(context, nullptr);
  EXPECT_STREQ(gemmsmith_last_error(), "'gpu' is not a device: use a name like hip:0, cuda:0 or emu:gfx942");
  EXPECT_EQ(gemmsmith_context_create(&context, "hip:99", nullptr), GEMMSMITH_ERROR_ENVIRONMENT);
  EXPECT_EQ(gemmsmith_context_create(&context, device_under_test().c_str(), "/no/such"), GEMMSMITH_ERROR_LIBRARY);
  EXPECT_EQ(gemmsmith_context_create(nullptr, nullptr, nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_EQ(gemmsmith_plan_execute(nullptr, nullptr, 0, nullptr, 0, nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_ERROR(Tensor(static_cast<gemmsmith_type>(200)), "200 is not a gemmsmith_type");
  EXPECT_ERROR(api::Operation::gemm().option(GEMMSMITH_CONJUGATE_A, 2), "2 is not 0 or 1");
  EXPECT_ERROR(plan_of(api::Operation::gemm()), "has no tensor A");
  EXPECT_ERROR(api::Operation::convolution({}), "1 to 3 spatial dimensions");
}

TEST(CInterface, OffersDescriptorsAndCommonDimensions) {
  const Tensor tensor = Tensor(GEMMSMITH_F16, {4}, {}, 2).appended(3, 8).appended(2);
  EXPECT_EQ(tensor.text(), "f16[4, 3, 2] strides [1, 8, 24] offset 2");
  EXPECT_EQ(std::tuple(tensor.padding(1), tensor.logical_elements(), tensor.allocated_elements()),
            std::tuple(4, 24, 46));
  EXPECT_TRUE(tensor.collapsed(1, 2) == Tensor(GEMMSMITH_F16, {4, 6}, {1, 8}, 2));
  EXPECT_EQ(Tensor::row_major(GEMMSMITH_F32, {2, 3, 4}).strides(), (Shape{12, 4, 1}));
  EXPECT_EQ(api::common_dimensions({2, 32, 2560}, {64, 1280, 2}).value().sizes, (Shape{2, 32, 1280, 2}));
  EXPECT_FALSE(api::common_dimensions({6, 4}, {4, 6}));
}

TEST(CInterface, ExplainsSelectionsOnlyWhenAsked) {
  const auto printed_by_a_plan = [] {
    const Tensor odd(GEMMSMITH_F16, {8, 8}, {1, 1 << 30});
    const api::Context context(device_under_test().c_str());
    testing::internal::CaptureStderr();
    const Plan plan(context, api::Operation::gemm()
                                 .tensor(GEMMSMITH_A, 1, odd)
                                 .tensor(GEMMSMITH_B, 2, odd)
                                 .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F16, {8, 8})));
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(printed_by_a_plan(), "");
  setenv("GEMMSMITH_VERBOSE", "1", 1);
  const std::string explanation = printed_by_a_plan();
  unsetenv("GEMMSMITH_VERBOSE");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "best    gemm_f16_NN_", explanation);
  if (device_under_test().starts_with("cuda:")) return;  // whose kernels all take this leading dimension
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ": leading dimension: it takes", explanation);
}

/// A library of the shipped f32 NN kernels, with the last candidate recorded as the winner of one size.
class TunedLibrary : public testing::Test {
 protected:
  TunedLibrary() {
    const std::filesystem::path shipped = lib_dir() / "gemmsmith";
    table = read_table(shipped, shared_context().architecture());
    std::erase_if(table.kernels, [](const Kernel& kernel) { return kernel.type != ProblemType{}; });
    std::set<std::string> needed;
    for (const Kernel& kernel : table.kernels) {
      needed.insert(kernel.entry_point());
      needed.insert(kernel.helpers.begin(), kernel.helpers.end());
    }
    std::erase_if(table.code_objects, [&](const CodeObject& object) {
      return std::ranges::none_of(object.entry_points, [&](const std::string& name) { return needed.contains(name); });
    });
    for (CodeObject& object : table.code_objects) object.bytes = read_code_object(shipped, object);
    table.tuned = {{packed_problem({}, gemm.m, gemm.n, gemm.k), winner}};
    write_library(folder.path(), table);
  }
  api::Context open() const { return api::Context(device_under_test().c_str(), folder.path().c_str()); }

  Gemm gemm{12, 10, 8};
  std::string winner = plan_of(gemm.operation().option(GEMMSMITH_WORKSPACE_LIMIT, 0)).candidates().back().name;
  ScratchDir folder;
  Table table;
};

TEST_F(TunedLibrary, IsPreferredAndBackedByTheShippedOne) {
  const api::Context context = open();
  EXPECT_EQ(Plan(context, gemm.operation()).solution(), winner);
  const Plan transposed(context, gemm.operation().tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_F32, {12, 8})));
  EXPECT_TRUE(transposed.solution().starts_with("gemm_f32_TN"));
}

TEST_F(TunedLibrary, NeverLaunchesADamagedCodeObject) {
  for (CodeObject& object : table.code_objects) {
    object.bytes.back() ^= 1;
    folder.write(object.file, object.bytes);
  }
  EXPECT_ERROR(Plan(open(), gemm.operation()), "its checksum is not the one in its table");
}

TEST_F(TunedLibrary, LogsEachCall) {
  setenv("GEMMSMITH_LOG", (folder / "calls.log").c_str(), 1);
  const api::Context context = open();
  unsetenv("GEMMSMITH_LOG");
  gemm.run(Plan(context, gemm.operation().scalar(GEMMSMITH_BETA, 0.5).option(GEMMSMITH_ACTIVATION, GEMMSMITH_GELU)));
  EXPECT_EQ(read_text(folder / "calls.log"),
            "gemmsmith-gemm types=f32 trans=NN m=12 n=10 k=8 batch=1 lda=12 ldb=8 ldc=12 ldd=12 stride_a=0 stride_b=0 "
            "stride_c=0 stride_d=0 alignment_a=256 alignment_b=256 alignment_c=256 alignment_d=256 activation=gelu "
            "alpha=1 beta=0.5 arch=" +
                table.arch + " solution=" + winner + "\n");
}

}  // namespace
}  // namespace gemmsmith::test
