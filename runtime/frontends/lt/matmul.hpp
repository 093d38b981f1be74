#pragma once

#include <cstddef>

#include "runtime/frontends/lt/numbers.hpp"

// A matmul of cuBLASLt or hipBLASLt. Both describe it by the same attributes, under different numbers.

namespace gemmsmith::lt {

/// The type that stands for "as the matrices have it". hipBLASLt has 255 for it too.
inline constexpr std::int32_t kDefaultType = -1;
constexpr bool is_default(std::int32_t type) { return type == kDefaultType || type == 255; }

/// The attributes that we understand. Members have the width and the values that the vendors give them.
struct Descriptor {
  std::int32_t compute_type = 0;
  std::int32_t scale_type = 0;
  std::int32_t operation_a = 0, operation_b = 0;
  std::int32_t pointer_mode = 0;
  std::uint32_t epilogue = 1;
  std::int32_t bias_type = kDefaultType;
  std::int32_t scale_mode_a = 0, scale_mode_b = 0;
  DeviceAddress bias = 0, scale_a = 0, scale_b = 0, scale_c = 0, scale_d = 0, amax_d = 0;
  std::int32_t multiprocessors = 0;
  std::int32_t input_type_a = kDefaultType, input_type_b = kDefaultType;
  float first_argument = 0, second_argument = 0;  // of the activation
  const void* aux = nullptr;
  std::int64_t aux_ld = 0, aux_stride = 0;
  std::int32_t aux_type = kDefaultType;
  DeviceAddress scale_aux = 0, amax_aux = 0;
  /// ROCm 6 has no scale modes, but one attribute for a pointer to a vector and another for a pointer to a scalar.
  bool modes_follow_pointers = false;
  /// The number of some other attribute that was set, or -1.
  std::int32_t unknown = -1;
};

struct Layout {
  std::int32_t type = 0;
  std::int32_t order = 0;
  std::int64_t rows = 0, columns = 0, ld = 0;
  std::int32_t batch = 1;
  std::int64_t stride = 0;
  std::int32_t batch_mode = 0;
  std::int32_t unknown = -1;
};

/// Where one of a vendor's attributes is kept in a Descriptor or Layout. One of size 0 cannot affect a call that we
/// serve, such as the permission to accumulate with less precision.
struct Attribute {
  int number;
  std::size_t offset = 0;
  std::size_t size = 0;
};
#define GEMMSMITH_LT_ATTRIBUTE(number, Type, member) {number, offsetof(Type, member), sizeof(Type::member)}

inline constexpr std::int32_t kTensorScale = 0, kVectorScale = 3;

struct Operand {
  const void* pointer;
  Layout layout;
};

struct Matmul {
  Descriptor descriptor;
  const void* alpha;
  Operand a, b;
  const void* beta;
  Operand c, d;
  Workspace workspace;
  Stream stream;
};

OrReason<blas::Gemm> describe(const Matmul& matmul, const Dialect& dialect);

}  // namespace gemmsmith::lt
