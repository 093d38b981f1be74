#pragma once

#include <string>

#include "logic/base/divisor.hpp"
#include "logic/gemm/launch.hpp"
#include "logic/operation/operation.hpp"

// One utility kernel turns f16, bf16 or f32 into fp8 or e2m1 with block scales, in the same way on every target.

namespace gemmsmith {

/// A thread takes this many neighbours along k, and so many threads share 128 of them. The others take further lines.
inline constexpr int kQuantiseChunk = 8, kQuantiseLanes = 16, kQuantiseThreads = 256;

/// The smallest scale, which a block of zeros gets: the bits of 2^-126.
inline constexpr std::uint32_t kSmallestScaleBits = 1U << 23;

struct QuantiseArguments {
  DeviceAddress source = 0, target = 0, scales = 0;
  /// In bytes.
  std::uint32_t source_ld = 0, target_ld = 0, scale_line_stride = 0, scale_depth_stride = 0;
  std::uint32_t lines = 0, depth = 0, block_lines = 0;
  std::uint32_t source_type = 0;  // DataType
  /// Whether the blocks are 32 deep with an e8m0 each, and not 128 deep with an f32.
  std::uint32_t is_mx = 0;
  /// The target's format. A magnitude times `rebias` is an f32 whose bits from `shift` up are its code.
  std::uint32_t bits = 0, shift = 0;
  float largest = 0, inverse_of_largest = 0, rebias = 0;
  /// The workgroups that share a line. It is a doubling divisor.
  Divisor slabs;
  std::uint32_t unused = 0;
};

const std::string& quantise_entry_point();

/// The arguments but for the addresses, from a checked reorder that has blocks for D. Throws for unsuitable tensors.
QuantiseArguments quantise_arguments(const Operation& operation);

void launch_quantise(QuantiseArguments arguments, LaunchSink& sink);

}  // namespace gemmsmith
