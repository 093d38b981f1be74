#include "runtime/frontends/cublas/cublas_gemm.hpp"

#include "runtime/frontends/front_end.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/frontends/lt/numbers.hpp"

namespace gemmsmith::cublas {
namespace {

using blas::Decline;
using blas::OrReason;

constexpr blas::FrontEnd kCublas{"cuBLAS", Vendor::nvidia};

constexpr int kI32 = 10, kCompute32I = 72;
constexpr int kDefaultTensorAlgorithm = 99;
constexpr int kDefaultMath = 0, kTensorMath = 1, kTf32Math = 3;
/// Forbids adding partial sums in the output's type, which we never do.
constexpr int kFullReductionFlag = 16;

OrReason<blas::Matrix> matrix_of(const Matrix& matrix, int operation = 0) {
  return lt::data_type(matrix.type).and_then([&](DataType type) {
    return lt::operated({matrix.pointer, type, matrix.ld, matrix.stride}, operation, lt::kNvidia);
  });
}

/// Callers that predate cublasComputeType_t give a data type.
int compute_type_of(const Call& call) {
  switch (call.compute_type) {
    case kF16: return kCompute16F;
    case kF32:
    case kC32: return kCompute32F;
    case kF64:
    case kC64: return kCompute64F;
    case kI32: return kCompute32I;
    default: return call.compute_type;
  }
}

}  // namespace

Cublas::Cublas(const char* version)
    : get_stream_(blas::find_next_function<Status(void*, Stream*)>({"cublasGetStream_v2", version})),
      get_pointer_mode_(blas::find_next_function<Status(void*, int*)>({"cublasGetPointerMode_v2", version})),
      get_math_mode_(blas::find_next_function<Status(void*, int*)>({"cublasGetMathMode", version})),
      get_multiprocessor_target_(blas::find_next_function<Status(void*, int*)>({"cublasGetSmCountTarget", version})) {}

OrReason<blas::Gemm> Cublas::describe(const Call& call) const {
  const auto get = [&](auto* getter, auto& value) {
    return getter != nullptr && call.handle != nullptr && getter(call.handle, &value) == Status::success;
  };
  Stream stream = nullptr;
  int pointer_mode = 0, math_mode = 0, multiprocessors = 0;
  if (!get(get_stream_, stream) || !get(get_pointer_mode_, pointer_mode) || !get(get_math_mode_, math_mode)) {
    return Decline("the handle cannot be read");
  }
  if (get(get_multiprocessor_target_, multiprocessors) && multiprocessors != 0) {
    return Decline("the call keeps some multiprocessors free");
  }
  math_mode &= ~kFullReductionFlag;
  if (math_mode != kDefaultMath && math_mode != kTensorMath && math_mode != kTf32Math) {
    return Decline("the math mode is pedantic or emulated");
  }
  if (call.algorithm != kDefaultAlgorithm && call.algorithm != kDefaultTensorAlgorithm) {
    return Decline("the call names one of cuBLAS's algorithms");
  }

  const OrReason<blas::Matrix> a = matrix_of(call.a, call.operation_a);
  const OrReason<blas::Matrix> b = matrix_of(call.b, call.operation_b);
  const OrReason<blas::Matrix> c = matrix_of(call.c);
  for (const OrReason<blas::Matrix>* matrix : {&a, &b, &c}) {
    if (!*matrix) return Decline(matrix->error());
  }
  const OrReason<lt::Arithmetic> sums = lt::arithmetic(compute_type_of(call), a->type, c->type, lt::kNvidia);
  if (!sums) return Decline(sums.error());
  const auto place = pointer_mode == 0 ? blas::ScalarPlace::host : blas::ScalarPlace::device;
  const OrReason<Scalar> alpha = blas::read_scalar(call.alpha, sums->scalar, place, a->type);
  const OrReason<Scalar> beta = blas::read_scalar(call.beta, sums->scalar, place, a->type);
  if (!alpha || !beta) return Decline(alpha ? beta.error() : alpha.error());

  return within_limits({.m = call.m,
                        .n = call.n,
                        .k = call.k,
                        .batch = call.batch,
                        .batching = call.batching,
                        .a = *a,
                        .b = *b,
                        .c = *c,
                        .d = *c,
                        .alpha = *alpha,
                        .beta = *beta,
                        .stream = stream,
                        .allows_xf32 = sums->allows_xf32 || math_mode != kDefaultMath,
                        .workspace = workspaces.find(call.handle).value_or(std::nullopt)});
}

std::optional<Status> Cublas::serve(const Call& call) const noexcept {
  return status_of(kCublas.offer([&] { return describe(call); }));
}

}  // namespace gemmsmith::cublas
