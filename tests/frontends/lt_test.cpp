// The front ends of cuBLASLt and hipBLASLt.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "tests/frontends/front_ends.hpp"

namespace gemmsmith::test {
namespace {

/// The numbers of each library's header.
struct Header {
  std::string prefix;
  int passed_on, compute_32f, no_transpose;
  int order, batch, stride;
  int trans_a, trans_b, pointer_mode, epilogue, bias, bias_type, scale_a, scale_b, scale_d, amax, scale_mode_a, aux;
};
const Header kCublasLt{"cublasLt", kPassedOn + 13, 68, 0, 1, 5, 6, 3, 4, 2, 7, 8, 26, 17, 18, 20, 21, 31, 11};
const Header kHipblasLt{"hipblasLt", kPassedOn, 2, 111, 3, 0, 1, 0, 1, 13, 2, 3, 4, 5, 6, 8, 14, 31, 10};

/// A descriptor or layout.
class LtObject {
 public:
  template <class... Arguments>
  explicit LtObject(std::string stem, Arguments... arguments) : stem_(std::move(stem)) {
    EXPECT_EQ(call(stem_ + "Create", &handle_, arguments...), 0);
  }
  LtObject(const LtObject&) = delete;
  LtObject& operator=(const LtObject&) = delete;
  ~LtObject() { call(stem_ + "Destroy", handle_); }

  void* get() const { return handle_; }
  void set(int number, auto value) const {
    EXPECT_EQ(call(stem_ + "SetAttribute", handle_, number, &value, sizeof value), 0);
  }

 private:
  std::string stem_;
  void* handle_ = nullptr;
};

struct Shape {
  Wide rows, columns;
  bool by_rows = false;
  int batch = 1;

  Wide ld() const { return (by_rows ? columns : rows) + 1; }
  Wide stride() const { return ld() * (by_rows ? rows : columns); }
  Wide index(Wide matrix, Wide row, Wide column) const {
    return matrix * stride() + (by_rows ? row * ld() + column : column * ld() + row);
  }
};

Floats small_integers(Wide count) {
  static std::mt19937 random(1);
  Floats values(count);
  for (float& value : values) value = static_cast<int>(random() % 7) - 3;
  return values;
}

struct LtMatrix {
  LtMatrix(const Header& header, const Shape& of)
      : shape(of),
        layout(header.prefix + "MatrixLayout", 0, shape.rows, shape.columns, shape.ld()),
        values(small_integers(shape.stride() * shape.batch)),
        memory(uploaded(values)) {
    layout.set(header.order, int{shape.by_rows});
    layout.set(header.batch, shape.batch);
    layout.set(header.stride, shape.stride());
  }

  float at(Wide matrix, Wide row, Wide column, bool transposed = false) const {
    return values[transposed ? shape.index(matrix, column, row) : shape.index(matrix, row, column)];
  }

  Shape shape;
  LtObject layout;
  Floats values;
  api::Buffer memory;
};

/// An f32 matmul, which is 2 * A * B until a test changes it.
struct LtMatmul {
  LtMatmul(const Header& of, const Shape& shape_a, const Shape& shape_b, const Shape& shape_d)
      : header(of), a(of, shape_a), b(of, shape_b), c(of, shape_d), d(of, shape_d) {}
  explicit LtMatmul(const Header& of, Wide m = 3, Wide k = 5) : LtMatmul(of, {m, k}, {k, 2}, {m, 2}) {}

  int run() {
    return call(header.prefix + "Matmul", this, descriptor.get(), alpha, a.memory.data(), a.layout.get(),
                b.memory.data(), b.layout.get(), beta, c.memory.data(), c.layout.get(), d.memory.data(), d.layout.get(),
                algorithm, workspace, workspace_bytes, kNull);
  }

  /// Runs with the heuristic's first result, if it has one.
  int ask_heuristic(void* preference) {
    int found = 0;
    EXPECT_EQ(call(header.prefix + "MatmulAlgoGetHeuristic", this, descriptor.get(), a.layout.get(), b.layout.get(),
                   c.layout.get(), d.layout.get(), preference, 1, &result, &found),
              0);
    algorithm = &result;
    return found;
  }

  /// Checks D, padding included, against a function of the row, the column, op(A) * op(B) and C.
  void expect(const auto& element, bool trans_a = false, bool trans_b = false) const {
    Floats expected = d.values;
    for (Wide index = 0; index < d.shape.batch * d.shape.rows * d.shape.columns; ++index) {
      const Wide row = index % d.shape.rows, column = index / d.shape.rows % d.shape.columns;
      const Wide matrix = index / d.shape.rows / d.shape.columns;
      float sum = 0;
      for (Wide step = 0; step < (trans_a ? a.shape.rows : a.shape.columns); ++step) {
        sum += a.at(matrix, row, step, trans_a) * b.at(matrix, step, column, trans_b);
      }
      expected[d.shape.index(matrix, row, column)] = element(row, column, sum, c.at(matrix, row, column));
    }
    EXPECT_EQ(d.memory.download<float>(), expected);
  }

  static constexpr float kTwo = 2, kZero = 0;
  const Header& header;
  LtObject descriptor{header.prefix + "MatmulDesc", header.compute_32f, 0};
  LtMatrix a, b, c, d;
  const void* alpha = &kTwo;
  const void* beta = &kZero;
  std::array<Wide, 12> result{};
  const void* algorithm = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

class Lt : public testing::TestWithParam<const Header*> {
 protected:
  const Header& header = *GetParam();
};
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
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, 160); },
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.epilogue, 4); },  // without a bias
      [&](LtMatmul& matmul) { matmul.descriptor.set(header.amax, some.data()); },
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
  usual.descriptor.set(kHipblasLt.epilogue, 160);
  EXPECT_EQ(usual.run(), kPassedOn + kWithAlgorithm);

  LtMatmul rare(kHipblasLt, kRowsWithoutKernel);
  ASSERT_EQ(rare.ask_heuristic(&preference), 1);
  ASSERT_EQ(rare.run(), 0);
  rare.expect([](Wide, Wide, float sum, float) { return 2 * sum; });
  rare.descriptor.set(kHipblasLt.epilogue, 160);
  EXPECT_EQ(rare.run(), kPassedOn);
  EXPECT_EQ(rare.ask_heuristic(&preference), 0);
}

}  // namespace
}  // namespace gemmsmith::test
