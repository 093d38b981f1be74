#pragma once

#include <cstdint>
#include <vector>

#include "logic/operation/tensor.hpp"

namespace gemmsmith {

/// The bytes that a tensor's elements take, relative to its element 0.
class Footprint {
 public:
  Footprint() = default;
  explicit Footprint(const TensorDescriptor& tensor);

  /// True only if the two certainly share a byte, since blocks of one matrix may interleave and not touch. It looks at
  /// the first, lowest and highest element of each, and allocates nothing.
  friend bool visibly_overlap(const Footprint& left, std::uintptr_t left_address, const Footprint& right,
                              std::uintptr_t right_address);

 private:
  bool holds(std::int64_t byte) const;
  bool holds_an_end_of(const Footprint& other, std::int64_t distance) const;

  struct Step {
    std::int64_t bytes, count;
  };
  std::vector<Step> steps_;         // the longest first
  std::int64_t element_bytes_ = 0;  // 0 for an empty tensor
  std::int64_t lowest_ = 0, highest_ = 0;
};

}  // namespace gemmsmith
