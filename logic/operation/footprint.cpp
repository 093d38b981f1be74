#include "logic/operation/footprint.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace gemmsmith {

Footprint::Footprint(const TensorDescriptor& tensor) {
  if (tensor.logical_elements() == 0) return;
  element_bytes_ = byte_count(tensor.type(), 1);
  for (std::size_t dimension = 0; dimension < tensor.rank(); ++dimension) {
    const std::int64_t stride = tensor.strides()[dimension];
    // Neighbours of 4 bits count in pairs.
    const bool is_in_pairs = bits_of(tensor.type()) < 8 && stride == 1;
    const std::int64_t count =
        is_in_pairs ? byte_count(tensor.type(), tensor.sizes()[dimension]) : tensor.sizes()[dimension];
    const std::int64_t bytes = byte_count(tensor.type(), stride);
    if (count == 1 || bytes == 0) continue;
    (bytes < 0 ? lowest_ : highest_) += (count - 1) * bytes;
    steps_.push_back({std::abs(bytes), count});
  }
  std::ranges::sort(steps_, std::greater{}, &Step::bytes);
}

bool Footprint::holds(std::int64_t byte) const {
  if (byte < lowest_ || byte >= highest_ + element_bytes_) return false;
  std::int64_t rest = byte - lowest_;
  for (const Step& step : steps_) rest -= std::min(rest / step.bytes, step.count - 1) * step.bytes;
  return rest < element_bytes_;
}

bool Footprint::holds_an_end_of(const Footprint& other, std::int64_t distance) const {
  return holds(distance) || holds(distance + other.lowest_) || holds(distance + other.highest_);
}

bool visibly_overlap(const Footprint& left, std::uintptr_t left_address, const Footprint& right,
                     std::uintptr_t right_address) {
  if (left.element_bytes_ == 0 || right.element_bytes_ == 0) return false;
  const auto distance = static_cast<std::int64_t>(right_address - left_address);
  return left.holds_an_end_of(right, distance) || right.holds_an_end_of(left, -distance);
}

}  // namespace gemmsmith
