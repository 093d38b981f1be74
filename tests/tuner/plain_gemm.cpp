#include "tests/tuner/plain_gemm.hpp"

#include <algorithm>

#include "logic/gemm/block_scales.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::test {
namespace {

using Complex = std::complex<double>;

Complex load(DataType type, DeviceAddress address) {
  const double real = load_number(type, host(address));
  return {real, is_complex(type) ? load_number(type, host(address) + size_of(type) / 2) : 0};
}

double gelu(double x) { return x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2; }
double sigmoid(double x) { return (1 + std::tanh(x / 2)) / 2; }

/// One matrix of a batch, or one group.
struct Product {
  const PlainGemm& gemm;
  const Operands& operands;
  std::int64_t matrix, first_step, last_step;
  const Problem& problem = gemm.problem;
  const GemmTypes& types = problem.type.types;
  const Epilogue& epilogue = problem.epilogue;

  DeviceAddress element(DeviceAddress base, const MatrixLayout& layout, DataType type, std::int64_t row,
                        std::int64_t column) const {
    const DeviceAddress start = problem.batching == Batching::pointer_array
                                    ? reinterpret_cast<DeviceAddress*>(base)[matrix]
                                    : base + matrix * layout.stride * size_of(type);
    return start + (column * layout.ld + row) * size_of(type);
  }
  Complex factor(DeviceAddress base, const MatrixLayout& layout, DataType type, std::int64_t row,
                 std::int64_t column) const {
    if (bits_of(type) >= 8) return load(type, element(base, layout, type, row, column));
    const std::byte code = *host(base + (matrix * layout.stride + column * layout.ld) / 2 + row / 2) >> row % 2 * 4;
    return load_number(type, &code);
  }
  double block_term(Role role, DeviceAddress base, std::int64_t line, std::int64_t l) const {
    const BlockScales block = block_scales(role == Role::scale_a ? epilogue.scale_a : epilogue.scale_b, types);
    if (!block) return 1;
    const ScaleStrides& strides = operands.*strides_of_scales(role);
    const bool is_shared = role == Role::scale_b && problem.batching == Batching::column_groups;
    const std::int64_t index = (is_shared ? 0 : matrix) * operands.*info(role).group_stride +
                               line / block.lines * strides.line + l / block.depth * strides.depth;
    return load(block.type, base + index * size_of(block.type)).real();
  }
  Complex a(std::int64_t i, std::int64_t l) const {
    const bool trans = problem.type.trans_a;
    const Complex code = factor(operands.a, problem.a, types.a, trans ? l : i, trans ? i : l);
    if (!is_quantised(problem)) return code;
    const double value = code.real() * block_term(Role::scale_a, operands.scale_a, i, l) +
                         (epilogue.zero_a ? block_term(Role::scale_a, operands.zero_a, i, l) : 0);
    return types.widens_weights() ? round_to(types.b, value) : value;
  }
  Complex b(std::int64_t l, std::int64_t j) const {
    const bool trans = problem.type.trans_b;
    return factor(operands.b, problem.b, types.b, trans ? j : l, trans ? l : j) *
           block_term(Role::scale_b, operands.scale_b, j, l);
  }
  DeviceAddress d(std::int64_t i, std::int64_t j) const { return element(operands.d, problem.d, types.d, i, j); }
  DeviceAddress aux(std::int64_t i, std::int64_t j) const {
    return element(operands.aux, problem.aux, problem.type_of_c(), i, j);
  }

  Complex rounded(Complex value) const {
    return {round_to(types.compute(), value.real()), round_to(types.compute(), value.imag())};
  }
  Complex scalar(const Scalar& value) const {
    return value.address != 0 ? load(types.compute(), value.address) : Complex(value.real, value.imaginary);
  }
  double scale(ScaleMode mode, DeviceAddress address, std::int64_t stride, std::int64_t index) const {
    if (!is_outer(mode)) return 1;
    return load(DataType::f32, address + 4 * (matrix * stride + (mode == ScaleMode::vector ? index : 0))).real();
  }

  Complex sum(std::int64_t i, std::int64_t j) const {
    Complex total;
    for (std::int64_t l = first_step; l < last_step; ++l) {
      total = rounded(total + (problem.conjugate_a ? conj(a(i, l)) : a(i, l)) *
                                  (problem.conjugate_b ? conj(b(l, j)) : b(l, j)));
    }
    return total;
  }

  Complex before_activation(std::int64_t i, std::int64_t j) const {
    const Complex alpha =
        rounded(scalar(operands.alpha) * scale(epilogue.scale_a, operands.scale_a, operands.scale_a_stride, i) *
                scale(epilogue.scale_b, operands.scale_b, operands.scale_b_stride, j));
    const Complex beta = scalar(operands.beta);
    Complex value = alpha == 0.0 ? 0 : rounded(alpha * sum(i, j));
    if (beta != 0.0 || gemm.always_reads_c) {
      value =
          rounded(value + beta * load(problem.type_of_c(), element(operands.c, problem.c, problem.type_of_c(), i, j)));
    }
    if (epilogue.bias != BiasMode::none) {
      const DataType type = epilogue.bias == BiasMode::f32 ? DataType::f32 : types.d;
      const std::int64_t index = matrix * operands.bias_stride + (epilogue.bias_along_n ? j : i);
      value = rounded(value + load(type, operands.bias + index * size_of(type)));
    }
    if (epilogue.aux) store_number(problem.type_of_c(), value.real(), host(aux(i, j)));
    return value;
  }

  Complex after_activation(std::int64_t i, std::int64_t j) const {
    const bool gated = is_gated(epilogue.activation);
    const Complex value = before_activation(gated ? 2 * i : i, j);
    const double x = value.real(), up = gated ? before_activation(2 * i + 1, j).real() : 0;
    switch (epilogue.activation) {
      case Activation::none: break;
      case Activation::relu: return std::max(x, 0.0);
      case Activation::gelu: return gelu(x);
      case Activation::silu: return x * sigmoid(x);
      case Activation::sigmoid: return sigmoid(x);
      case Activation::clamp: return std::clamp<double>(x, operands.clamp_min, operands.clamp_max);
      case Activation::dgelu: {
        const double at = load(problem.type_of_c(), aux(i, j)).real();
        return x * (gelu(at + 1e-5) - gelu(at - 1e-5)) / 2e-5;
      }
      case Activation::swiglu: return x * sigmoid(x) * up;
      case Activation::clamped_swiglu:
        return std::min(x, 7.0) * sigmoid(1.702 * std::min(x, 7.0)) * (std::clamp(up, -7.0, 7.0) + 1);
    }
    return value;
  }

  /// Returns the magnitude before D's scale.
  double store(std::int64_t i, std::int64_t j) const {
    const Complex value = rounded(after_activation(i, j));
    const double scale_d = epilogue.scale_d ? load(DataType::f32, operands.scale_d).real() : 1;
    store_number(types.d, rounded(value * scale_d).real(), host(d(i, j)));
    if (is_complex(types.d)) store_number(types.d, value.imag(), host(d(i, j)) + size_of(types.d) / 2);
    return std::abs(value);
  }

  void store_bias_gradient() const {
    const BiasGradient of = epilogue.bias_gradient;
    const DataType type = epilogue.bias_gradient_type == GradientType::f32 ? DataType::f32 : types.d;
    for (std::int64_t line = 0; line < (of == BiasGradient::b ? problem.n : problem.m); ++line) {
      Complex total;
      for (std::int64_t at = 0; at < (of == BiasGradient::d ? problem.n : problem.k); ++at) {
        total = rounded(total + (of == BiasGradient::a   ? a(line, at)
                                 : of == BiasGradient::b ? b(at, line)
                                                         : load(types.d, d(line, at))));
      }
      store_number(type, total.real(), host(operands.bias_gradient) + line * size_of(type));
    }
  }
};

}  // namespace

void PlainGemm::operator()(const Operands& operands) const {
  const bool cuts_k = problem.batching == Batching::depth_groups;
  double amax = 0;
  std::int64_t begin = 0, end = 0;
  for (std::int64_t matrix = 0; matrix < problem.batch; ++matrix) {
    begin = problem.batching == Batching::column_groups || cuts_k ? end : 0;
    end = problem.is_grouped() ? reinterpret_cast<const std::int32_t*>(operands.groups)[matrix] : problem.n;
    // Along k, a group begins at the end before it even if that one fell.
    end = std::clamp(end, cuts_k ? 0 : begin, cuts_k ? problem.k : problem.n);
    const Product product{*this, operands, matrix, cuts_k ? begin : 0, cuts_k ? std::max(begin, end) : steps};
    for (std::int64_t j = cuts_k ? 0 : begin; j < (cuts_k ? problem.n : end); ++j) {
      for (std::int64_t i = 0; i < problem.rows_d(); ++i) amax = std::max(amax, product.store(i, j));
    }
    if (problem.epilogue.bias_gradient != BiasGradient::none) product.store_bias_gradient();
  }
  if (problem.epilogue.amax) store_number(DataType::f32, amax, host(operands.amax));
}

}  // namespace gemmsmith::test
