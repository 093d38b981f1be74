#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "logic/types/data_type.hpp"

namespace gemmsmith {

using Shape = std::vector<std::int64_t>;

/// Throws on overflow.
std::int64_t element_count(std::span<const std::int64_t> sizes);
/// With the first dimension fastest.
Shape packed_strides(const Shape& sizes);
std::string to_string(std::span<const std::int64_t> shape);

/// Where a tensor's elements lie: element i is `offset + sum(i[d] * strides[d])` elements from its pointer.
/// No element lies before the pointer, and no count or byte distance overflows: whatever would break that throws.
class TensorDescriptor {
 public:
  /// One f32.
  TensorDescriptor() = default;
  /// Packed, with the first dimension fastest.
  TensorDescriptor(DataType type, const Shape& sizes);
  TensorDescriptor(DataType type, Shape sizes, Shape strides, std::int64_t offset = 0);

  DataType type() const { return type_; }
  std::size_t rank() const { return sizes_.size(); }
  const Shape& sizes() const { return sizes_; }
  const Shape& strides() const { return strides_; }
  std::int64_t offset() const { return offset_; }

  std::int64_t logical_elements() const { return element_count(sizes_); }
  /// From the pointer to the last element, padding and offset included.
  std::int64_t allocated_elements() const;
  /// The elements that a dimension's stride leaves free after the next faster dimension. Negative if they overlap.
  std::int64_t padding(std::size_t dimension) const;
  /// Whether each dimension steps over all the faster ones, so that no two elements can share a place.
  bool has_distinct_elements() const;

  /// With one more dimension: by default the slowest, without padding.
  TensorDescriptor appended(std::int64_t size, std::optional<std::int64_t> stride = std::nullopt) const;
  /// With a run of dimensions made one. The run must have no padding, in rising or in falling order of stride.
  TensorDescriptor collapsed(std::size_t first, std::size_t count) const;
  /// The fewest dimensions that visit the same elements in the same order, first dimension fastest.
  TensorDescriptor simplified() const;
  /// With trailing dimensions dropped, or with ones of size 1 added.
  TensorDescriptor with_rank(std::size_t rank) const;
  /// With the dimensions in the opposite order.
  TensorDescriptor reversed() const;

  bool operator==(const TensorDescriptor&) const = default;

 private:
  /// Dimensions from the fastest to the slowest.
  std::vector<std::size_t> order_in_memory() const;

  DataType type_ = DataType::f32;
  Shape sizes_;
  Shape strides_;
  std::int64_t offset_ = 0;
};

/// Such as `f16[4, 3] strides [1, 8] offset 2`.
std::string to_string(const TensorDescriptor& tensor);

}  // namespace gemmsmith
