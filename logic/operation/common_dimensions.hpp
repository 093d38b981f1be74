#pragma once

#include <optional>
#include <vector>

#include "logic/operation/tensor.hpp"

namespace gemmsmith {

/// Axis `i` of a shape is made of the common axes from `map[i]` up to `map[i + 1]`: none, if its size is 1.
using AxisMap = std::vector<std::size_t>;

/// The shortest shape of which two shapes are both regroupings.
struct CommonDimensions {
  Shape sizes;
  AxisMap first, second;
};

/// Throws unless the shapes have as many elements. Empty shapes have common dimensions only if they are alike.
std::optional<CommonDimensions> common_dimensions(const Shape& first, const Shape& second);

/// The strides of the parts that an AxisMap cuts a tensor's dimensions into. A dimension's first part is its fastest.
Shape split_strides(const Shape& strides, const AxisMap& map, const Shape& common_sizes);

}  // namespace gemmsmith
