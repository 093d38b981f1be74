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

/// An epilogue that we serve. One of the forward pass may have a bias as well, which adds 4 to its number.
struct EpilogueCode {
  std::uint32_t number;
  Activation activation = Activation::none;
  /// Whether it stores or reads aux.
  bool has_aux = false;
  BiasGradient bias_gradient = BiasGradient::none;
};

struct ScaleModeCode {
  std::int32_t number;
  ScaleMode mode;
};

/// Where NVIDIA's and AMD's libraries differ.
struct Dialect {
  /// The numbers for a transpose and a conjugate transpose follow it.
  int no_transpose;
  std::span<const ComputeType> compute_types;
  /// Beside those that both have.
  std::span<const EpilogueCode> own_epilogues;
  /// Whether matrices that are not 8-bit floats may have scales on A and B, and the largest magnitude of D.
  bool scales_any_type;
  /// The modes of block scales whose layout we know.
  std::span<const ScaleModeCode> block_scales;
};

extern const Dialect kNvidia;
extern const Dialect kAmd;

/// Takes a cudaDataType or a hipDataType, which agree.
OrReason<DataType> data_type(int number);

/// Takes a cublasLtEpilogue_t or hipblasLtEpilogue_t without its bias. Null if we do not serve it.
const EpilogueCode* find_epilogue(std::uint32_t number, const Dialect& dialect);

/// Such as "order 100 is not one of ours".
Decline decline_number(std::string_view what, std::int64_t number);

/// Applies an operation, such as CUBLAS_OP_T, to A or B.
OrReason<blas::Matrix> operated(blas::Matrix matrix, int operation, const Dialect& dialect);

/// What a compute type means for a product of these matrices.
struct Arithmetic {
  DataType scalar;
  bool allows_xf32;
};
OrReason<Arithmetic> arithmetic(int compute_type, DataType input, DataType output, const Dialect& dialect);

}  // namespace gemmsmith::lt
