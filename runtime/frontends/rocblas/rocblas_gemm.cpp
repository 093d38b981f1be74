#include "runtime/frontends/rocblas/rocblas_gemm.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"
#include "logic/types/numeric.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/frontends/stream_runner.hpp"

namespace gemmsmith::rocblas {
namespace {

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
  return reinterpret_cast<Signature*>(symbol != nullptr ? symbol : blas::find_next_symbol(name));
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
std::optional<Status> check_pointers(const Call& call, const Operands& operands) {
  if (call.beta == nullptr) return Status::invalid_pointer;
  const bool multiplies = call.k != 0 && (call.alpha == nullptr || !operands.alpha.is_known_zero());
  const bool beta_is_one = operands.beta.address == 0 && operands.beta.real == 1 && operands.beta.imaginary == 0;
  if (!call.extension && beta_is_one && !multiplies) return Status::success;
  if (call.d().pointer == nullptr || (call.c.pointer == nullptr && !operands.beta.is_known_zero()) ||
      (multiplies && (call.alpha == nullptr || call.a.pointer == nullptr || call.b.pointer == nullptr))) {
    return Status::invalid_pointer;
  }
  return check_in_place(call);
}

DeviceAddress address_of(const void* pointer) { return reinterpret_cast<DeviceAddress>(pointer); }

Operands read_operands(const Call& call, const TypeCombination& types, const HandleState& handle, Device& device) {
  // rocBLAS waits for scalars in device memory. Our kernels load them, unless they are halves or decide a check.
  const bool kernel_loads = handle.scalars_on_device && types.scalar == types.types.compute() &&
                            call.a.pointer != nullptr && call.b.pointer != nullptr && call.c.pointer != nullptr;
  const auto read = [&](const void* scalar) -> Scalar {
    if (scalar == nullptr) return {};
    if (kernel_loads) return {.address = address_of(scalar)};
    std::array<double, 2> copy{};
    if (handle.scalars_on_device) {
      device.download(copy.data(), address_of(scalar), static_cast<std::size_t>(size_of(types.scalar)), handle.stream);
    }
    return read_host_scalar("a scalar", types.scalar, handle.scalars_on_device ? copy.data() : scalar,
                            types.types.compute());
  };
  return {address_of(call.a.pointer),
          address_of(call.b.pointer),
          address_of(call.c.pointer),
          address_of(call.d().pointer),
          read(call.k != 0 ? call.alpha : nullptr),
          read(call.beta)};
}

bool asks_for_rocblas(const Call& call, const Hardware& hardware) {
  if (call.batch > 1 && std::min({call.a.stride, call.b.stride, call.c.stride, call.d().stride}) < 0) return true;
  if (!call.extension) return false;
  const std::uint32_t harmless = kUseCuEfficiencyFlag | (hardware.family == Family::cdna2 ? 0 : kFp16AltImplFlag);
  const auto& [d, compute, algorithm, solution_index, flags] = *call.extension;
  return (algorithm != 0 && solution_index != 0) || (flags & ~harmless) != 0;
}

Problem describe(const Call& call, GemmTypes types, const Operands& operands) {
  const auto layout = [&](const Matrix& matrix, DataType type) {
    // The pointers in an array cannot be seen from here.
    return MatrixLayout{std::max<std::int64_t>(matrix.ld, 1), matrix.stride, size_of(real_type(type))};
  };
  Problem problem{
      {types, call.trans_a != Transpose::none, call.trans_b != Transpose::none}, call.m, call.n, call.k, call.batch};
  problem.a = layout(call.a, types.a);
  problem.b = layout(call.b, types.b);
  problem.c = layout(call.c, types.d);
  problem.d = layout(call.d(), types.d);
  problem.conjugate_a = is_complex(types.a) && call.trans_a == Transpose::conjugate;
  problem.conjugate_b = is_complex(types.b) && call.trans_b == Transpose::conjugate;
  problem.batching = call.batching;
  if (call.batching == Batching::strided) take_alignments(problem, operands);
  check(problem);
  return problem;
}

std::optional<Status> serve_or_throw(const Call& call) {
  if (call.handle == nullptr) return Status::invalid_handle;
  const HandleState handle = read_handle(call.handle);
  if (handle.is_size_query) return std::nullopt;
  if (const std::optional<Status> status = check_sizes(call)) return status;
  const TypeCombination* combination = find_combination(call);
  if (combination == nullptr) return check_in_place(call);
  blas::StreamRunner* runner = blas::runner_for_current_device();
  if (runner == nullptr) return std::nullopt;
  Device& device = runner->catalog().device();
  if (asks_for_rocblas(call, device.info().hardware)) return std::nullopt;

  const Operands operands = read_operands(call, *combination, handle, device);
  if (const std::optional<Status> status = check_pointers(call, operands)) return status;
  GemmTypes types = combination->types;
  if (handle.allows_xf32 && types.a == DataType::f32 && info(device.info().hardware.family).has_xf32) {
    types.a = types.b = DataType::xf32;
  }
  return runner->run(describe(call, types, operands), operands, handle.stream) ? Status::success
                                                                               : Status::internal_error;
}

}  // namespace

std::optional<Status> serve(const Call& call) noexcept try {
  return serve_or_throw(call);
} catch (const std::exception& error) {
  blas::report_forwarding(error.what());
  return std::nullopt;
}

}  // namespace gemmsmith::rocblas
