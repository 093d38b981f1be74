#include "logic/operation/footprint.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace gemmsmith {

Footprint::Footprint(const TensorDescriptor& tensor) {
  if (tensor.logical_elements() == 0) return;
  element_bytes_ = size_of(tensor.type());
  for (std::size_t dimension = 0; dimension < tensor.rank(); ++dimension) {
    const std::int64_t count = tensor.sizes()[dimension];
    if (count == 1 || tensor.strides()[dimension] == 0) continue;
    const std::int64_t bytes = tensor.strides()[dimension] * element_bytes_;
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
