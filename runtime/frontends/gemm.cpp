#include "runtime/frontends/gemm.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <string>

#include "logic/gemm/c_type.hpp"
#include "logic/types/host_scalar.hpp"
#include "logic/types/numeric.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/library/catalog.hpp"

namespace gemmsmith::blas {
namespace {

int part_bytes(const Matrix& matrix) { return size_of(real_type(matrix.type)); }

MatrixLayout layout_of(const Matrix& matrix, Batching batching) {
  // The pointers in an array cannot be seen from here.
  const int alignment = batching == Batching::strided ? alignment_of(address_of(matrix.pointer)) : part_bytes(matrix);
  return {matrix.ld, matrix.stride, alignment};
}

std::optional<Reason> fault_in_matrices(const Gemm& gemm, const Matrix& c) {
  if (std::min({gemm.m, gemm.n, gemm.batch}) <= 0) return "the result is empty, or a size is negative";
  const bool reads_factors = gemm.k != 0 && (!gemm.alpha.is_known_zero() || gemm.bias_gradient != 0);
  const Matrix& aux = gemm.aux ? *gemm.aux : gemm.d;
  if (c.pointer == nullptr || gemm.d.pointer == nullptr || aux.pointer == nullptr ||
      (reads_factors && (gemm.a.pointer == nullptr || gemm.b.pointer == nullptr))) {
    return "a matrix is null";
  }
  if (c.pointer == gemm.d.pointer &&
      (c.type != gemm.d.type || c.ld != gemm.d.ld || (gemm.batch > 1 && c.stride != gemm.d.stride))) {
    return "C and D are one matrix with two layouts";
  }
  if (gemm.aux && (aux.pointer == gemm.d.pointer || aux.pointer == c.pointer)) return "aux is also C or D";
  if (gemm.epilogue.aux && gemm.batch > 1 && aux.stride == 0) return "a batch has only one aux to store";
  for (const Matrix* matrix : {&gemm.a, &gemm.b, &c, &gemm.d, &aux}) {
    if (matrix->ld <= 0) return "a leading dimension is not positive";
    if (gemm.batch > 1 && matrix->stride < 0) return "a batch stride is negative";
    if (layout_of(*matrix, gemm.batching).alignment < part_bytes(*matrix)) return "a matrix is not aligned to its type";
  }
  return std::nullopt;
}

/// With the one type that kernels give C and aux.
OrReason<Epilogue> whole_epilogue(const Gemm& gemm, const Matrix& c, const GemmTypes& types) {
  const DataType type = gemm.aux ? gemm.aux->type : c.type;
  if (type != c.type && !gemm.beta.is_known_zero()) return Decline("C and aux have different types");
  const std::optional<CType> c_type = c_type_for(type, types);
  if (!c_type) return Decline("C or aux has a type that does not go with D's");
  Epilogue epilogue = gemm.epilogue;
  epilogue.c_type = *c_type;
  return epilogue;
}

}  // namespace

Reason lasting(std::string_view text) {
  constexpr std::size_t kMostTexts = 1024;
  static std::mutex mutex;
  static auto& texts = *new std::set<std::string, std::less<>>;  // Never destroyed: exit handlers may multiply.
  const std::scoped_lock lock(mutex);
  if (texts.size() == kMostTexts && !texts.contains(text)) return "another reason";
  return *texts.emplace(text).first;
}

Reason reason_for(const std::exception& error) noexcept try {
  report_forwarding(error.what());
  return lasting(error.what());
} catch (const std::bad_alloc&) {
  return "the host is out of memory";
}

OrReason<KernelCall> to_kernel_call(const Gemm& gemm, const Hardware& hardware) {
  // A C that is not read may be anything, and must not hold the choice of kernel back.
  const bool reads_c = !gemm.beta.is_known_zero();
  const Matrix& c = reads_c ? gemm.c : gemm.d;
  if (const std::optional<Reason> fault = fault_in_matrices(gemm, c)) return Decline(*fault);

  GemmTypes types{gemm.a.type, gemm.b.type, gemm.d.type};
  if (gemm.allows_xf32 && types == GemmTypes{} && info(hardware.family).has_xf32) types.a = types.b = DataType::xf32;
  // No vendor's call has been matched with our weights of 4 or 8 bits.
  if (types.widens_weights() || (types.a == DataType::i8 && types.d != DataType::i32 && !gemm.scales_integers))
    return Decline(lasting("we serve no such call for " + to_string(types)));
  const OrReason<Epilogue> epilogue = whole_epilogue(gemm, c, types);
  if (!epilogue) return Decline(epilogue.error());
  KernelCall call{{.type = {types, gemm.a.transposed, gemm.b.transposed},
                   .m = gemm.m,
                   .n = gemm.n,
                   .k = gemm.k,
                   .batch = gemm.batch,
                   .a = layout_of(gemm.a, gemm.batching),
                   .b = layout_of(gemm.b, gemm.batching),
                   .c = layout_of(c, gemm.batching),
                   .d = layout_of(gemm.d, gemm.batching),
                   .conjugate_a = gemm.a.conjugated && is_complex(types.a),
                   .conjugate_b = gemm.b.conjugated && is_complex(types.b),
                   .batching = gemm.batching,
                   .epilogue = *epilogue,
                   .reads_c = reads_c,
                   .aux = gemm.aux ? layout_of(*gemm.aux, gemm.batching) : MatrixLayout{}},
                  {.a = address_of(gemm.a.pointer),
                   .b = address_of(gemm.b.pointer),
                   .c = address_of(c.pointer),
                   .d = address_of(gemm.d.pointer),
                   .alpha = gemm.alpha,
                   .beta = gemm.beta,
                   .bias = gemm.bias,
                   .scale_a = gemm.scale_a,
                   .scale_b = gemm.scale_b,
                   .scale_d = gemm.scale_d,
                   .aux = gemm.aux ? address_of(gemm.aux->pointer) : 0,
                   .amax = gemm.amax,
                   .bias_gradient = gemm.bias_gradient,
                   .clamp_min = gemm.clamp_min,
                   .clamp_max = gemm.clamp_max}};
  call.operands.scale_a_strides = gemm.scale_a_strides;
  call.operands.scale_b_strides = gemm.scale_b_strides;
  return call;
}

OrReason<Scalar> read_scalar(const void* pointer, DataType type, ScalarPlace place, DataType input) {
  const DataType accumulator = info(input).accumulator;
  if (pointer == nullptr) return Decline("alpha or beta is null");
  if (place == ScalarPlace::host) return read_host_scalar("alpha or beta", type, pointer, accumulator);
  if (type != accumulator) return Decline("alpha and beta are halves in device memory");
  return Scalar{.address = address_of(pointer)};
}

}  // namespace gemmsmith::blas
