#include "logic/operation/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

[[noreturn]] void report_overflow() { throw Error(ErrorKind::bad_input, "the tensor's extent overflows 64 bits"); }

std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t product = 0;
  // The most negative number has no magnitude.
  if (__builtin_mul_overflow(left, right, &product) || product == INT64_MIN) report_overflow();
  return product;
}

std::int64_t checked_sum(std::int64_t left, std::int64_t right) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) report_overflow();
  return sum;
}

}  // namespace

Shape packed_strides(const Shape& sizes) {
  Shape strides;
  std::int64_t stride = 1;
  for (const std::int64_t size : sizes) {
    strides.push_back(stride);
    stride = checked_product(stride, std::max<std::int64_t>(size, 1));
  }
  return strides;
}

std::int64_t element_count(std::span<const std::int64_t> sizes) {
  std::int64_t nonzero = 1;  // also for an empty tensor, so that any part of a shape can be multiplied out
  for (const std::int64_t size : sizes) {
    if (size < 0) throw Error(ErrorKind::bad_input, "the shape {} has a negative size", to_string(sizes));
    nonzero = checked_product(nonzero, std::max<std::int64_t>(size, 1));
  }
  return std::ranges::find(sizes, 0) == sizes.end() ? nonzero : 0;
}

std::string to_string(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return '[' + text + ']';
}

TensorDescriptor::TensorDescriptor(DataType type, const Shape& sizes)
    : TensorDescriptor(type, sizes, packed_strides(sizes)) {}

TensorDescriptor::TensorDescriptor(DataType type, Shape sizes, Shape strides, std::int64_t offset)
    : type_(type), sizes_(std::move(sizes)), strides_(std::move(strides)), offset_(offset) {
  if (static_cast<int>(type) >= kDataTypeCount) {
    throw Error(ErrorKind::bad_input, "{} is not an element type", static_cast<int>(type));
  }
  if (sizes_.size() != strides_.size()) {
    throw Error(ErrorKind::bad_input, "a tensor has {} sizes but {} strides", sizes_.size(), strides_.size());
  }
  const bool empty = logical_elements() == 0;
  std::int64_t lowest = offset_;
  std::int64_t highest = offset_;
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    const std::int64_t size = std::max<std::int64_t>(sizes_[dimension], 1);
    const std::int64_t reach = checked_product(strides_[dimension], size) - strides_[dimension];
    std::int64_t& end = reach < 0 ? lowest : highest;
    end = checked_sum(end, reach);
  }
  checked_product(checked_sum(highest, 1), size_of(type));
  if (bits_of(type) < 8 && offset_ % 2 != 0)
    throw Error(ErrorKind::bad_input, "{} must begin on a byte: its offset is odd", to_string(*this));
  if (offset_ < 0 || (lowest < 0 && !empty)) {
    throw Error(ErrorKind::bad_input, "{} starts before its pointer: it needs a larger offset", to_string(*this));
  }
}

std::int64_t TensorDescriptor::allocated_elements() const {
  if (logical_elements() == 0) return 0;
  std::int64_t last = offset_;
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    last += std::max<std::int64_t>(strides_[dimension], 0) * (sizes_[dimension] - 1);
  }
  return last + 1;
}

std::vector<std::size_t> TensorDescriptor::order_in_memory() const {
  std::vector<std::size_t> order(rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t dimension) {
    return std::tuple(std::abs(strides_[dimension]), sizes_[dimension] > 1, dimension);
  });
  return order;
}

std::int64_t TensorDescriptor::padding(std::size_t dimension) const {
  if (dimension >= rank()) throw Error(ErrorKind::bad_input, "{} has no dimension {}", to_string(*this), dimension);
  std::int64_t filled = 1;
  for (const std::size_t faster : order_in_memory()) {
    if (faster == dimension) break;
    filled = std::max(filled, std::abs(strides_[faster]) * sizes_[faster]);
  }
  return std::abs(strides_[dimension]) - filled;
}

bool TensorDescriptor::has_distinct_elements() const {
  if (logical_elements() == 0) return true;
  std::int64_t span = 1;
  for (const std::size_t dimension : order_in_memory()) {
    if (sizes_[dimension] == 1) continue;
    if (std::abs(strides_[dimension]) < span) return false;
    span += std::abs(strides_[dimension]) * (sizes_[dimension] - 1);
  }
  return true;
}

TensorDescriptor TensorDescriptor::appended(std::int64_t size, std::optional<std::int64_t> stride) const {
  std::int64_t filled = 1;
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    filled = std::max(filled, std::abs(strides_[dimension]) * std::max<std::int64_t>(sizes_[dimension], 1));
  }
  Shape sizes = sizes_;
  Shape strides = strides_;
  sizes.push_back(size);
  strides.push_back(stride.value_or(filled));
  return {type_, std::move(sizes), std::move(strides), offset_};
}

TensorDescriptor TensorDescriptor::collapsed(std::size_t first, std::size_t count) const {
  if (count == 0 || first >= rank() || count > rank() - first) {
    throw Error(ErrorKind::bad_input, "{} has no run of {} dimensions from {}", to_string(*this), count, first);
  }
  const auto begin = static_cast<std::ptrdiff_t>(first);
  const auto end = static_cast<std::ptrdiff_t>(first + count);
  const TensorDescriptor run(type_, Shape(sizes_.begin() + begin, sizes_.begin() + end),
                             Shape(strides_.begin() + begin, strides_.begin() + end), offset_);
  TensorDescriptor joined = run.simplified();
  if (joined.rank() > 1) joined = run.reversed().simplified();
  if (joined.rank() > 1) {
    throw Error(ErrorKind::bad_input, "dimensions {} to {} of {} cannot collapse across padding", first, end - 1,
                to_string(*this));
  }
  Shape sizes = sizes_;
  Shape strides = strides_;
  sizes.erase(sizes.begin() + begin + 1, sizes.begin() + end);
  strides.erase(strides.begin() + begin + 1, strides.begin() + end);
  sizes[first] = run.logical_elements();
  if (joined.rank() == 1) strides[first] = joined.strides_.front();
  return {type_, std::move(sizes), std::move(strides), offset_};
}

TensorDescriptor TensorDescriptor::simplified() const {
  if (logical_elements() == 0) return {type_, {0}, {1}, offset_};
  Shape sizes;
  Shape strides;
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    if (sizes_[dimension] == 1) continue;
    if (!sizes.empty() && strides_[dimension] == strides.back() * sizes.back()) {
      sizes.back() *= sizes_[dimension];
    } else {
      sizes.push_back(sizes_[dimension]);
      strides.push_back(strides_[dimension]);
    }
  }
  return {type_, std::move(sizes), std::move(strides), offset_};
}

TensorDescriptor TensorDescriptor::with_rank(std::size_t rank) const {
  Shape sizes = sizes_;
  Shape strides = strides_;
  sizes.resize(rank, 1);
  strides.resize(rank, 0);
  return {type_, std::move(sizes), std::move(strides), offset_};
}

TensorDescriptor TensorDescriptor::reversed() const {
  return {type_, Shape(sizes_.rbegin(), sizes_.rend()), Shape(strides_.rbegin(), strides_.rend()), offset_};
}

std::string to_string(const TensorDescriptor& tensor) {
  std::string text = fmt::format("{}{}", name(tensor.type()), to_string(tensor.sizes()));
  if (tensor.rank() != 0) text += fmt::format(" strides {}", to_string(tensor.strides()));
  if (tensor.offset() != 0) text += fmt::format(" offset {}", tensor.offset());
  return text;
}

}  // namespace gemmsmith
