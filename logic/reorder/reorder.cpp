#include "logic/reorder/reorder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "logic/base/error.hpp"
#include "logic/reorder/axes.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

void check_span(const Reorder& reorder, std::int64_t ReorderAxis::* stride, DataType type) {
  std::int64_t span = 0;
  for (const ReorderAxis& axis : reorder.axes) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(axis.size, axis.*stride, &reach) ||
        __builtin_mul_overflow(reach, reach < 0 ? -size_of(type) : size_of(type), &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      throw Error(ErrorKind::bad_input, "a reorder's byte offsets overflow 64 bits");
    }
  }
}

/// Adds factor * value, in the order of operations that the kernels use.
void add_product(const Scalar& factor, const std::array<double, 2>& value, std::array<double, 2>& sum) {
  sum = {std::fma(factor.real, value[0], sum[0]), std::fma(factor.real, value[1], sum[1])};
  // A real factor must not turn an infinite part into NaN.
  if (factor.imaginary == 0) return;
  sum = {std::fma(-factor.imaginary, value[1], sum[0]), std::fma(factor.imaginary, value[0], sum[1])};
}

void convert_element(const Reorder& reorder, const ReorderScalars& scalars, const std::byte* from, std::byte* to) {
  const auto load = [](DataType type, const std::byte* element) {
    std::array<double, 2> value{};
    load_numbers(type, element, std::span(value).first(static_cast<std::size_t>(parts_of(type))));
    return value;
  };
  const DataType type = reorder.destination_type;
  std::array<double, 2> sum{-0.0, -0.0};  // adding -0 changes nothing, not even a zero's sign
  add_product(scalars.scale, load(reorder.source_type, from), sum);
  if (!scalars.beta.is_known_zero()) add_product(scalars.beta, load(type, to), sum);
  store_numbers(type, std::span(sum).first(static_cast<std::size_t>(parts_of(type))), to);
}

}  // namespace

void check(const Reorder& reorder) {
  if (is_complex(reorder.source_type) && !is_complex(reorder.destination_type)) {
    throw Error(ErrorKind::bad_input, "a reorder from {} to {} would drop the imaginary parts",
                name(reorder.source_type), name(reorder.destination_type));
  }
  std::int64_t count = 1;
  bool is_empty = false;
  for (const ReorderAxis& axis : reorder.axes) {
    if (axis.size < 0) throw Error(ErrorKind::bad_input, "a reorder has the negative size {}", axis.size);
    is_empty |= axis.size == 0;
  }
  if (is_empty) return;
  for (const ReorderAxis& axis : reorder.axes) {
    if (axis.size > 1 && axis.destination_stride == 0) {
      throw Error(ErrorKind::bad_input, "a reorder's destination has stride 0 along an axis of size {}", axis.size);
    }
    if (__builtin_mul_overflow(count, axis.size, &count)) {
      throw Error(ErrorKind::bad_input, "a reorder's element count overflows 64 bits");
    }
  }
  check_span(reorder, &ReorderAxis::source_stride, reorder.source_type);
  check_span(reorder, &ReorderAxis::destination_stride, reorder.destination_type);
}

FoldedAxes::FoldedAxes(const Reorder& reorder) {
  if (std::ranges::find(reorder.axes, 0, &ReorderAxis::size) != reorder.axes.end()) {
    axes_[count_++].size = 0;
    return;
  }
  for (const ReorderAxis& axis : reorder.axes) {
    if (axis.size > 1) axes_.at(count_++) = axis;
  }
  if (count_ == 0) axes_[count_++] = {1, 1, 1};
  std::ranges::sort(axes(), {}, [](const ReorderAxis& axis) { return std::abs(axis.destination_stride); });
  merge_neighbours();
}

void FoldedAxes::scale_strides(std::int64_t source_factor, std::int64_t destination_factor) {
  for (ReorderAxis& axis : axes()) {
    axis.source_stride *= source_factor;
    axis.destination_stride *= destination_factor;
  }
}

void FoldedAxes::split_in_parts() {
  scale_strides(2, 2);
  axes_.at(count_++) = {2, 1, 1};
  std::ranges::rotate(axes(), axes().end() - 1);
  merge_neighbours();
}

void FoldedAxes::merge_neighbours() {
  std::size_t last = 0;
  for (const ReorderAxis& axis : axes().subspan(1)) {
    ReorderAxis& inner = axes_[last];
    if (axis.source_stride == inner.size * inner.source_stride &&
        axis.destination_stride == inner.size * inner.destination_stride) {
      inner.size *= axis.size;
    } else {
      axes_[++last] = axis;
    }
  }
  count_ = last + 1;
}

bool is_plain_copy(const Reorder& reorder, const ReorderScalars& scalars) {
  const auto& [scale, beta] = scalars;
  if (scale.address != 0 || beta.address != 0) {
    throw Error(ErrorKind::unsupported, "a reorder takes its scale and beta from the host, not from device memory");
  }
  if ((scale.imaginary != 0 || beta.imaginary != 0) && !is_complex(reorder.destination_type)) {
    throw Error(ErrorKind::bad_input, "a reorder to {} cannot take a complex scale or beta",
                name(reorder.destination_type));
  }
  return reorder.source_type == reorder.destination_type && scale.real == 1 && scale.imaginary == 0 &&
         beta.is_known_zero();
}

void reorder_on_host(const Reorder& reorder, const void* source, void* destination, const ReorderScalars& scalars) {
  const bool copies = is_plain_copy(reorder, scalars);
  FoldedAxes folded(reorder);
  if (folded.is_empty()) return;
  const std::int64_t source_bytes = size_of(reorder.source_type);
  const std::int64_t destination_bytes = size_of(reorder.destination_type);

  std::span<const ReorderAxis> axes = folded.axes();
  std::int64_t run_bytes = source_bytes;
  if (copies && axes[0].source_stride == 1 && axes[0].destination_stride == 1) {
    run_bytes *= axes[0].size;
    axes = axes.subspan(1);
  }
  for_each_offset(axes, [&](std::int64_t source_offset, std::int64_t destination_offset) {
    const std::byte* from = static_cast<const std::byte*>(source) + source_offset * source_bytes;
    std::byte* to = static_cast<std::byte*>(destination) + destination_offset * destination_bytes;
    if (copies) {
      std::memmove(to, from, static_cast<std::size_t>(run_bytes));
    } else {
      convert_element(reorder, scalars, from, to);
    }
  });
}

}  // namespace gemmsmith
