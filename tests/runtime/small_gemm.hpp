#pragma once

// What the tests of the public API share. They use it through its C++ layer.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/logic/einsum.hpp"
#include "tests/logic/expect_error.hpp"
#include "tests/runtime/gpu.hpp"

namespace gemmsmith::test {

using api::Buffer;
using api::Plan;
using api::Tensor;
using Floats = std::vector<float>;

inline Tensor public_tensor(const TensorDescriptor& tensor) {
  return Tensor(static_cast<gemmsmith_type>(tensor.type()), tensor.sizes(), tensor.strides(), tensor.offset());
}

template <class T = float>
Buffer uploaded(const std::vector<T>& values) {
  return {shared_context(), values};
}

inline Buffer workspace_for(const Plan& plan) { return {shared_context(), plan.workspace_bytes()}; }

/// A packed f32 GEMM of small whole numbers, whose A, B and D have the uids 1, 2 and 3.
struct Gemm {
  Gemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, int seed = 1)
      : m(rows), n(columns), k(depth), a(m * k), b(k * n), product(m * n) {
    Random random(seed);
    for (float& value : a) value = uniform(random, -3, 3);
    for (float& value : b) value = uniform(random, -3, 3);
    for (std::int64_t index = 0; index < m * n; ++index) {
      for (std::int64_t step = 0; step < k; ++step) product[index] += a[index % m + step * m] * b[step + index / m * k];
    }
  }

  api::Operation operation() const {
    api::Operation gemm = api::Operation::gemm();
    gemm.tensor(GEMMSMITH_A, 1, Tensor(GEMMSMITH_F32, {m, k}))
        .tensor(GEMMSMITH_B, 2, Tensor(GEMMSMITH_F32, {k, n}))
        .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F32, {m, n}));
    return gemm;
  }

  /// D starts as ones.
  Floats run(const Plan& plan, std::vector<gemmsmith_binding> bindings = {}, bool with_workspace = true) const {
    const std::array buffers{uploaded(a), uploaded(b), uploaded(Floats(m * n, 1))};
    for (int uid = 1; uid <= 3; ++uid) bindings.push_back({uid, buffers[uid - 1].data()});
    const Buffer workspace(shared_context(), with_workspace ? plan.workspace_bytes() : 0);
    plan.execute(bindings, workspace.data(), workspace.bytes());
    return buffers[2].download<float>();
  }

  Floats mapped(const std::function<float(float, std::int64_t, std::int64_t)>& of_product_row_column) const {
    Floats values(product.size());
    for (std::int64_t index = 0; index < m * n; ++index) {
      values[index] = of_product_row_column(product[index], index % m, index / m);
    }
    return values;
  }

  std::int64_t m, n, k;
  Floats a, b, product;
};

inline Plan plan_of(const api::Operation& operation) { return {shared_context(), operation}; }

/// Long enough a sum for the best solution to split it.
inline const Gemm& deep_gemm() {
  static const Gemm gemm(16, 8, 8192);
  return gemm;
}

}  // namespace gemmsmith::test
