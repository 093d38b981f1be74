// The front ends of cuBLASLt and hipBLASLt.

#include "tests/frontends/lt_matmul.hpp"

#include <cstring>

namespace gemmsmith::test {
namespace {

constexpr int kReluGradient = 136;

INSTANTIATE_TEST_SUITE_P(, Lt, testing::Values(&kCublasLt, &kHipblasLt), [](auto info) { return info.param->prefix; });

TEST_P(Lt, ServesEveryOrderTransposeAndPointerMode) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 96; ++trial) {
    SCOPED_TRACE(trial);
    const auto bit = [&](int place) { return (trial >> place & 1) != 0; };
    const Wide m = 1 + random() % 20, n = 1 + random() % 20, k = 1 + random() % 20;
    const int batch = 1 + random() % 2, mode = std::array{0, 1, 4}[trial / 32];
    const bool trans_a = bit(0), trans_b = bit(1), has_bias = !bit(4) && random() % 2 == 0, relu = random() % 2 == 0;
    LtMatmul matmul(header, {trans_a ? k : m, trans_a ? m : k, bit(2), batch},
                    {trans_b ? n : k, trans_b ? k : n, bit(3), batch}, {m, n, bit(4), batch});
    const Floats alphas = small_integers(m), biases = small_integers(m), betas = small_integers(1);
    const api::Buffer alpha = uploaded(alphas), bias = uploaded(biases), beta = uploaded(betas);
    matmul.alpha = mode == 0 ? alphas.data() : alpha.data();
    matmul.beta = mode == 1 ? beta.data() : betas.data();
    matmul.descriptor.set(header.trans_a, header.no_transpose + trans_a);
    matmul.descriptor.set(header.trans_b, header.no_transpose + trans_b);
    matmul.descriptor.set(header.pointer_mode, mode);
    matmul.descriptor.set(header.epilogue, std::max(4 * has_bias + 2 * relu, 1));
    matmul.descriptor.set(header.bias, bias.data());
    matmul.descriptor.set(header.aux, bias.data());
    ASSERT_EQ(matmul.run(), 0);
    const auto element = [&](Wide row, Wide, float sum, float c) {
      const float value = alphas[mode == 4 ? row : 0] * sum + betas[0] * c + (has_bias ? biases[row] : 0);
      return relu ? std::max(value, 0.0F) : value;
    };
    matmul.expect(element, trans_a, trans_b);
  }
}

TEST_P(Lt, PassesOnWhatItDoesNotUnderstand) {
  const api::Buffer some = uploaded(Floats(8));
  const std::vector<std::function<void(LtMatmul&)>> changes{
      [&](LtMatmul& matmul) { matmul.descriptor.set(kFutureAttribute, 0); },
      [&](LtMatmul& matmul) { matmul.b.layout.set(7, Wide{64}); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, 0); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, kReluGradient); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, 160); },  // without aux
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, 4); },    // without a bias
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.scale_d, some.data()); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.scale_mode_a, 2); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.pointer_mode, 2); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.trans_a, header.no_transpose + 1); },
      [&](LtMatmul& matmul) { matmul.a.layout.set(header.order, 100); },
      [&](LtMatmul& matmul) { matmul.a.layout.set(header.batch, 2); },
      [&](LtMatmul& matmul) { matmul.alpha = nullptr; },
      [&](LtMatmul& matmul) {
        matmul.descriptor.set(header.epilogue, 4);
        matmul.descriptor.set(header.bias, some.data());
        matmul.descriptor.set(header.bias_type, 14);
      },
  };
  for (const auto& change : changes) {
    SCOPED_TRACE(&change - changes.data());
    LtMatmul matmul(header);
    change(matmul);
    EXPECT_EQ(matmul.run(), header.passed_on);
    EXPECT_EQ(matmul.d.memory.download<float>(), matmul.d.values);
  }
  EXPECT_EQ(LtMatmul(header).run(), 0);
}

TEST(CublasLt, SplitsKOnlyIfTheHeuristicWasAllowedTo) {
  const api::Buffer workspace = uploaded(Floats(1 << 18));
  LtMatmul matmul(kCublasLt, 3, 16384);
  matmul.workspace = workspace.data();
  matmul.workspace_bytes = 1 << 20;
  const auto splits = [&] {
    EXPECT_EQ(matmul.run(), 0);
    matmul.expect([](Wide, Wide, float sum, float) { return 2 * sum; });
    return last_split_k();
  };
  const LtObject preference("cublasLtMatmulPreference");
  for (const int mask : {7, 0, 2, 1}) {
    preference.set(3, mask);
    ASSERT_EQ(matmul.ask_heuristic(preference.get()), 1);
    EXPECT_EQ(splits(), (mask & 2) != 0) << mask;
  }
  matmul.result[0] = 99;  // put together by hand
  EXPECT_FALSE(splits());
  matmul.algorithm = nullptr;
  EXPECT_TRUE(splits());
}

TEST(HipblasLt, TakesScalesAsRocm6And7GiveThem) {
  const Floats values{2, 3, 4};
  const api::Buffer scales = uploaded(values);
  LtMatmul modern(kHipblasLt);
  modern.descriptor.set(kHipblasLt.scale_mode_a, 3);
  modern.descriptor.set(kHipblasLt.scale_a, scales.data());
  modern.descriptor.set(kHipblasLt.scale_b, scales.data());
  modern.descriptor.set(103, std::array{6.0F, 0.0F});  // the clamp's upper limit, with a careless size
  ASSERT_EQ(modern.run(), 0);
  modern.expect([&](Wide row, Wide, float sum, float) { return 2 * values[row] * 2 * sum; });

  call("stand_in_for_rocm_6", true);
  LtMatmul old(kHipblasLt);
  old.descriptor.set(102, scales.data());
  old.descriptor.set(103, scales.data());
  old.descriptor.set(kHipblasLt.scale_a, scales.data());
  call("stand_in_for_rocm_6", false);
  ASSERT_EQ(old.run(), 0);
  old.expect([&](Wide, Wide column, float sum, float) { return 2 * 2 * values[column] * sum; });
}

api::Buffer uploaded_bytes(const std::vector<std::uint8_t>& bytes) {
  Floats words((bytes.size() + 3) / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return uploaded(words);
}

/// A TN matmul of e4m3 or i8 whose inputs are all `code`.
struct NarrowMatmul : LtMatmul {
  static constexpr Wide kRows = 132, kColumns = 4, kDepth = 160;

  NarrowMatmul(const Header& of, int type, std::uint8_t code)
      : LtMatmul(of, {kDepth, kRows, false, 1, type}, {kDepth, kColumns, false, 1, type}, {kRows, kColumns}) {
    descriptor.set(of.trans_a, of.no_transpose + 1);
    for (LtMatrix* matrix : {&a, &b})
      matrix->memory = uploaded_bytes(std::vector<std::uint8_t>(matrix->values.size(), code));
  }

  void set_scales(int mode_a, const api::Buffer& of_a, int mode_b, const api::Buffer& of_b) const {
    descriptor.set(header.scale_mode_a, mode_a);
    descriptor.set(header.scale_mode_a + 1, mode_b);
    descriptor.set(header.scale_a, of_a.data());
    descriptor.set(header.scale_b, of_b.data());
  }
};

// The emulated device is a gfx942, whose fp8 is FNUZ.
constexpr int kFnuz = 1000, kOneInFnuz = 0x40;

TEST(CublasLt, TakesBlockScalesInItsLayouts) {
  NarrowMatmul matmul(kCublasLt, kFnuz, kOneInFnuz);
  const Floats of_a{1, 2, 99, 99, 3, 4, 99, 99}, of_b{1, 2, 3, 4, 5, 6, 7, 8};
  const api::Buffer scales_a = uploaded(of_a), scales_b = uploaded(of_b);
  matmul.set_scales(5, scales_a, 4, scales_b);
  ASSERT_EQ(matmul.run(), 0);
  matmul.expect(
      [&](Wide row, Wide column, float, float) {
        return 2 * (128 * of_a[row / 128 * 4] * of_b[column] + 32 * of_a[row / 128 * 4 + 1] * of_b[4 + column]);
      },
      true);
  matmul.set_scales(2, scales_a, 2, scales_b);  // NVIDIA tiles these
  EXPECT_EQ(matmul.run(), kCublasLt.passed_on);
}

TEST(HipblasLt, TakesMxScalesAlongK) {
  NarrowMatmul matmul(kHipblasLt, kFnuz, kOneInFnuz);
  std::vector<std::uint8_t> bytes(NarrowMatmul::kRows * 5);
  for (std::size_t index = 0; index < bytes.size(); ++index) bytes[index] = 127 + index % 3;
  const api::Buffer scales = uploaded_bytes(bytes);
  matmul.set_scales(2, scales, 2, scales);
  ASSERT_EQ(matmul.run(), 0);
  matmul.expect(
      [&](Wide row, Wide column, float, float) {
        float sum = 0;
        for (int block = 0; block < 5; ++block) sum += 64 << (bytes[5 * row + block] + bytes[5 * column + block] - 254);
        return sum;
      },
      true);
  matmul.set_scales(1001, scales, 1001, scales);
  EXPECT_EQ(matmul.run(), kHipblasLt.passed_on);
}

TEST(CublasLt, ScalesIntegersByAVectorOfAlphas) {
  constexpr int kI8 = 3, kCompute32I = 72, kI32 = 10;
  NarrowMatmul matmul(kCublasLt, kI8, 3);
  const Floats alphas = small_integers(NarrowMatmul::kRows);
  const api::Buffer alpha = uploaded(alphas);
  matmul.descriptor.set(0, kCompute32I);
  matmul.descriptor.set(kCublasLt.pointer_mode, 3);
  matmul.alpha = alpha.data();
  ASSERT_EQ(matmul.run(), 0);
  matmul.expect([&](Wide row, Wide, float, float) { return alphas[row] * 9 * NarrowMatmul::kDepth; }, true);
  matmul.descriptor.set(1, kI32);
  EXPECT_EQ(matmul.run(), kCublasLt.passed_on);
}

TEST(HipblasLt, FollowsCopiesOfDescriptors) {
  LtMatmul source(kHipblasLt), copy(kHipblasLt);
  source.descriptor.set(kHipblasLt.epilogue, 2);
  ASSERT_EQ(call("_ZN13hipblaslt_ext10copyMatmulEP27hipblasLtMatmulDescOpaque_tS1_", source.descriptor.get(),
                 copy.descriptor.get()),
            0);
  ASSERT_EQ(copy.run(), 0);
  copy.expect([](Wide, Wide, float sum, float) { return std::max(2 * sum, 0.0F); });
}

TEST(HipblasLt, OffersAnAlgorithmOnlyWhereTheLibraryHasNoneAndNeverPassesItOn) {
  int preference = 0;
  LtMatmul usual(kHipblasLt);
  ASSERT_EQ(usual.ask_heuristic(&preference), 1);
  usual.descriptor.set(kHipblasLt.epilogue, kReluGradient);
  EXPECT_EQ(usual.run(), kPassedOn + kWithAlgorithm);

  LtMatmul rare(kHipblasLt, kRowsWithoutKernel);
  ASSERT_EQ(rare.ask_heuristic(&preference), 1);
  ASSERT_EQ(rare.run(), 0);
  rare.expect([](Wide, Wide, float sum, float) { return 2 * sum; });
  rare.descriptor.set(kHipblasLt.epilogue, kReluGradient);
  EXPECT_EQ(rare.run(), kPassedOn);
  EXPECT_EQ(rare.ask_heuristic(&preference), 0);
}

}  // namespace
}  // namespace gemmsmith::test
