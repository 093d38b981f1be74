// The front end of cuBLAS.

#include <gmock/gmock.h>

#include <array>
#include <complex>

#include "tests/frontends/front_ends.hpp"

namespace gemmsmith::test {
namespace {

class Cublas : public testing::Test {
 protected:
  static constexpr int kN = 0, kT = 1, kC = 2;
  static constexpr int kF32 = 0, kF16 = 2, kI8 = 3, kI32 = 10;
  static constexpr int kCompute32F = 68, kPedantic32F = 69, kCompute32I = 72;
  static constexpr int kPassedTo13 = kPassedOn + 13;
  static constexpr float kZero = 0, kOne = 1, kTwo = 2;

  void TearDown() override { call("cublasDestroy_v2", &handle); }

  int gemm_ex(int m = 2, int lda = 2, int compute = kCompute32F, int algorithm = 99) {
    return call("cublasGemmEx", &handle, kN, kN, m, 2, 2, &kOne, a.data(), kF32, lda, b.data(), kF32, 2, &kZero,
                c.data(), kF32, 2, compute, algorithm);
  }

  /// A sum that is worth splitting.
  void sum_many_ones() {
    constexpr int kDepth = 16384;
    const api::Buffer ones = uploaded(Floats(2 * kDepth, 1));
    ASSERT_EQ(call("cublasSgemm_v2", &handle, kT, kN, 2, 2, kDepth, &kOne, ones.data(), kDepth, ones.data(), kDepth,
                   &kZero, c.data(), 2),
              0);
    EXPECT_EQ(c.download<float>(), Floats(4, kDepth));
  }

  CublasHandle handle;
  api::Buffer a = uploaded({1, 2, 3, 4});
  api::Buffer b = uploaded({5, 6, 7, 8});
  api::Buffer c = uploaded(Floats(4, 1));
};

TEST_F(Cublas, ServesPlainCallsOfBothWidths) {
  ASSERT_EQ(call("cublasSgemm_v2", &handle, kN, kN, 2, 2, 2, &kTwo, a.data(), 2, b.data(), 2, &kOne, c.data(), 2), 0);
  EXPECT_EQ(c.download<float>(), (Floats{47, 69, 63, 93}));
  ASSERT_EQ(call("cublasSgemmEx_64", &handle, kT, kC, Wide{2}, Wide{2}, Wide{2}, &kOne, a.data(), kF32, Wide{2},
                 b.data(), kF32, Wide{2}, &kZero, c.data(), kF32, Wide{2}),
            0);
  EXPECT_EQ(c.download<float>(), (Floats{19, 43, 22, 50}));

  const std::complex<float> alpha(0, 1), beta;
  ASSERT_EQ(call("cublasCgemm_v2", &handle, kC, kN, 1, 1, 1, &alpha, a.data(), 1, a.data(), 1, &beta, c.data(), 1), 0);
  EXPECT_EQ(c.download<float>(), (Floats{0, 5, 22, 50}));

  using Halves = std::vector<std::uint16_t>;
  const Halves two_three{0x4000, 0x4200};
  const api::Buffer halves(shared_context(), two_three), result(shared_context(), Halves{0x4000});
  ASSERT_EQ(call("cublasHgemm", &handle, kT, kN, 1, 1, 2, &two_three[0], halves.data(), 2, halves.data(), 2,
                 &two_three[1], result.data(), 1),
            0);
  EXPECT_EQ(result.download<std::uint16_t>(), Halves{0x5000});  // 2 * 13 + 3 * 2 = 32
}

TEST_F(Cublas, ServesBatchesAndScalarsOnTheDevice) {
  const api::Buffer bytes(shared_context(), std::vector<std::int8_t>{-100, 100, 3, 4});
  const int one = 1, zero = 0;
  ASSERT_EQ(call("cublasGemmStridedBatchedEx", &handle, kT, kN, 1, 1, 2, &one, bytes.data(), kI8, 2, Wide{2},
                 bytes.data(), kI8, 2, Wide{2}, &zero, c.data(), kI32, 1, Wide{1}, 2, kCompute32I, -1),
            0);
  EXPECT_THAT(c.download<int>(), testing::ElementsAre(20000, 25, testing::_, testing::_));

  c = uploaded(Floats(4, 1));
  const auto pointers = [](const api::Buffer& buffer) {
    return api::Buffer(shared_context(), std::vector<void*>{static_cast<float*>(buffer.data()) + 1, buffer.data()});
  };
  const std::array arrays{pointers(a), pointers(b), pointers(c)};
  const auto* one_two = static_cast<float*>(a.data());
  handle.pointer_mode = 1;
  ASSERT_EQ(call("cublasSgemmBatched", &handle, kN, kN, 1, 1, 2, one_two, arrays[0].data(), 1, arrays[1].data(), 2,
                 one_two + 1, arrays[2].data(), 1, 2),
            0);
  EXPECT_EQ(c.download<float>(), (Floats{19, 35, 1, 1}));
}

TEST_F(Cublas, PassesOnWhatIsInvalidOrNotOurs) {
  EXPECT_EQ(gemm_ex(-1), kPassedTo13);
  EXPECT_EQ(gemm_ex(2, 1), kPassedTo13);
  EXPECT_EQ(gemm_ex(2, 2, kPedantic32F), kPassedTo13);
  EXPECT_EQ(gemm_ex(2, 2, kCompute32I), kPassedTo13);
  EXPECT_EQ(gemm_ex(2, 2, kCompute32F, 3), kPassedTo13);
  for (const CublasHandle& settings : {CublasHandle{.math_mode = 2}, {.math_mode = 4}, {.multiprocessors = 100}}) {
    handle = settings;
    EXPECT_EQ(gemm_ex(), kPassedTo13);
  }
  EXPECT_EQ(call("cublasSgemm_v2", kNull, kN, kN, 2, 2, 2, &kOne, a.data(), 2, b.data(), 2, &kOne, c.data(), 2),
            kPassedTo13);
  EXPECT_EQ(c.download<float>(), Floats(4, 1));
  handle = {.math_mode = 16};
  EXPECT_EQ(gemm_ex(), 0);
}

TEST_F(Cublas, EachReleaseGetsItsOwnCallsBack) {
  for (const int release : {12, 13}) {
    using Sgemm = int(void*, int, int, int, int, int, void*, void*, int, void*, int, void*, void*, int);
    auto* sgemm =
        reinterpret_cast<Sgemm*>(find_function("cublasSgemm_v2", ("libcublas.so." + std::to_string(release)).c_str()));
    EXPECT_EQ(sgemm(&handle, kN, kN, 2, 2, 2, kNull, kNull, 2, kNull, 2, kNull, kNull, 2), kPassedOn + release);
  }
}

TEST_F(Cublas, UsesXf32OnlyInTheTf32Mode) {
  for (const int mode : {0, 3}) {
    handle.math_mode = mode;
    ASSERT_EQ(gemm_ex(), 0);
    EXPECT_THAT(last_served(), testing::HasSubstr(mode == 3 ? "types=xf32" : "types=f32"));
  }
}

TEST_F(Cublas, KeepsToTheHandlesWorkspaceUntilItsStreamIsSet) {
  constexpr std::size_t kFloats = 1 << 16;
  const api::Buffer workspace = uploaded(Floats(kFloats, -1));
  ASSERT_EQ(call("cublasSetWorkspace_v2", &handle, workspace.data(), std::size_t{0}), 0);
  sum_many_ones();
  EXPECT_FALSE(last_split_k());

  ASSERT_EQ(call("cublasSetStream_v2", &handle, kNull), 0);
  sum_many_ones();
  EXPECT_TRUE(last_split_k());
  EXPECT_EQ(workspace.download<float>(), Floats(kFloats, -1));

  ASSERT_EQ(call("cublasSetWorkspace_v2", &handle, static_cast<float*>(workspace.data()) + 4, 3 * kFloats), 0);
  sum_many_ones();
  EXPECT_TRUE(last_split_k());
  const Floats used = workspace.download<float>();
  EXPECT_EQ(used[3], -1);
  EXPECT_NE(used, Floats(kFloats, -1));
}

}  // namespace
}  // namespace gemmsmith::test
