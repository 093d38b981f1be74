// Kinds of problem on which other GEMM libraries have returned wrong results or crashed.

#include "logic/amdgpu/work_split.hpp"
#include "tests/amdgpu/bench.hpp"
#include "tests/amdgpu/two_streams.hpp"

namespace gemmsmith::test {
namespace {

constexpr std::int64_t kGiB = std::int64_t{1} << 30;

TestCase exact_case(const std::string& arch, std::string_view types, std::string_view transposes, std::int64_t m,
                    std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
  return {packed_problem(problem_type(arch, types, transposes), m, n, k, batch), {2}, {-3}, DataKind::integers};
}

std::string failure_of_selected(const Library& library, const TestCase& test) {
  return failure_of(library, library.selector().select(test.problem).solution, test);
}

class KnownFaults : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!library_) GTEST_SKIP() << "the build left " << GetParam() << " out";
  }

  template <class... Sizes>
  TestCase make(std::string_view types, std::string_view transposes, Sizes... sizes) const {
    return exact_case(GetParam(), types, transposes, sizes...);
  }

  /// Not only the kernel that selection happens to pick.
  void expect_all_kernels_pass(const TestCase& test) const {
    const Explanation explanation = library_->selector().explain(test.problem);
    ASSERT_FALSE(explanation.ranked.empty());
    for (const Choice& choice : explanation.ranked) EXPECT_EQ(failure_of(*library_, choice.solution, test), "");
  }

  std::unique_ptr<Library> library_ = open_shipped(GetParam());
};

TEST_P(KnownFaults, OffsetsPastTwoAndFourGibibytesByLeadingDimension) {
  for (const char* transposes : {"NT", "TN"}) {
    for (MatrixLayout Problem::* matrix : {&Problem::a, &Problem::b, &Problem::c, &Problem::d}) {
      // With 9 MiB between columns every kernel that can will take it; with 65 MiB only some, or the fallback.
      for (const auto& [side, ld] : {std::pair{517, (9 << 20) / 2 + 1}, {70, (65 << 20) / 2 + 1}}) {
        TestCase test = make("f16", transposes, 67, 69, 37);
        Problem& problem = test.problem;
        const bool is_input = matrix == &Problem::a || matrix == &Problem::b;
        (is_input && transposes[0] == 'N' ? problem.k : matrix == &Problem::a ? problem.m : problem.n) = side;
        problem = packed_problem(problem.type, problem.m, problem.n, problem.k);
        (problem.*matrix).ld = ld;
        ASSERT_GT(std::int64_t{side - 1} * ld * 2, 4 * kGiB);
        EXPECT_EQ(failure_of_selected(*library_, test), "");
      }
    }
  }
}

TEST_P(KnownFaults, OffsetsPastTwoAndFourGibibytesByBatchStride) {
  // One at a time, since the smallest cards have 8 GiB.
  for (MatrixLayout Problem::* matrix : {&Problem::a, &Problem::b, &Problem::c, &Problem::d}) {
    TestCase test = make("f32", "NN", 33, 35, 19, 3);
    (test.problem.*matrix).stride = (2 * kGiB + 4096) / 4 + 1;
    expect_all_kernels_pass(test);
  }
}

TEST_P(KnownFaults, EachKernelAtItsLargestLeadingDimension) {
  for (const char* transposes : {"NT", "TN"}) {
    for (const Kernel* kernel : library_->selector().kernels_of(problem_type(GetParam(), "f32", transposes))) {
      if (kernel->predicates.max_ld == kMaxExtent) continue;
      const int k = kernel->tile.k + kernel->predicates.rows_multiple_a;
      TestCase test = make("f32", transposes, kernel->tile.m + 1, kernel->tile.n + 1, k);
      test.problem.a.ld = test.problem.b.ld = kernel->predicates.max_ld;
      EXPECT_EQ(failure_of(*library_, {kernel}, test), "");
    }
  }
}

TEST_P(KnownFaults, NarrowBOrShortKUnderAWideTile) {
  for (const char* transposes : {"NN", "NT", "TN", "TT"}) {
    expect_all_kernels_pass(make("f16", transposes, 130, 1, 70));
    expect_all_kernels_pass(make("i8:i32", transposes, 17, 9, 3));
  }
}

TEST_P(KnownFaults, OddCountOfSmallValues) {
  for (const char* types : {"f16", "bf16", "i8:i32"}) {
    expect_all_kernels_pass(make(types, "NN", 3, 1, 5));
    expect_all_kernels_pass(make(types, "TN", 5, 3, 1));
    expect_all_kernels_pass(make(types, "NT", 1, 1, 129));
  }
}

TEST_P(KnownFaults, StrideZeroInABatch) {
  TestCase test = make("f16", "TN", 20, 30, 40, 3);
  test.problem.a.stride = test.problem.c.stride = 0;
  expect_all_kernels_pass(test);
}

TEST_P(KnownFaults, NothingToSum) { expect_all_kernels_pass(make("f32", "NN", 20, 30, 0)); }

// The verifier fills C with NaN when beta is zero, and passes null for A and B when alpha is.
TEST_P(KnownFaults, ZeroScalarsLeaveTheirOperandsUnread) {
  for (const bool on_device : {false, true}) {
    for (Scalar TestCase::* scalar : {&TestCase::alpha, &TestCase::beta}) {
      TestCase test = make("f32", "NT", 20, 30, 40, 2);
      test.*scalar = {0};
      test.device_scalars = on_device;
      test.problem.batching = on_device ? Batching::pointer_array : Batching::strided;
      expect_all_kernels_pass(test);
    }
  }
}

TEST_P(KnownFaults, ALongSumForATinyOutputIsSplitOverTheChip) {
  const Choice choice = library_->selector().select(make("f64", "NT", 32, 32, 1'000'000).problem);
  const Tile& tile = choice.solution.kernel->tile;
  const int workgroups = (31 / tile.m + 1) * (31 / tile.n + 1) * choice.solution.options.split_k;
  // K ranges are equal whole numbers of steps, which can come out one short.
  EXPECT_GE(workgroups, library_->device().info().hardware.compute_units - 1);
}

TEST_P(KnownFaults, WholeRoundsBeforeASplitOne) {
  const int units = library_->device().info().hardware.compute_units;
  for (const char* transposes : {"TN", "NT"}) {
    for (const Kernel* kernel : library_->selector().kernels_of(problem_type(GetParam(), "bf16", transposes))) {
      if (kernel->tile.m * kernel->tile.n > 32 * 32) continue;
      // One workgroup a unit keeps the rounds short. The last one starts inside a matrix, and ends on its edges.
      Kernel alone = *kernel;
      alone.workgroups_per_unit = 1;
      TestCase test =
          make("bf16", transposes, 2 * kernel->tile.m + 5, kernel->tile.n - 3, kernel->tile.k + 8, units / 3 + 3);
      test.problem.epilogue.bias = BiasMode::f32;
      EXPECT_EQ(failure_of(*library_, {&alone, {.split_k = 2}}, test), "");
    }
  }
}

// Stream-K kernels have hung on flags that two streams shared, and have added partial sums that an earlier launch left
// in a cache. The emulator reports a wait for another workgroup, and any read that could be stale.
TEST_P(KnownFaults, TwoStreamsJoinTheirKRangesAtOnce) {
  const Selector& selector = library_->selector();
  int kernels = 0;
  for (const Kernel* kernel : selector.kernels_of(problem_type(GetParam(), "bf16", "TN"))) {
    const Solution solution{kernel, {.split_k = 2}};
    TestCase test = make("bf16", "TN", kernel->tile.m + 5, 7, kernel->tile.k + 8);
    const amdgpu::WorkSplit split(solution, test.problem, test.problem.k, selector.hardware());
    if (!selector.fits(solution, test.problem) || !split.hands_over()) continue;
    library_->load(*kernel);
    const auto run = [&](const Operands& operands, Stream stream) {
      library_->run(solution, test.problem, operands, stream);
    };
    const StreamJob first{test, split.workspace_bytes(), run};
    ++test.seed;
    EXPECT_EQ(failure_on_two_streams(library_->device(), {first, {test, split.workspace_bytes(), run}}), "")
        << kernel->name;
    ++kernels;
  }
  EXPECT_GT(kernels, 0);
}

INSTANTIATE_TEST_SUITE_P(Family, KnownFaults, testing::ValuesIn(kFamilies), arch_name());

void expect_selected_passes(const std::string& arch, const TestCase& test) {
  const std::unique_ptr<Library> library = open_shipped(arch);
  if (!library) GTEST_SKIP() << "the build left " << arch << " out";
  EXPECT_EQ(failure_of_selected(*library, test), "");
}

TEST(HugeProblems, MoreThan65536TilesAlongOneSide) {
  expect_selected_passes("gfx1201", exact_case("gfx1201", "f32", "NN", 4, 9'530'399, 4));
}

TEST(HugeProblems, ABatchOf500000) {
  expect_selected_passes("gfx942", exact_case("gfx942", "f32", "NN", 2, 3, 2, 500'000));
}

TEST(HugeProblems, ASumOfAMillionTerms) {
  expect_selected_passes("gfx942", exact_case("gfx942", "f64", "NT", 32, 32, 1'000'000));
}

}  // namespace
}  // namespace gemmsmith::test
