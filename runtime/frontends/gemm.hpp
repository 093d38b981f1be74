#pragma once

#include <exception>
#include <optional>
#include <string_view>
#include <tl/expected.hpp>

#include "logic/gemm/problem.hpp"
#include "runtime/devices/device.hpp"
#include "runtime/library/workspace.hpp"

// The description that every front end turns its vendor's call into.

namespace gemmsmith::blas {

/// Why a call goes to the vendor's library, as `exec --stats` prints it. The text lasts as long as the process.
using Reason = std::string_view;
using Decline = tl::unexpected<Reason>;
template <class T>
using OrReason = tl::expected<T, Reason>;

/// Makes a Reason of a text that was put together at run time.
Reason lasting(std::string_view text);
/// The same for a failure, which it also reports as `report_forwarding` does.
Reason reason_for(const std::exception& error) noexcept;

inline DeviceAddress address_of(const void* pointer) { return reinterpret_cast<DeviceAddress>(pointer); }

/// A column-major matrix, or an array of pointers to such.
struct Matrix {
  const void* pointer = nullptr;
  DataType type = DataType::f32;
  std::int64_t ld = 0;
  std::int64_t stride = 0;
  bool transposed = false;
  bool conjugated = false;
};

/// Recorded before and after the kernels, if they are not null.
struct Events {
  Event start = nullptr, stop = nullptr;
};

struct Gemm {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  Batching batching = Batching::strided;
  Matrix a, b, c, d;
  Scalar alpha, beta;
  Stream stream = nullptr;
  Events events;

  /// Its `c_type` follows from the matrices.
  Epilogue epilogue;
  DeviceAddress bias = 0, scale_a = 0, scale_b = 0, scale_d = 0, amax = 0, bias_gradient = 0;
  ScaleStrides scale_a_strides, scale_b_strides;
  /// Only if the epilogue stores or reads it.
  std::optional<Matrix> aux;
  float clamp_min = 0, clamp_max = 0;

  /// Whether f32 inputs may be rounded to xf32.
  bool allows_xf32 = false;
  /// Whether alpha and beta are f32 though the inputs are i8, as a D that is no i32 needs.
  bool scales_integers = false;
  bool allows_split_k = true;
  /// If the caller brings a workspace, even an empty one, we use no other memory.
  std::optional<Workspace> workspace;
};

/// What the kernels need to know of a call. It has not passed `check`.
struct KernelCall {
  Problem problem;
  Operands operands;
};

/// Declines what no kernel could take, such as a null matrix, so that the vendor can report it in its own way.
OrReason<KernelCall> to_kernel_call(const Gemm& gemm, const Hardware& hardware);

enum class ScalarPlace : std::uint8_t { host, device };

/// Reads alpha or beta for a product of `input` matrices. A scalar on the device is left for the kernel to load.
OrReason<Scalar> read_scalar(const void* pointer, DataType type, ScalarPlace place, DataType input);

}  // namespace gemmsmith::blas
