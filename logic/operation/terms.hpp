#pragma once

#include "logic/operation/operation.hpp"

namespace gemmsmith {

/// Throws unless A, B and D make a GEMM on some target.
GemmTypes gemm_types_of(const Operation& operation);

/// Whether kernels read this bias or scale with one value for each row or column.
bool is_vector(const Operation& operation, Role role);

/// The terms that a checked product's tensors ask for. `swapped` says that the GEMM has the operation's B as its A.
/// Which way the bias runs is left to the folding. Throws for a C whose type no kernel reads.
Epilogue epilogue_of(const Operation& operation, bool swapped);

}  // namespace gemmsmith
