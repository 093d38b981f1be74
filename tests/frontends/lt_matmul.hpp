#pragma once

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "tests/frontends/front_ends.hpp"

// Calls to cuBLASLt and hipBLASLt, as a program makes them.

namespace gemmsmith::test {

/// The numbers of each library's header.
struct Header {
  std::string prefix;
  int passed_on, compute_32f, no_transpose;
  int order, batch, stride;
  int trans_a, trans_b, pointer_mode, epilogue, bias, bias_type, scale_a, scale_b, scale_d, amax, scale_mode_a;
  int aux, aux_ld, aux_stride, aux_type, scale_aux;
};
inline const Header kCublasLt{
    "cublasLt", kPassedOn + 13, 68, 0, 1, 5, 6, 3, 4, 2, 7, 8, 26, 17, 18, 20, 21, 31, 11, 12, 13, 22, 23};
inline const Header kHipblasLt{"hipblasLt", kPassedOn, 2, 111, 3,  0,  1,  0,  1,  13, 2, 3,
                               4,           5,         6, 8,   14, 31, 10, 11, 12, 22, 9};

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
  /// The library's number for the type. The values are right only for f32.
  int type = 0;

  Wide ld() const { return (by_rows ? columns : rows) + 1; }
  Wide stride() const { return ld() * (by_rows ? rows : columns); }
  Wide index(Wide matrix, Wide row, Wide column) const {
    return matrix * stride() + (by_rows ? row * ld() + column : column * ld() + row);
  }
};

inline Floats small_integers(Wide count) {
  static std::mt19937 random(1);
  Floats values(count);
  for (float& value : values) value = static_cast<int>(random() % 7) - 3;
  return values;
}

struct LtMatrix {
  LtMatrix(const Header& header, const Shape& of)
      : shape(of),
        layout(header.prefix + "MatrixLayout", shape.type, shape.rows, shape.columns, shape.ld()),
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

  float product(Wide matrix, Wide row, Wide column, bool trans_a = false, bool trans_b = false) const {
    float sum = 0;
    for (Wide step = 0; step < (trans_a ? a.shape.rows : a.shape.columns); ++step) {
      sum += a.at(matrix, row, step, trans_a) * b.at(matrix, step, column, trans_b);
    }
    return sum;
  }

  /// Checks D, padding included, against a function of the row, the column, op(A) * op(B) and C.
  void expect(const auto& element, bool trans_a = false, bool trans_b = false) const {
    Floats expected = d.values;
    for (Wide index = 0; index < d.shape.batch * d.shape.rows * d.shape.columns; ++index) {
      const Wide row = index % d.shape.rows, column = index / d.shape.rows % d.shape.columns;
      const Wide matrix = index / d.shape.rows / d.shape.columns;
      const float sum = product(matrix, row, column, trans_a, trans_b);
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

}  // namespace gemmsmith::test
