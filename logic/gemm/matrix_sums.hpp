#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "logic/gemm/kernel.hpp"
#include "logic/gemm/launch.hpp"
#include "logic/targets/hardware.hpp"

// A bias gradient is the sum of a matrix along one side. One helper kernel computes it, after the GEMM, in the same way
// on every target.

namespace gemmsmith {

inline constexpr int kSumThreads = 512;
/// The elements that a thread loads at once from a matrix whose columns are aligned.
inline constexpr int kSumChunk = 8;
inline constexpr int kSumLdsBytes = kSumThreads * kSumChunk * sizeof(float);

/// Some bits of a thread's index.
struct ThreadBits {
  std::uint32_t shift = 0, count = 0;
};

/// The matrix consists of chunks: `addends` of them for each of `outputs`. A thread's index tells it one output among
/// its workgroup's, and its first addend. The threads of an output take its addends in turns, and then add their totals
/// pairwise through LDS. So the order depends on these arguments alone.
struct SumArguments {
  DeviceAddress source = 0, target = 0;
  std::uint32_t output_step = 0, addend_step = 0;  // in elements
  std::uint32_t outputs = 0, addends = 0;
  ThreadBits output_bits, addend_bits;
  std::uint32_t source_type = 0, target_type = 0;  // DataType
  /// Whether a chunk is kSumChunk elements, and not one.
  std::uint32_t is_wide = 0;
  /// Whether a wide chunk's elements belong to as many sums, and not all to one.
  std::uint32_t has_wide_outputs = 0;
  /// Whether the launch before only reads the matrix. On Hopper the sum then starts on the SMs that it leaves first.
  std::uint32_t is_of_input = 0;
};

/// The helper's entry point.
const std::string& sum_helper_name();
/// Adds the helper to a kernel whose features need it.
void add_sum_helper(Kernel& kernel);

/// Kernels raise amax by an atomic maximum, which has no order to keep. It starts at zero: as the sum of nothing.
void launch_amax_reset(const Kernel& kernel, const Operands& operands, LaunchSink& sink);
void launch_bias_gradient(const Kernel& kernel, const Problem& problem, const Operands& operands,
                          const Hardware& hardware, LaunchSink& sink);

/// Calls `launch_product` between those of the launches above that the problem needs.
void launch_with_sums(const Kernel& kernel, const Problem& problem, const Operands& operands, const Hardware& hardware,
                      LaunchSink& sink, const auto& launch_product) {
  if (problem.epilogue.amax) launch_amax_reset(kernel, operands, sink);
  launch_product();
  if (problem.epilogue.bias_gradient != BiasGradient::none)
    launch_bias_gradient(kernel, problem, operands, hardware, sink);
}

/// What those launches add to the time of any kernel.
double seconds_of_sums(const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith
