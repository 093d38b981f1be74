#include "runtime/frontends/lt/matmul.hpp"

#include <algorithm>
#include <utility>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"
#include "runtime/frontends/lt/epilogue.hpp"

namespace gemmsmith::lt {
namespace {

using blas::Gemm;
using blas::Matrix;
using blas::ScalarPlace;
using Step = OrReason<void>;

constexpr std::int32_t kColumnOrder = 0, kRowOrder = 1;
constexpr std::int32_t kStridedBatch = 0, kPointerArrayBatch = 1;

enum PointerMode : std::int32_t { kOnHost, kOnDevice, kBothVectors, kAlphaVectorBetaZero, kAlphaVectorBetaOnHost };

/// hipBLASLt's compute type of an input is another way to give a fast compute type. f32 leaves any input as it is.
bool narrows(std::int32_t input_type, const Operand& operand) {
  if (is_default(input_type) || data_type(input_type) == DataType::f32) return false;
  const OrReason<DataType> from = data_type(operand.layout.type);
  const OrReason<DataType> to = data_type(input_type);
  return !from || !to || (*to != *from && bits_of(*to) < std::max(bits_of(*from), 16));
}

/// Builds the Gemm a step at a time. Each step may decline.
class Translation {
 public:
  Translation(const Matmul& matmul, const Dialect& dialect)
      : matmul_(matmul), descriptor_(matmul.descriptor), dialect_(dialect) {
    gemm_.stream = matmul.stream;
    gemm_.workspace = matmul.workspace;
  }

  OrReason<Gemm> run() {
    for (const auto step :
         {&Translation::check_attributes, &Translation::take_matrices, &Translation::take_sizes,
          &Translation::take_scalars, &Translation::take_epilogue, &Translation::take_input_scales,
          &Translation::take_block_scales, &Translation::take_output_scales, &Translation::store_by_columns}) {
      if (const Step result = (this->*step)(); !result) return Decline(result.error());
    }
    return gemm_;
  }

 private:
  Step check_attributes() {
    if (descriptor_.unknown >= 0) return decline_number("descriptor attribute", descriptor_.unknown);
    if (descriptor_.multiprocessors != 0) return Decline("the call keeps some multiprocessors free");
    if (narrows(descriptor_.input_type_a, matmul_.a) || narrows(descriptor_.input_type_b, matmul_.b)) {
      return Decline("the call lets its inputs be narrowed");
    }
    return {};
  }

  /// A matrix in row order is the transpose of one in column order.
  OrReason<Matrix> matrix(const Operand& operand, int operation) const {
    const Layout& layout = operand.layout;
    if (layout.unknown >= 0) return decline_number("layout attribute", layout.unknown);
    if (layout.order != kColumnOrder && layout.order != kRowOrder) return decline_number("order", layout.order);
    if (layout.batch != matmul_.d.layout.batch || layout.batch_mode != matmul_.d.layout.batch_mode) {
      return Decline("the matrices have different batches");
    }
    return data_type(layout.type).and_then([&](DataType type) {
      return operated({operand.pointer, type, layout.ld, layout.stride, layout.order == kRowOrder}, operation,
                      dialect_);
    });
  }

  Step take_matrices() {
    const OrReason<Matrix> a = matrix(matmul_.a, descriptor_.operation_a);
    const OrReason<Matrix> b = matrix(matmul_.b, descriptor_.operation_b);
    const OrReason<Matrix> c = matrix(matmul_.c, dialect_.no_transpose);
    const OrReason<Matrix> d = matrix(matmul_.d, dialect_.no_transpose);
    for (const OrReason<Matrix>* one : {&a, &b, &c, &d}) {
      if (!*one) return Decline(one->error());
    }
    if (c->transposed != d->transposed) return Decline("C and D have different orders");
    std::tie(gemm_.a, gemm_.b, gemm_.c, gemm_.d) = std::tie(*a, *b, *c, *d);
    return {};
  }

  Step take_sizes() {
    const auto shape = [&](const Operand& operand, int operation) {
      const Layout& layout = operand.layout;
      return operation == dialect_.no_transpose ? std::pair(layout.rows, layout.columns)
                                                : std::pair(layout.columns, layout.rows);
    };
    const auto [m, k] = shape(matmul_.a, descriptor_.operation_a);
    const auto [depth, n] = shape(matmul_.b, descriptor_.operation_b);
    if (depth != k || shape(matmul_.c, dialect_.no_transpose) != std::pair(m, n) ||
        shape(matmul_.d, dialect_.no_transpose) != std::pair(m, n)) {
      return Decline("the shapes of the matrices do not agree");
    }
    const Layout& d = matmul_.d.layout;
    if (d.batch_mode != kStridedBatch && d.batch_mode != kPointerArrayBatch) {
      return decline_number("batch mode", d.batch_mode);
    }
    std::tie(gemm_.m, gemm_.n, gemm_.k, gemm_.batch) = std::tie(m, n, k, d.batch);
    gemm_.batching = d.batch_mode == kStridedBatch ? Batching::strided : Batching::pointer_array;
    return {};
  }

  bool has_alpha_vector() const {
    return descriptor_.pointer_mode == kAlphaVectorBetaZero || descriptor_.pointer_mode == kAlphaVectorBetaOnHost;
  }

  Step take_scalars() {
    const std::int32_t mode = descriptor_.pointer_mode;
    if (mode != kOnHost && mode != kOnDevice && !has_alpha_vector()) return decline_number("pointer mode", mode);
    OrReason<Arithmetic> sums = arithmetic(descriptor_.compute_type, gemm_.a.type, gemm_.d.type, dialect_);
    gemm_.scales_integers = sums && gemm_.a.type == DataType::i8 && gemm_.d.type != DataType::i32;
    if (gemm_.scales_integers) sums->scalar = DataType::f32;
    if (!sums) return Decline(sums.error());
    if (data_type(descriptor_.scale_type) != sums->scalar) return Decline("alpha and beta lack the compute type");
    gemm_.allows_xf32 = sums->allows_xf32;

    const ScalarPlace place = mode == kOnDevice ? ScalarPlace::device : ScalarPlace::host;
    const auto read = [&](const void* scalar) {
      return blas::read_scalar(scalar, sums->scalar, place, gemm_.scales_integers ? DataType::f32 : gemm_.a.type);
    };
    const OrReason<Scalar> alpha = has_alpha_vector() ? Scalar{1} : read(matmul_.alpha);
    const OrReason<Scalar> beta = mode == kAlphaVectorBetaZero ? Scalar{0} : read(matmul_.beta);
    if (!alpha || !beta) return Decline(alpha ? beta.error() : alpha.error());
    if (has_alpha_vector() && (matmul_.alpha == nullptr || sums->scalar != DataType::f32)) {
      return Decline("the vector of alphas is null or not f32");
    }
    gemm_.alpha = *alpha;
    gemm_.beta = *beta;
    return {};
  }

  Step take_epilogue() { return add_epilogue(gemm_, descriptor_, dialect_); }

  OrReason<ScaleMode> scale_mode(std::int32_t mode, DeviceAddress scale) const {
    const auto blocks = std::ranges::find(dialect_.block_scales, mode, &ScaleModeCode::number);
    if (blocks != dialect_.block_scales.end()) {
      if (scale == 0) return Decline("block scales are null");
      return blocks->mode;
    }
    if (mode != kTensorScale && mode != kVectorScale) return decline_number("scale mode", mode);
    if (scale == 0) return ScaleMode::none;
    return mode == kTensorScale ? ScaleMode::tensor : ScaleMode::vector;
  }

  Step take_input_scales() {
    const OrReason<ScaleMode> a = scale_mode(descriptor_.scale_mode_a, descriptor_.scale_a);
    const OrReason<ScaleMode> b = scale_mode(descriptor_.scale_mode_b, descriptor_.scale_b);
    if (!a || !b) return Decline(a ? b.error() : a.error());
    if ((*a != ScaleMode::none || *b != ScaleMode::none) && !dialect_.scales_any_type && !is_fp8(gemm_.a.type)) {
      return Decline("the inputs have scales but are not 8-bit floats");
    }
    // cuBLASLt steps through vectors of scales with the batch, and our kernels share them.
    if ((*a == ScaleMode::vector || *b == ScaleMode::vector) && gemm_.batch > 1) {
      return Decline("a batch has vectors of scales");
    }
    gemm_.epilogue.scale_a = *a;
    gemm_.epilogue.scale_b = *b;
    gemm_.scale_a = descriptor_.scale_a;
    gemm_.scale_b = descriptor_.scale_b;
    if (!has_alpha_vector()) return {};

    // The alphas scale the rows, as a vector for A does. One scale for all of A can then take alpha's place.
    if (*a == ScaleMode::vector || is_block(*a)) return Decline("alpha is a vector, and A has more than one scale");
    if (*a == ScaleMode::tensor) gemm_.alpha = {.address = descriptor_.scale_a};
    gemm_.epilogue.scale_a = ScaleMode::vector;
    gemm_.scale_a = blas::address_of(matmul_.alpha);
    return {};
  }

  /// The vendors document the layouts for this case alone.
  Step take_block_scales() {
    Epilogue& epilogue = gemm_.epilogue;
    if (!is_block(epilogue.scale_a) && !is_block(epilogue.scale_b)) {
      if (gemm_.a.type == DataType::e2m1) return Decline("inputs of e2m1 have no block scales");
      return {};
    }
    const bool has_rows =
        matmul_.a.layout.order == kRowOrder || matmul_.b.layout.order == kRowOrder || gemm_.d.transposed;
    if (has_rows || !gemm_.a.transposed || gemm_.b.transposed || gemm_.batch > 1)
      return Decline("block scales come with a batch, or with another order than TN");
    if (epilogue.scale_a == ScaleMode::mx ? gemm_.k % kMxDepth != 0 : (gemm_.m | gemm_.n) % kScalePadding != 0)
      return Decline("the sizes leave the layout of the block scales open");
    const auto strides = [&](ScaleMode mode, std::int64_t lines) -> ScaleStrides {
      if (mode == ScaleMode::mx) return {gemm_.k / kMxDepth, 1};
      if (mode == ScaleMode::block_1x128) return {1, lines};
      return {round_up(ceil_div(gemm_.k, kProductBlockDepth), kScalePadding), 1};
    };
    epilogue.strided_scales = true;
    gemm_.scale_a_strides = strides(epilogue.scale_a, gemm_.m);
    gemm_.scale_b_strides = strides(epilogue.scale_b, gemm_.n);
    return {};
  }

  Step take_output_scales() {
    const bool scales_c = descriptor_.scale_c != 0 && !gemm_.beta.is_known_zero();
    if ((scales_c || descriptor_.scale_d != 0) && !is_fp8(gemm_.d.type)) {
      return Decline("C or D has a scale but is not an 8-bit float");
    }
    gemm_.epilogue.scale_d = descriptor_.scale_d != 0;
    gemm_.scale_d = descriptor_.scale_d;
    if (!scales_c) return {};
    if (gemm_.beta.address != 0 || gemm_.beta.real != 1) return Decline("C has a scale, and beta is not 0 or 1");
    gemm_.beta = {.address = descriptor_.scale_c};
    return {};
  }

  /// A D in row order is the transposed product, with A and B changing places.
  Step store_by_columns() {
    if (!gemm_.d.transposed) return {};
    if (gemm_.bias != 0 || gemm_.bias_gradient != 0 || gemm_.aux) {
      return Decline("D is in row order and has a bias or aux");
    }
    std::swap(gemm_.m, gemm_.n);
    std::swap(gemm_.a, gemm_.b);
    std::swap(gemm_.scale_a, gemm_.scale_b);
    std::swap(gemm_.epilogue.scale_a, gemm_.epilogue.scale_b);
    for (Matrix* matrix : {&gemm_.a, &gemm_.b, &gemm_.c, &gemm_.d}) matrix->transposed = !matrix->transposed;
    return {};
  }

  const Matmul& matmul_;
  const Descriptor& descriptor_;
  const Dialect& dialect_;
  Gemm gemm_;
};

}  // namespace

OrReason<Gemm> describe(const Matmul& matmul, const Dialect& dialect) { return Translation(matmul, dialect).run(); }

}  // namespace gemmsmith::lt
