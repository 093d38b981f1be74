// The BLAS front ends. rocBLAS's is in front of a stand-in that is loaded as Python loads its extensions.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <complex>

#include "tests/runtime/gpu.hpp"
#include "tests/runtime/rocblas_stand_in.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

using api::Buffer;
using Floats = std::vector<float>;
using Halves = std::vector<std::uint16_t>;
using Wide = std::int64_t;

constexpr int kN = 111, kT = 112, kC = 113;
constexpr int kF16 = 150, kF32 = 151, kF64 = 152, kI8 = 160, kI32 = 162;
constexpr int kSuccess = 0, kInvalidHandle = 1, kInvalidPointer = 3, kInvalidSize = 4, kInvalidValue = 11;
constexpr float kZero = 0, kOne = 1, kTwo = 2;
constexpr const void* kNull = nullptr;

/// Integers must have the width that the entry point takes.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  static void* const library = [] {
    setenv("GEMMSMITH_DEVICE", device_under_test().c_str(), 1);
    dlopen((lib_dir() / "../tests/lib/librocblas_stand_in.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    return dlopen((lib_dir() / "libgemmsmith_rocblas.so").c_str(), RTLD_NOW);
  }();
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

class Rocblas : public testing::Test {
 protected:
  template <class T = float>
  static Buffer uploaded(const std::vector<T>& values) {
    return {shared_context(), values};
  }

  int sgemm(int m, int k, const void* alpha, const void* left, int lda, const void* beta, const void* result) {
    return call("rocblas_sgemm", &handle, kN, kN, m, 2, k, alpha, left, lda, b.data(), 2, beta, result, 2);
  }

  int gemm_ex(const void* beta, const void* from, int ldc, int compute = kF32, int solution = 0, unsigned flags = 0) {
    return call("rocblas_gemm_ex", &handle, kN, kN, 2, 2, 2, &kOne, a.data(), kF32, 2, b.data(), kF32, 2, beta, from,
                kF32, ldc, c.data(), kF32, 2, compute, solution != 0 ? 1 : 0, solution, flags);
  }

  StandInHandle handle;
  Buffer a = uploaded({1.0F, 2.0F, 3.0F, 4.0F});
  Buffer b = uploaded({5.0F, 6.0F, 7.0F, 8.0F});
  Buffer c = uploaded(Floats(4, 1));
};

TEST_F(Rocblas, ServesTypedCallsOfBothWidths) {
  ASSERT_EQ(sgemm(2, 2, &kTwo, a.data(), 2, &kOne, c.data()), kSuccess);
  EXPECT_EQ(c.download<float>(), (Floats{47, 69, 63, 93}));
  ASSERT_EQ(call("rocblas_sgemm_64", &handle, kT, kC, Wide{2}, Wide{2}, Wide{2}, &kOne, a.data(), Wide{2}, b.data(),
                 Wide{2}, &kZero, c.data(), Wide{2}),
            kSuccess);
  EXPECT_EQ(c.download<float>(), (Floats{19, 43, 22, 50}));

  const std::complex<double> alpha(0, 1), beta;
  const Buffer z = uploaded<std::complex<double>>({{1, 2}});
  const Buffer product = uploaded<std::complex<double>>({{}});
  ASSERT_EQ(call("rocblas_zgemm", &handle, kC, kN, 1, 1, 1, &alpha, z.data(), 1, z.data(), 1, &beta, product.data(), 1),
            kSuccess);
  EXPECT_EQ(product.download<double>(), (std::vector<double>{0, 5}));
}

TEST_F(Rocblas, ServesBatches) {
  ASSERT_EQ(call("rocblas_sgemm_strided_batched", &handle, kN, kN, 1, 1, 2, &kOne, a.data(), 1, Wide{2}, b.data(), 2,
                 Wide{0}, &kZero, c.data(), 1, Wide{3}, 2),
            kSuccess);
  EXPECT_EQ(c.download<float>(), (Floats{17, 1, 1, 39}));

  const auto pointers = [](const Buffer& buffer) {
    return uploaded<void*>({static_cast<float*>(buffer.data()) + 1, buffer.data()});
  };
  const std::array arrays{pointers(a), pointers(b), pointers(c)};
  ASSERT_EQ(call("rocblas_sgemm_batched", &handle, kN, kN, 1, 1, 2, &kOne, arrays[0].data(), 1, arrays[1].data(), 2,
                 &kZero, arrays[2].data(), 1, 2),
            kSuccess);
  EXPECT_EQ(c.download<float>(), (Floats{17, 33, 1, 39}));
  ASSERT_EQ(
      call("rocblas_gemm_batched_ex", &handle, kN, kN, 1, 1, 1, &kOne, arrays[0].data(), kF32, 1, arrays[1].data(),
           kF32, 1, &kTwo, arrays[0].data(), kF32, 1, arrays[2].data(), kF32, 1, 2, kF32, 0, 0, 0U),
      kSuccess);
  EXPECT_EQ(c.download<float>(), (Floats{7, 16, 1, 39}));

  const Buffer bytes = uploaded<std::int8_t>({-100, 100, 3, 4});
  const int one = 1, zero = 0;
  ASSERT_EQ(call("rocblas_gemm_strided_batched_ex", &handle, kT, kN, 1, 1, 2, &one, bytes.data(), kI8, 2, Wide{2},
                 bytes.data(), kI8, 2, Wide{2}, &zero, kNull, kI32, 1, Wide{1}, c.data(), kI32, 1, Wide{1}, 2, kI32, 0,
                 0, 0U),
            kSuccess);
  EXPECT_EQ(c.download<int>()[0], 20000);
  EXPECT_EQ(c.download<int>()[1], 25);
}

TEST_F(Rocblas, ReadsHalfAndDeviceScalars) {
  const Halves two_three{0x4000, 0x4200};
  const Buffer halves = uploaded(two_three);
  for (const int mode : {0, 1}) {
    handle.pointer_mode = mode;
    const auto* scalars = mode == 0 ? two_three.data() : static_cast<std::uint16_t*>(halves.data());
    const Buffer result = uploaded(Halves{0x4000});
    ASSERT_EQ(call("rocblas_hgemm", &handle, kT, kN, 1, 1, 2, scalars, halves.data(), 2, halves.data(), 2, scalars + 1,
                   result.data(), 1),
              kSuccess);
    ASSERT_EQ(call("rocblas_gemm_ex", &handle, kN, kN, 1, 1, 1, scalars, halves.data(), kF16, 1, halves.data(), kF16, 1,
                   scalars + 1, result.data(), kF16, 1, result.data(), kF16, 1, kF16, 0, 0, 0U),
              kSuccess);
    EXPECT_EQ(result.download<std::uint16_t>(), Halves{0x5680});  // 2 * 4 + 3 * (2 * 13 + 3 * 2) = 104
  }
  const Buffer zero_two = uploaded({0.0F, 2.0F});
  const auto* scalars = static_cast<float*>(zero_two.data());
  ASSERT_EQ(sgemm(2, 2, scalars, nullptr, 2, scalars + 1, c.data()), kSuccess);
  EXPECT_EQ(c.download<float>(), Floats(4, 2));
  EXPECT_EQ(sgemm(2, 2, scalars + 1, nullptr, 2, scalars + 1, c.data()), kInvalidPointer);
}

TEST_F(Rocblas, ChecksArgumentsInRocblasOrder) {
  EXPECT_EQ(call("rocblas_sgemm", kNull, 0, kN, -1, 2, 2, kNull, kNull, 2, kNull, 2, kNull, kNull, 2), kInvalidHandle);
  EXPECT_EQ(call("rocblas_sgemm", &handle, 0, kN, -1, 2, 2, kNull, kNull, 2, kNull, 2, kNull, kNull, 2), kInvalidValue);
  EXPECT_EQ(sgemm(-1, 2, nullptr, nullptr, 2, nullptr, nullptr), kInvalidSize);
  EXPECT_EQ(sgemm(2, 2, nullptr, nullptr, 1, nullptr, nullptr), kInvalidSize);
  EXPECT_EQ(sgemm(0, 2, nullptr, nullptr, 0, nullptr, nullptr), kSuccess);
  EXPECT_EQ(sgemm(2, 2, &kOne, a.data(), 2, nullptr, c.data()), kInvalidPointer);
  EXPECT_EQ(sgemm(2, 2, &kZero, nullptr, 2, &kOne, nullptr), kSuccess);
  EXPECT_EQ(sgemm(2, 2, &kZero, nullptr, 2, &kTwo, nullptr), kInvalidPointer);
  EXPECT_EQ(sgemm(2, 2, nullptr, a.data(), 2, &kOne, c.data()), kInvalidPointer);
  EXPECT_EQ(sgemm(2, 2, &kOne, nullptr, 2, &kOne, c.data()), kInvalidPointer);
  EXPECT_EQ(gemm_ex(&kOne, nullptr, 2), kInvalidPointer);
  EXPECT_EQ(gemm_ex(&kOne, c.data(), 3), kInvalidSize);
  EXPECT_EQ(c.download<float>(), Floats(4, 1));
  EXPECT_EQ(sgemm(2, 0, nullptr, nullptr, 2, &kTwo, c.data()), kSuccess);
  EXPECT_EQ(c.download<float>(), Floats(4, 2));
}

TEST_F(Rocblas, ForwardsWhatItCannotDo) {
  EXPECT_EQ(gemm_ex(&kZero, nullptr, 2, kF64), StandInHandle::kForwarded);
  EXPECT_EQ(gemm_ex(&kZero, nullptr, 2, kF32, 5), StandInHandle::kForwarded);
  EXPECT_EQ(gemm_ex(&kZero, nullptr, 2, kF32, 0, 0x100), StandInHandle::kForwarded);
  EXPECT_EQ(handle.forwarded_flags, 0x100U);
  handle.is_size_query = true;
  EXPECT_EQ(gemm_ex(&kZero, nullptr, 2), StandInHandle::kForwarded);
  EXPECT_EQ(c.download<float>(), Floats(4, 1));
}

TEST_F(Rocblas, UsesXf32OnlyWhenTheHandleAllows) {
  const float value = 1 + 0x1p-20F;
  const Buffer fine = uploaded(Floats{value, 0, 0, value});
  const bool has_xf32 = shared_context().architecture() == "gfx942" || shared_context().architecture() == "sm_90a";
  for (const int mode : {0, 1}) {
    handle.math_mode = mode;
    ASSERT_EQ(sgemm(2, 2, &kOne, fine.data(), 2, &kZero, c.data()), kSuccess);
    EXPECT_EQ(c.download<float>()[0], mode == 1 && has_xf32 ? 5 : 5 * value);
  }
}

TEST_F(Rocblas, SplitsLongSumsOnItsStreamAndWorksUnderCapture) {
  constexpr int kDepth = 8192;
  const Buffer ones = uploaded(Floats(2 * kDepth, 1));
  const Buffer one = uploaded({1.0F});
  const DriverStream stream;
  handle.stream = stream.get();
  handle.pointer_mode = 1;
  const auto accumulate = [&] {
    EXPECT_EQ(call("rocblas_sgemm", &handle, kT, kN, 2, 2, kDepth, one.data(), ones.data(), kDepth, ones.data(), kDepth,
                   one.data(), c.data(), 2),
              kSuccess);
  };
  accumulate();
  const std::function<void()> replay = stream.capture(accumulate);
  replay();
  replay();
  EXPECT_EQ(c.download<float>(stream.get()), Floats(4, 3 * kDepth + 1));
}

TEST_F(Rocblas, ThreadsMayShareAStreamAndItsScratch) {
  constexpr int kDepth = 2048;
  // The first call sets the environment, which no thread may be reading then.
  ASSERT_EQ(sgemm(0, 2, nullptr, nullptr, 0, nullptr, nullptr), kSuccess);
  const auto sum_squares = [this](float value) {
    const Buffer values = uploaded(Floats(kDepth, value));
    const Buffer sum = uploaded(Floats(1));
    for (int repeat = 0; repeat < 3; ++repeat) {
      EXPECT_EQ(call("rocblas_sgemm", &handle, kT, kN, 1, 1, kDepth, &kOne, values.data(), kDepth, values.data(),
                     kDepth, &kOne, sum.data(), 1),
                kSuccess);
    }
    EXPECT_EQ(sum.download<float>(), Floats{3 * kDepth * value * value});
  };
  in_eight_threads(sum_squares);
}

TEST(HostBlas, ServesThreadsAtOnceAndLeavesPaddingAlone) {
  const ScratchDir folder;
  setenv("GEMMSMITH_DEVICE", device_under_test().c_str(), 1);
  setenv("GEMMSMITH_BLAS_MIN_FLOPS", "0", 1);
  setenv("GEMMSMITH_LOG", (folder / "calls.log").c_str(), 1);
  using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
  auto* sgemm =
      reinterpret_cast<Sgemm*>(dlsym(dlopen((lib_dir() / "libgemmsmith_blas.so").c_str(), RTLD_NOW), "cblas_sgemm"));
  // Each thread's C is one row of this matrix, so its padding is the others' results.
  Floats shared(8 * 3);
  in_eight_threads([&](int thread) {
    constexpr int kColumnMajor = 102;
    const Floats values(3 * 100, thread);
    sgemm(kColumnMajor, kN, kN, 1, 3, 100, 1, values.data(), 1, values.data(), 100, 1, &shared[thread], 8);
  });
  unsetenv("GEMMSMITH_LOG");
  for (int index = 0; index < 8 * 3; ++index) EXPECT_EQ(shared[index], 100 * (index % 8) * (index % 8));
  EXPECT_EQ(std::ranges::count(read_text(folder / "calls.log"), '\n'), 8);
}

}  // namespace
}  // namespace gemmsmith::test
