// The epilogues that training asks of cuBLASLt and hipBLASLt.

#include <gmock/gmock.h>

#include <cmath>

#include "tests/frontends/lt_matmul.hpp"

namespace gemmsmith::test {
namespace {

constexpr int kBias = 4, kReluAux = 130, kGeluAux = 160, kDgelu = 192, kDgeluBgrad = 208, kBgradA = 256, kBgradB = 512,
              kClampAux = 131200;
constexpr Wide kM = 21, kN = 13, kK = 9;

double gelu(double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }
double gelu_slope(double x) { return (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6; }

/// A matmul with an aux, and with a vector for the bias or its gradient.
struct TrainingMatmul : LtMatmul {
  TrainingMatmul(const Header& of, int epilogue, int batch = 1, bool by_rows = false, int type = 0)
      : LtMatmul(of, {kM, kK, false, batch, type}, {kK, kN, false, batch, type}, {kM, kN, by_rows, batch, type}),
        aux(of, {kM + 2, kN, false, batch}) {
    descriptor.set(header.epilogue, epilogue);
    descriptor.set(header.bias, vector.data());
    descriptor.set(header.aux, aux.memory.data());
    descriptor.set(header.aux_ld, aux.shape.ld());
    descriptor.set(header.aux_stride, aux.shape.stride());
  }

  /// Checks D and aux, padding included. Their elements are `activation(x)` and `x`.
  void expect_forward(const auto& activation) const {
    Floats wanted_d = d.values, wanted_aux = aux.values;
    for (Wide index = 0; index < d.shape.batch * kM * kN; ++index) {
      const Wide row = index % kM, column = index / kM % kN, matrix = index / kM / kN;
      const float x = 2 * product(matrix, row, column) + biases[row];
      wanted_aux[aux.shape.index(matrix, row, column)] = x;
      wanted_d[d.shape.index(matrix, row, column)] = activation(x);
    }
    EXPECT_EQ(aux.memory.download<float>(), wanted_aux);
    EXPECT_THAT(d.memory.download<float>(), testing::Pointwise(testing::FloatNear(1e-4), wanted_d));
  }

  LtMatrix aux;
  Floats biases = small_integers(kM);
  api::Buffer vector = uploaded(biases);
};

TEST_P(Lt, StoresTheInputOfGelu) {
  TrainingMatmul matmul(header, kGeluAux + kBias, 2);
  ASSERT_EQ(matmul.run(), 0);
  matmul.expect_forward(gelu);
}

TEST_P(Lt, MultipliesByGelusSlopeAndAddsUpTheRows) {
  for (const int epilogue : {kDgelu, kDgeluBgrad}) {
    TrainingMatmul matmul(header, epilogue);
    ASSERT_EQ(matmul.run(), 0);
    Floats wanted = matmul.d.values, sums(kM);
    for (Wide index = 0; index < kM * kN; ++index) {
      const Wide row = index % kM, column = index / kM;
      const float value = 2 * matmul.product(0, row, column) * gelu_slope(matmul.aux.at(0, row, column));
      wanted[matmul.d.shape.index(0, row, column)] = value;
      sums[row] += value;
    }
    EXPECT_THAT(matmul.d.memory.download<float>(), testing::Pointwise(testing::FloatNear(1e-4), wanted));
    EXPECT_THAT(matmul.vector.download<float>(),
                testing::Pointwise(testing::FloatNear(1e-3), epilogue == kDgelu ? matmul.biases : sums));
    EXPECT_EQ(matmul.aux.memory.download<float>(), matmul.aux.values);
  }
}

TEST_P(Lt, AddsUpAOrBWithoutAlpha) {
  for (const int epilogue : {kBgradA, kBgradB}) {
    TrainingMatmul matmul(header, epilogue);
    ASSERT_EQ(matmul.run(), 0);
    matmul.expect([](Wide, Wide, float sum, float) { return 2 * sum; });
    Floats wanted = matmul.biases;
    for (Wide line = 0; line < (epilogue == kBgradA ? kM : kN); ++line) {
      wanted[line] = 0;
      for (Wide step = 0; step < kK; ++step)
        wanted[line] += epilogue == kBgradA ? matmul.a.at(0, line, step) : matmul.b.at(0, step, line);
    }
    EXPECT_EQ(matmul.vector.download<float>(), wanted);
  }
}

TEST_P(Lt, PassesOnTrainingEpiloguesThatItCannotGiveAsAsked) {
  const auto passes_on = [&](TrainingMatmul&& matmul, int attribute = -1, auto... value) {
    (matmul.descriptor.set(attribute, value), ...);
    return matmul.run() == header.passed_on && matmul.d.memory.download<float>() == matmul.d.values;
  };
  const api::Buffer some = uploaded(Floats(1));
  EXPECT_FALSE(passes_on({header, kGeluAux}));
  EXPECT_TRUE(passes_on({header, kGeluAux}, header.scale_aux, some.data()));
  EXPECT_TRUE(passes_on({header, kGeluAux}, header.aux_type, 28));  // e4m3
  EXPECT_TRUE(passes_on({header, kGeluAux}, header.aux_ld, kM - 1));
  EXPECT_TRUE(passes_on({header, kGeluAux, 2}, header.aux_stride, Wide{0}));
  EXPECT_TRUE(passes_on({header, kGeluAux, 1, true}));
  EXPECT_TRUE(passes_on({header, kDgelu + kBias}));
  EXPECT_TRUE(passes_on({header, kBgradA, 2}));
  EXPECT_TRUE(passes_on({header, kBgradB}, header.scale_b, some.data()));
  constexpr int kF32 = 0, kF16 = 2;
  EXPECT_FALSE(passes_on({header, kDgeluBgrad, 1, false, kF16}));
  EXPECT_TRUE(passes_on({header, kDgeluBgrad, 1, false, kF16}, header.bias_type, kF32));
}

TEST(CublasLt, PassesOnReluWithItsMaskAndAmaxOfAWideType) {
  EXPECT_EQ(TrainingMatmul(kCublasLt, kReluAux).run(), kCublasLt.passed_on);
  TrainingMatmul matmul(kCublasLt, kBias);
  matmul.descriptor.set(kCublasLt.amax, matmul.aux.memory.data());
  EXPECT_EQ(matmul.run(), kCublasLt.passed_on);
}

TEST(HipblasLt, StoresTheInputOfReluAndOfTheClamp) {
  TrainingMatmul relu(kHipblasLt, kReluAux + kBias), clamp(kHipblasLt, kClampAux + kBias);
  ASSERT_EQ(relu.run(), 0);
  relu.expect_forward([](float x) { return std::max(x, 0.0F); });

  const api::Buffer amax = uploaded({99});
  clamp.descriptor.set(102, -7.0F);
  clamp.descriptor.set(103, 6.0F);
  clamp.descriptor.set(kHipblasLt.amax, amax.data());
  ASSERT_EQ(clamp.run(), 0);
  clamp.expect_forward([](float x) { return std::clamp(x, -7.0F, 6.0F); });
  EXPECT_EQ(amax.download<float>(), Floats{7});
}

}  // namespace
}  // namespace gemmsmith::test
