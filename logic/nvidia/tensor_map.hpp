#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::hopper {

/// Where the driver's opaque encoding of a TensorMap goes in an argument block.
struct alignas(64) EncodedTensorMap {
  std::array<std::byte, 128> bytes{};
};

/// What the tensor memory accelerator (TMA) asks of addresses and strides.
inline constexpr int kTmaAlignment = 16;

/// A batch of matrices as TMA sees it. Loads outside a matrix give zeros. Stores there are dropped, except within the
/// 16 bytes in which a column ends.
struct TensorMap {
  std::size_t argument_offset = 0;
  DeviceAddress address = 0;
  /// Elements of four bytes are rounded to tf32 as they are loaded.
  int element_bytes = 0;
  std::uint64_t rows = 0, columns = 0, matrices = 1;
  std::uint64_t ld_bytes = 0, stride_bytes = 0;
  /// What one instruction moves. A column of the box takes 32, 64 or 128 bytes, which is the width of its swizzle.
  std::uint32_t box_rows = 0, box_columns = 0;
};

}  // namespace gemmsmith::hopper
