// The verifier is held against a plain GEMM on the host: it must pass the right one, and catch each planted fault.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <atomic>
#include <complex>
#include <cstring>
#include <map>

#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

using enum DataType;
using testing::HasSubstr;
using Complex = std::complex<double>;

std::byte* host(DeviceAddress address) { return reinterpret_cast<std::byte*>(address); }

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

Complex load(DataType type, DeviceAddress address) {
  const double real = load_number(type, host(address));
  return {real, is_complex(type) ? load_number(type, host(address) + size_of(type) / 2) : 0};
}

/// Rounds every step to the compute type, as a kernel does.
struct PlainGemm {
  Problem problem;
  std::int64_t steps = problem.k;
  bool always_reads_c = false;

  DeviceAddress element(DeviceAddress base, const MatrixLayout& layout, DataType type, std::int64_t matrix,
                        std::int64_t row, std::int64_t column) const {
    const DeviceAddress start = problem.batching == Batching::strided ? base + matrix * layout.stride * size_of(type)
                                                                      : reinterpret_cast<DeviceAddress*>(base)[matrix];
    return start + (column * layout.ld + row) * size_of(type);
  }
  Complex rounded(Complex value) const {
    const DataType compute = problem.type.types.compute();
    return {round_to(compute, value.real()), round_to(compute, value.imag())};
  }
  Complex scalar(const Scalar& value) const {
    return value.address != 0 ? load(problem.type.types.compute(), value.address)
                              : Complex(value.real, value.imaginary);
  }
  static double scale(ScaleMode mode, DeviceAddress address, std::int64_t index) {
    return mode == ScaleMode::none ? 1 : load(f32, address + (mode == ScaleMode::vector ? 4 * index : 0)).real();
  }

  Complex sum(const Operands& operands, std::int64_t matrix, std::int64_t i, std::int64_t j) const {
    const auto& [types, trans_a, trans_b] = problem.type;
    Complex total;
    for (std::int64_t l = 0; l < steps; ++l) {
      const Complex a =
          load(types.a, element(operands.a, problem.a, types.a, matrix, trans_a ? l : i, trans_a ? i : l));
      const Complex b =
          load(types.b, element(operands.b, problem.b, types.b, matrix, trans_b ? j : l, trans_b ? l : j));
      total = rounded(total + (problem.conjugate_a ? conj(a) : a) * (problem.conjugate_b ? conj(b) : b));
    }
    return total;
  }

  void compute(const Operands& operands, std::int64_t matrix, std::int64_t i, std::int64_t j) const {
    const DataType type = problem.type.types.d;
    const Epilogue& epilogue = problem.epilogue;
    const Complex alpha = rounded(scalar(operands.alpha) * scale(epilogue.scale_a, operands.scale_a, i) *
                                  scale(epilogue.scale_b, operands.scale_b, j));
    const Complex beta = scalar(operands.beta);
    Complex value = alpha == 0.0 ? 0 : rounded(alpha * sum(operands, matrix, i, j));
    if (beta != 0.0 || always_reads_c) {
      value = rounded(value + beta * load(type, element(operands.c, problem.c, type, matrix, i, j)));
    }
    const DataType bias = epilogue.bias == BiasMode::f32 ? f32 : type;
    if (epilogue.bias != BiasMode::none) value = rounded(value + load(bias, operands.bias + i * size_of(bias)));
    double x = value.real();
    if (epilogue.activation == Activation::relu) x = std::max(x, 0.0);
    if (epilogue.activation == Activation::gelu) x *= (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2;
    if (epilogue.activation == Activation::silu) x /= 1 + std::exp(-x);
    if (epilogue.activation == Activation::sigmoid) x = (1 + std::tanh(x / 2)) / 2;
    if (epilogue.scale_d) x *= load(f32, operands.scale_d).real();
    std::byte* out = host(element(operands.d, problem.d, type, matrix, i, j));
    store_number(type, rounded(x).real(), out);
    if (is_complex(type)) store_number(type, value.imag(), out + size_of(type) / 2);
  }

  void operator()(const Operands& operands) const {
    for (std::int64_t matrix = 0; matrix < problem.batch; ++matrix) {
      for (std::int64_t j = 0; j < problem.n; ++j) {
        for (std::int64_t i = 0; i < problem.m; ++i) compute(operands, matrix, i, j);
      }
    }
  }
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
      {f16, f16, f16}, {bf16, bf16, f32}, {f32, f32, f32},   {f64, f64, f64},    {c32, c32, c32},
      {c64, c64, c64}, {i8, i8, i32},     {xf32, xf32, f32}, {e4m3, e5m2, bf16}, {e4m3_fnuz, e4m3_fnuz, e4m3_fnuz}};
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    const TestCase test = random_test_case(seed, types, {.max_m = 12, .max_n = 12, .max_k = 20});
    const Verdict verdict = verify(memory, test, 0, PlainGemm{test.problem});
    ASSERT_EQ(verdict.failure, "") << to_string(test);
    if (test.data == DataKind::integers && test.problem.epilogue.activation <= Activation::relu) {
      ASSERT_TRUE(verdict.exact) << to_string(test);
    }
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
