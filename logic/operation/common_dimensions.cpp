#include "logic/operation/common_dimensions.hpp"

#include <algorithm>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

/// The elements in the first 0, 1, 2... axes. A regrouping keeps some of these boundaries and adds none.
Shape boundaries_of(const Shape& shape) {
  Shape boundaries{1};
  for (const std::int64_t size : shape) boundaries.push_back(boundaries.back() * size);
  return boundaries;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

AxisMap map_onto(const Shape& shape, const Shape& common) {
  AxisMap map{0};
  for (const std::int64_t size : shape) {
    std::size_t end = map.back();
    for (std::int64_t covered = 1; covered != size;) covered *= common[end++];
    map.push_back(end);
  }
  return map;
}

std::optional<Shape> common_sizes(const Shape& first, const Shape& second) {
  if (without_ones(first) == without_ones(second)) return without_ones(first);
  if (element_count(first) == 0) return std::nullopt;
  Shape boundaries;
  std::ranges::merge(boundaries_of(first), boundaries_of(second), std::back_inserter(boundaries));
  Shape sizes;
  for (std::size_t index = 1; index < boundaries.size(); ++index) {
    if (boundaries[index] % boundaries[index - 1] != 0) return std::nullopt;
    sizes.push_back(boundaries[index] / boundaries[index - 1]);
  }
  return without_ones(sizes);
}

}  // namespace

std::optional<CommonDimensions> common_dimensions(const Shape& first, const Shape& second) {
  if (element_count(first) != element_count(second)) {
    throw Error(ErrorKind::bad_input, "{} has {} elements, but {} has {}", to_string(first), element_count(first),
                to_string(second), element_count(second));
  }
  const std::optional<Shape> sizes = common_sizes(first, second);
  if (!sizes) return std::nullopt;
  return CommonDimensions{*sizes, map_onto(first, *sizes), map_onto(second, *sizes)};
}

Shape split_strides(const Shape& strides, const AxisMap& map, const Shape& common_sizes) {
  Shape parts;
  for (std::size_t dimension = 0; dimension < strides.size(); ++dimension) {
    std::int64_t stride = strides[dimension];
    for (std::size_t part = map[dimension]; part < map[dimension + 1]; ++part) {
      parts.push_back(stride);
      stride *= common_sizes[part];
    }
  }
  return parts;
}

}  // namespace gemmsmith
