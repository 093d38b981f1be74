#include "runtime/frontends/rocblas/rocblas_gemm.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <variant>

#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"
#include "runtime/frontends/front_end.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::rocblas {
namespace {

constexpr blas::FrontEnd kRocblas{"rocBLAS", Vendor::amd};

constexpr std::uint32_t kUseCuEfficiencyFlag = 2;  // a hint
constexpr std::uint32_t kFp16AltImplFlag = 4;      // keeps denormals, which only gfx90a flushes

/// What the caller has set on its handle, which stays rocBLAS's.
struct HandleState {
  Stream stream = nullptr;
  bool scalars_on_device = false;
  bool allows_xf32 = false;
  bool is_size_query = false;
};

template <class Signature>
Signature* find_getter(const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  return reinterpret_cast<Signature*>(symbol != nullptr ? symbol : blas::find_next_symbol({name}));
}

HandleState read_handle(void* handle) {
  static auto* const get_stream = find_getter<int(void*, Stream*)>("rocblas_get_stream");
  static auto* const get_pointer_mode = find_getter<int(void*, int*)>("rocblas_get_pointer_mode");
  static auto* const get_math_mode = find_getter<int(void*, int*)>("rocblas_get_math_mode");
  static auto* const is_size_query = find_getter<bool(void*)>("rocblas_is_device_memory_size_query");
  Stream stream = nullptr;
  int pointer_mode = 0;
  int math_mode = 0;
  if (get_stream == nullptr || get_pointer_mode == nullptr || get_stream(handle, &stream) != 0 ||
      get_pointer_mode(handle, &pointer_mode) != 0) {
    throw Error(ErrorKind::environment, "cannot read the rocBLAS handle's stream and pointer mode");
  }
  if (get_math_mode != nullptr) get_math_mode(handle, &math_mode);  // older releases lack it
  return {stream, pointer_mode == 1, math_mode == 1, is_size_query != nullptr && is_size_query(handle)};
}

struct TypeCombination {
  Type input, output, compute;
  GemmTypes types;
  DataType scalar;
};

// clang-format off
constexpr TypeCombination kCombinations[] = {
    {Type::f16,  Type::f16,  Type::f16, {DataType::f16,  DataType::f16,  DataType::f16},  DataType::f16},
    {Type::f16,  Type::f16,  Type::f32, {DataType::f16,  DataType::f16,  DataType::f16},  DataType::f32},
    {Type::f16,  Type::f32,  Type::f32, {DataType::f16,  DataType::f16,  DataType::f32},  DataType::f32},
    {Type::bf16, Type::bf16, Type::f32, {DataType::bf16, DataType::bf16, DataType::bf16}, DataType::f32},
    {Type::bf16, Type::f32,  Type::f32, {DataType::bf16, DataType::bf16, DataType::f32},  DataType::f32},
    {Type::i8,   Type::i32,  Type::i32, {DataType::i8,   DataType::i8,   DataType::i32},  DataType::i32},
    {Type::f32,  Type::f32,  Type::f32, {DataType::f32,  DataType::f32,  DataType::f32},  DataType::f32},
    {Type::f64,  Type::f64,  Type::f64, {DataType::f64,  DataType::f64,  DataType::f64},  DataType::f64},
    {Type::c32,  Type::c32,  Type::c32, {DataType::c32,  DataType::c32,  DataType::c32},  DataType::c32},
    {Type::c64,  Type::c64,  Type::c64, {DataType::c64,  DataType::c64,  DataType::c64},  DataType::c64},
};
// clang-format on

const TypeCombination* find_combination(const Call& call) {
  if (call.a.type != call.b.type || call.c.type != call.d().type) return nullptr;
  const auto* found = std::ranges::find_if(kCombinations, [&](const TypeCombination& known) {
    return known.input == call.a.type && known.output == call.c.type && known.compute == call.scalar_type();
  });
  return found == std::end(kCombinations) ? nullptr : found;
}

/// The status of a call that ends before any pointer is looked at.
std::optional<Status> check_sizes(const Call& call) {
  for (const Transpose trans : {call.trans_a, call.trans_b}) {
    if (trans < Transpose::none || trans > Transpose::conjugate) return Status::invalid_value;
  }
  if (std::min({call.m, call.n, call.k, call.batch}) < 0 ||
      call.a.ld < (call.trans_a == Transpose::none ? call.m : call.k) ||
      call.b.ld < (call.trans_b == Transpose::none ? call.k : call.n) || call.c.ld < call.m || call.d().ld < call.m) {
    return Status::invalid_size;
  }
  if (call.m == 0 || call.n == 0 || call.batch == 0) return Status::success;
  return std::nullopt;
}

std::optional<Status> check_in_place(const Call& call) {
  const Matrix& d = call.d();
  if (d.pointer == nullptr || call.c.pointer != d.pointer) return std::nullopt;
  if (call.c.ld != d.ld || call.c.stride != d.stride) return Status::invalid_size;
  if (call.c.type != d.type) return Status::invalid_value;
  return std::nullopt;
}

/// The status of a call that ends for its pointers, or because it has nothing to do.
std::optional<Status> check_pointers(const Call& call, const Scalar& alpha, const Scalar& beta) {
  if (call.beta == nullptr) return Status::invalid_pointer;
  const bool multiplies = call.k != 0 && (call.alpha == nullptr || !alpha.is_known_zero());
  const bool beta_is_one = beta.address == 0 && beta.real == 1 && beta.imaginary == 0;
  if (!call.extension && beta_is_one && !multiplies) return Status::success;
  if (call.d().pointer == nullptr || (call.c.pointer == nullptr && !beta.is_known_zero()) ||
      (multiplies && (call.alpha == nullptr || call.a.pointer == nullptr || call.b.pointer == nullptr))) {
    return Status::invalid_pointer;
  }
  return check_in_place(call);
}

/// rocBLAS waits for scalars in device memory. Our kernels load them, unless they are halves or decide a check.
Scalar read_scalar(const void* scalar, const Call& call, const TypeCombination& types, const HandleState& handle,
                   Device& device) {
  if (scalar == nullptr) return {};
  const DataType compute = types.types.compute();
  if (!handle.scalars_on_device) return read_host_scalar("a scalar", types.scalar, scalar, compute);
  if (types.scalar == compute && call.a.pointer != nullptr && call.b.pointer != nullptr && call.c.pointer != nullptr) {
    return {.address = blas::address_of(scalar)};
  }
  std::array<double, 2> copy{};
  device.download(copy.data(), blas::address_of(scalar), static_cast<std::size_t>(size_of(types.scalar)),
                  handle.stream);
  return read_host_scalar("a scalar", types.scalar, copy.data(), compute);
}

std::optional<blas::Reason> why_it_needs_rocblas(const Call& call, const Hardware& hardware) {
  static const bool checks_numerics = environment_variable("ROCBLAS_CHECK_NUMERICS").value_or("0") != "0";
  if (checks_numerics) return "ROCBLAS_CHECK_NUMERICS is set";
  if (!call.extension) return std::nullopt;
  const auto& [d, compute, algorithm, solution_index, flags] = *call.extension;
  if (algorithm != 0 && solution_index != 0) return "the call names one of rocBLAS's solutions";
  const std::uint32_t harmless = kUseCuEfficiencyFlag | (hardware.family == Family::cdna2 ? 0 : kFp16AltImplFlag);
  if ((flags & ~harmless) != 0) return "the call has a flag that we do not implement";
  return std::nullopt;
}

/// rocBLAS takes a leading dimension of zero for a matrix without rows.
blas::Matrix matrix_of(const Matrix& matrix, DataType type, Transpose trans = Transpose::none) {
  return {matrix.pointer,
          type,
          std::max<std::int64_t>(matrix.ld, 1),
          matrix.stride,
          trans != Transpose::none,
          trans == Transpose::conjugate};
}

/// A call that is invalid or has nothing to do gets rocBLAS's status, without a kernel.
std::variant<Status, blas::OrReason<blas::Gemm>> translate(const Call& call) try {
  if (call.handle == nullptr) return Status::invalid_handle;
  const HandleState handle = read_handle(call.handle);
  if (handle.is_size_query) return blas::Decline("the call only asks for the size of its workspace");
  if (const std::optional<Status> status = check_sizes(call)) return *status;
  const TypeCombination* combination = find_combination(call);
  if (combination == nullptr) {
    if (const std::optional<Status> status = check_in_place(call)) return *status;
    return blas::Decline("the types are not a combination of ours");
  }
  const blas::OrReason<blas::Gpu*> gpu = kRocblas.gpu();
  if (!gpu) return blas::Decline(gpu.error());
  Device& device = (*gpu)->device();
  if (const auto reason = why_it_needs_rocblas(call, device.info().hardware)) return blas::Decline(*reason);

  const Scalar alpha = read_scalar(call.k != 0 ? call.alpha : nullptr, call, *combination, handle, device);
  const Scalar beta = read_scalar(call.beta, call, *combination, handle, device);
  if (const std::optional<Status> status = check_pointers(call, alpha, beta)) return *status;
  return blas::Gemm{.m = call.m,
                    .n = call.n,
                    .k = call.k,
                    .batch = call.batch,
                    .batching = call.batching,
                    .a = matrix_of(call.a, combination->types.a, call.trans_a),
                    .b = matrix_of(call.b, combination->types.b, call.trans_b),
                    .c = matrix_of(call.c, combination->types.d),
                    .d = matrix_of(call.d(), combination->types.d),
                    .alpha = alpha,
                    .beta = beta,
                    .stream = handle.stream,
                    .events = handle_events().find(call.handle).value_or(blas::Events{}),
                    .allows_xf32 = handle.allows_xf32};
} catch (const std::exception& error) {
  return blas::Decline(blas::reason_for(error));
}

}  // namespace

blas::AddressMap<blas::Events>& handle_events() {
  static auto& events = *new blas::AddressMap<blas::Events>;  // Never destroyed: exit handlers destroy handles.
  return events;
}

bool initialize() noexcept try { return kRocblas.gpu().has_value(); } catch (const std::exception& error) {
  blas::report_forwarding(error.what());
  return false;
}

std::optional<Status> serve(const Call& call) noexcept {
  const auto translation = translate(call);
  if (const Status* status = std::get_if<Status>(&translation)) return *status;
  const blas::Verdict verdict = kRocblas.offer([&] { return std::get<blas::OrReason<blas::Gemm>>(translation); });
  if (verdict == blas::Verdict::declined) return std::nullopt;
  return verdict == blas::Verdict::served ? Status::success : Status::internal_error;
}

}  // namespace gemmsmith::rocblas
