// Making, saving and executing plans.

#include "tests/runtime/small_gemm.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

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

}  // namespace
}  // namespace gemmsmith::test
