#pragma once

#include <vector>

#include "logic/operation/operation.hpp"
#include "logic/reorder/reorder.hpp"

namespace gemmsmith {

/// One loop of a contraction. An operand that does not vary along it has a stride of 0.
struct Axis {
  std::int64_t size = 1;
  bool summed = false;
  ByRole<std::int64_t> strides;
};

/// The loops of a checked GEMM, contraction or convolution, without those of size 1. Without a C, C has D's strides.
/// With pointer arrays, the loops are those of one GEMM of the batch. Throws if the shapes do not agree.
std::vector<Axis> contraction_axes(const Operation& operation);

/// What a checked reorder does. Throws if its shapes cannot be lined up.
Reorder lined_up_reorder(const Operation& operation);

/// An input [N, C, spatial...] as a filter sees it: [N, C, output positions..., filter taps...].
TensorDescriptor window_view(const TensorDescriptor& input, const Shape& taps, const Shape& strides,
                             const Shape& dilations);

}  // namespace gemmsmith
