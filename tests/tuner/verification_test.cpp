// The verifier is held against a plain GEMM on the host: it must pass the right one, and catch each planted fault.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <map>

#include "logic/base/error.hpp"
#include "logic/gemm/roles.hpp"
#include "logic/types/numeric.hpp"
#include "tests/tuner/plain_gemm.hpp"
#include "tuner/verify/reference.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

using enum DataType;
using test::host;
using test::PlainGemm;
using testing::HasSubstr;

/// Host memory, committed only where it is touched.
class HostMemory final : public Device {
 public:
  const DeviceInfo& info() const override { return info_; }
  std::size_t free_bytes() const override { return 0; }
  DeviceAddress allocate(std::size_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return sizes.emplace(reinterpret_cast<DeviceAddress>(memory), bytes).first->first;
  }
  void release(DeviceAddress address) noexcept override { munmap(host(address), sizes.extract(address).mapped()); }
  void upload(DeviceAddress to, const void* from, std::size_t bytes, Stream) override {
    std::memcpy(host(to), from, bytes);
    bytes_uploaded += bytes;
  }
  void download(void* to, DeviceAddress from, std::size_t bytes, Stream) override {
    std::memcpy(to, host(from), bytes);
  }
  std::unique_ptr<Module> load(std::string_view) override { return nullptr; }
  void launch(Function, const Launch&, Stream) override {}
  void record(Event, Stream) override {}
  void synchronize(Stream) override {}
  double time(const std::function<void(Stream)>&) override { return 0; }

  std::map<DeviceAddress, std::size_t> sizes;
  std::atomic<std::size_t> bytes_uploaded = 0;

 private:
  DeviceInfo info_{"host", "host", hardware_for("gfx942"), true};
};

class Verification : public testing::Test {
 protected:
  static TestCase packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
    return {.problem = packed_problem({{type, type, type}}, m, n, k, batch), .alpha = {0.7}, .beta = {-1.3}};
  }
  std::string failure_of(const TestCase& test, const PlainGemm& gemm) { return verify(memory, test, 0, gemm).failure; }
  /// Of the right GEMM followed by `damage`.
  std::string failure_after(const TestCase& test, const std::function<void(const Operands&)>& damage, int runs = 1) {
    const auto launch = [&](const Operands& operands) {
      PlainGemm{test.problem}(operands);
      damage(operands);
    };
    return verify(memory, test, 0, launch, runs).failure;
  }

  HostMemory memory;
};

TEST_F(Verification, PassesARightGemmOnRandomCases) {
  const GemmTypes types[] = {
      {f16, f16, f16},  {bf16, bf16, f32}, {f32, f32, f32},    {f64, f64, f64},    {c32, c32, c32},
      {c64, c64, c64},  {i8, i8, i32},     {xf32, xf32, f32},  {e4m3, e5m2, bf16}, {e4m3_fnuz, e4m3_fnuz, e4m3_fnuz},
      {i4, bf16, bf16}, {e2m1, f16, f32},  {e2m1, e2m1, bf16}, {i8, i8, i8}};
  Features features, seen;
  for (const SettingInfo& setting : kSettings) {
    for (std::size_t mode = 1; mode < setting.words.size(); ++mode) features = features | setting.needs(mode);
  }
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const TestCase test = random_test_case(seed, types, {.max_m = 12, .max_n = 12, .max_k = 20, .features = features});
    seen = seen | features_needed(test.problem);
    const Verdict verdict = verify(memory, test, 0, PlainGemm{test.problem});
    ASSERT_EQ(verdict.failure, "") << to_string(test);
    if (test.data == DataKind::integers && test.problem.epilogue.activation <= Activation::relu) {
      ASSERT_TRUE(verdict.exact) << to_string(test);
    }
  }
  EXPECT_EQ(to_string(seen), to_string(features));
}

TEST_F(Verification, CatchesAGroupThatEndsInTheWrongPlace) {
  for (const Batching form : {Batching::column_groups, Batching::depth_groups, Batching::counted_groups}) {
    TestCase test = packed(f16, 5, 20, 20, 3);
    test.problem.batching = form;
    test.problem = with_packed_layouts(test.problem);
    const std::int32_t groups[] = {4, 9, 15};
    Trial trial(memory, test, groups);
    EXPECT_EQ(trial.run(0, PlainGemm{test.problem}).failure, "");
    for (const std::vector<std::int32_t>& wrong : {std::vector{5, 9, 15}, {4, 9, 14}, {4, 9, 16}}) {
      const auto launch = [&](Operands operands) {
        operands.groups = reinterpret_cast<DeviceAddress>(wrong.data());
        PlainGemm{test.problem}(operands);
      };
      EXPECT_NE(trial.run(0, launch).failure, "") << to_string(test);
      trial.regroup(wrong);
      EXPECT_EQ(trial.run(0, launch).failure, "") << to_string(test);
      trial.regroup(groups);
    }
  }
}

TEST_F(Verification, CatchesAnErrorInEachFurtherOutput) {
  for (const BiasGradient of : {BiasGradient::d, BiasGradient::a, BiasGradient::b}) {
    TestCase test = packed(f32, 5, 40, 30);
    test.problem.epilogue = {.activation = Activation::gelu, .aux = true, .amax = true, .bias_gradient = of};
    test.problem = with_packed_layouts(test.problem);
    EXPECT_EQ(failure_of(test, {test.problem}), "");
    for (const Role role : {Role::aux, Role::amax, Role::bias_gradient}) {
      const auto nudge = [&](const Operands& operands) {
        *reinterpret_cast<float*>(operands.*info(role).address) += 1e-3F;
      };
      EXPECT_THAT(failure_after(test, nudge), testing::StartsWith(std::string(name(role)) + "(0"));
    }
  }
}

TEST(Admits, OnlyWhatAnInfinityRoundsTo) {
  using verification::admits;
  for (const double tolerance : {0.0, 1.0, HUGE_VAL}) {
    EXPECT_TRUE(admits(f16, HUGE_VAL, tolerance, HUGE_VAL));
    EXPECT_TRUE(admits(i8, -HUGE_VAL, tolerance, -128));
    for (const double wrong : {0.0, 65504.0, -HUGE_VAL}) EXPECT_FALSE(admits(f16, HUGE_VAL, tolerance, wrong));
  }
}

TEST_F(Verification, CatchesOneMissingStepOfALongSum) {
  for (const DataType type : {f32, f16, bf16, f64, c32}) {
    const TestCase test = packed(type, 4, 4, 8192);
    EXPECT_EQ(failure_of(test, {test.problem}), "");
    EXPECT_THAT(failure_of(test, {test.problem, 8191}), HasSubstr("but should be")) << name(type);
  }
}

TEST_F(Verification, NamesOneWrongBitAmongMoreLinesThanPatterns) {
  TestCase test = packed(f16, 700, 3, 5, 2);
  test.data = DataKind::integers;
  test.alpha = {1.5};
  test.beta = {-2};
  const auto flip = [](const Operands& operands) { host(operands.d)[2 * (2100 + 700 + 650)] ^= std::byte{1}; };
  EXPECT_THAT(failure_after(test, flip), testing::MatchesRegex("D\\(650, 1\\) of matrix 1 is .*exactly\\)"));
}

TEST_F(Verification, CatchesStoresOutsideDAndReadsOfUnusedC) {
  TestCase test = packed(f32, 5, 4, 3);
  test.problem.d.ld = 6;
  EXPECT_THAT(failure_after(test, [](const Operands& operands) { host(operands.d)[4 * 11] = {}; }),
              HasSubstr("D's padding was written, 20 bytes from the start of column 1"));
  EXPECT_THAT(failure_after(test, [](const Operands& operands) { host(operands.c)[23] ^= std::byte{1}; }),
              HasSubstr("column 1 of matrix 0 of C"));
  EXPECT_THAT(verify(memory, test, 0, [](const Operands&) {}).failure, HasSubstr("D(0, 0) is"));
  test.beta = {};
  EXPECT_THAT(failure_of(test, {.problem = test.problem, .always_reads_c = true}), HasSubstr("nan"));
}

TEST_F(Verification, CatchesResultsThatDoNotRepeat) {
  int run = 0;
  const auto waver = [&](const Operands& operands) { *host(operands.d) ^= static_cast<std::byte>(run++); };
  EXPECT_THAT(failure_after(packed(f32, 5, 4, 64), waver, 2), HasSubstr("run 2 differs"));
}

TEST_F(Verification, PlacesTensorsWithExactAlignmentAtTheEndOfTheirAllocation) {
  TestCase test = packed(f16, 5, 4, 3);
  test.problem.a = {.ld = 7, .alignment = 4};
  const Trial trial(memory, test);
  const DeviceAddress a = trial.operands().a;
  const auto [start, bytes] = *std::prev(memory.sizes.upper_bound(a));
  EXPECT_EQ(a % 8, 4);
  EXPECT_EQ(a + 2 * (2 * 7 + 5), start + bytes);
  EXPECT_TRUE(std::isnan(load_number(f16, host(a + 2 * 5))));
  test.alpha = {};
  EXPECT_EQ(Trial(memory, test).operands().a, 0);
}

TEST_F(Verification, TouchesOnlyTheColumnsOfHugeLayouts) {
  TestCase test = packed(f32, 9, 7, 8, 2);
  for (MatrixLayout* layout : {&test.problem.a, &test.problem.b, &test.problem.c, &test.problem.d}) {
    layout->ld = 200'000'001;
    layout->stride = 2'000'000'003;
  }
  EXPECT_EQ(failure_of(test, {test.problem}), "");
  EXPECT_LT(memory.bytes_uploaded, 1'000'000);
}

TEST_F(Verification, TakesInputsThatOverlapButNoSuchOutput) {
  for (const bool transposed : {false, true}) {
    TestCase test{packed_problem({{}, transposed, transposed}, 6, 5, 7, 4), {2}, {3}};
    test.problem.a.stride = 3;
    test.problem.b.stride = -9;
    test.problem.c.stride = 1;
    EXPECT_EQ(failure_of(test, {test.problem}), "");
    test.problem.d.stride = 29;
    EXPECT_THROW(Trial(memory, test), Error);
  }
}

}  // namespace
}  // namespace gemmsmith
