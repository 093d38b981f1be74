#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "logic/problem.hpp"

namespace gemmsmith::hopper {

/// Where the driver's opaque encoding of a TensorMap goes in an argument block.
struct alignas(64) EncodedTensorMap {
  std::array<std::byte, 128> bytes{};
};

/// A batch of matrices as the tensor memory accelerator (TMA) sees it. Loads outside it give zeros; stores are dropped.
struct TensorMap {
  std::size_t argument_offset = 0;
  DeviceAddress address = 0;
  int element_bytes = 0;
  /// Rows, columns and matrices.
  std::array<std::uint64_t, 3> extents{};
  /// Bytes between columns, and between matrices: multiples of 16.
  std::array<std::uint64_t, 2> strides{};
  /// What one instruction moves. Its rows take 16, 32, 64 or 128 bytes, which is also the width of the swizzle.
  std::array<std::uint32_t, 3> box{};
};

}  // namespace gemmsmith::hopper
