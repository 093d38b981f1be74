#pragma once

#include <span>

#include "runtime/frontends/gemm.hpp"

// The enumerations of cuBLAS, cuBLASLt and hipBLASLt. We build without their headers.

namespace gemmsmith::lt {

using blas::Decline;
using blas::OrReason;

/// A compute type that we serve.
struct ComputeType {
  int number;
  /// Of alpha and beta for real matrices. Sums are always kept in the inputs' accumulator type, which is no narrower.
  DataType scalar;
  bool allows_xf32 = false;
  /// If it lets the vendor gain speed by narrowing the inputs to 16 bits, we serve only inputs that have no more.
  int widest_input_bits = 128;
};

struct ActivationBit {
  std::uint32_t bit;
  Activation activation;
};

/// Where NVIDIA's and AMD's libraries differ.
struct Dialect {
  /// The numbers for a transpose and a conjugate transpose follow it.
  int no_transpose;
  std::span<const ComputeType> compute_types;
  std::span<const ActivationBit> activations;
  /// Whether A and B may have scales when they are not 8-bit floats.
  bool scales_any_type;
};

extern const Dialect kNvidia;
extern const Dialect kAmd;

/// Takes a cudaDataType or a hipDataType, which agree.
OrReason<DataType> data_type(int number);

/// Applies an operation, such as CUBLAS_OP_T, to A or B.
OrReason<blas::Matrix> operated(blas::Matrix matrix, int operation, const Dialect& dialect);

/// What a compute type means for a product of these matrices.
struct Arithmetic {
  DataType scalar;
  bool allows_xf32;
};
OrReason<Arithmetic> arithmetic(int compute_type, DataType input, DataType output, const Dialect& dialect);

}  // namespace gemmsmith::lt
