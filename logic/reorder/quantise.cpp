#include "logic/reorder/quantise.hpp"

#include <cmath>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/operation/scale_tensors.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

void check_quantised_types(DataType source, DataType target, ScaleMode mode) {
  if (source != DataType::bf16 && source != DataType::f16 && source != DataType::f32)
    throw Error(ErrorKind::unsupported, "quantising takes an A of bf16, f16 or f32, not {}", name(source));
  const bool is_mx = mode == ScaleMode::mx;
  if (!is_mx && mode != ScaleMode::block_1x128 && mode != ScaleMode::block_128x128)
    throw Error(ErrorKind::unsupported, "quantising makes blocks of 1x128 or 128x128, or those of MX");
  if (!is_fp8(target) && (!is_mx || target != DataType::e2m1))
    throw Error(ErrorKind::unsupported, "quantising makes a D of fp8, or for MX of e2m1, not {}", name(target));
}

/// Kernels move whole chunks.
std::uint32_t line_bytes(const TensorDescriptor& tensor, Role role, std::size_t along_k) {
  const std::int64_t stride = tensor.sizes()[1 - along_k] > 1 ? tensor.strides()[1 - along_k] : 0;
  const std::int64_t bytes = byte_count(tensor.type(), stride);
  if (tensor.strides()[along_k] != 1 || tensor.sizes()[along_k] % kQuantiseChunk != 0 || stride % kQuantiseChunk != 0 ||
      bytes < 0 || bytes > kMaxExtent) {
    throw Error(
        ErrorKind::unsupported,
        "{} is {}, but quantising needs a stride of 1 along k, and a k and another stride that are multiples of {}",
        name(role), to_string(tensor), kQuantiseChunk);
  }
  return as_word(bytes);
}

}  // namespace

const std::string& quantise_entry_point() {
  static const std::string name = helper_name("quantise", {});
  return name;
}

QuantiseArguments quantise_arguments(const Operation& operation) {
  const TensorDescriptor &source = operation.tensor(Role::a), &target = operation.tensor(Role::d);
  check_quantised_types(source.type(), target.type(), operation.blocks_d);
  if (source.rank() != 2 || source.sizes() != target.sizes())
    throw Error(ErrorKind::bad_input, "quantising needs two matrices of one shape, but A is {} and D is {}",
                to_string(source), to_string(target));
  const std::size_t along_k = target.strides()[0] == 1 && target.sizes()[0] > 1 ? 0 : 1;
  const std::int64_t lines = target.sizes()[1 - along_k], depth = target.sizes()[along_k];
  check_extent("the number of lines", lines);
  check_extent("k", depth);
  const BlockScales block = block_scales(operation.blocks_d, {});
  const ScalePlaces scales = scale_places(operation, Role::scale_d, {block, lines, depth, 1, along_k});
  const FloatFormat& format = *float_format(target.type());
  const auto largest = static_cast<float>(finite_range(target.type()).highest);
  return {.source_ld = line_bytes(source, Role::a, along_k),
          .target_ld = line_bytes(target, Role::d, along_k),
          .scale_line_stride = as_word(scales.strides.line * size_of(block.type)),
          .scale_depth_stride = as_word(scales.strides.depth * size_of(block.type)),
          .lines = as_word(lines),
          .depth = as_word(depth),
          .block_lines = as_word(block.lines),
          .source_type = as_word(source.type()),
          .is_mx = as_word(operation.blocks_d == ScaleMode::mx),
          .bits = as_word(bits_of(target.type())),
          .shift = as_word(23 - format.mantissa_bits),
          .largest = largest,
          .inverse_of_largest = 1 / largest,
          .rebias = std::ldexp(1.0F, format.bias - 127),
          .slabs = Divisor::doubling(std::max<std::int64_t>(ceil_div(depth, kQuantiseChunk * kQuantiseLanes), 1))};
}

void launch_quantise(QuantiseArguments arguments, LaunchSink& sink) {
  const std::int64_t block_rows = ceil_div<std::int64_t>(arguments.lines, arguments.block_lines);
  const std::int64_t workgroups = ceil_div(block_rows, kQuantiseThreads / kQuantiseLanes) * arguments.slabs.value;
  // HIP counts a grid's threads in 32 bits.
  if (workgroups * kQuantiseThreads > UINT32_MAX)
    throw Error(ErrorKind::unsupported, "A is too large to quantise in one launch");
  sink.launch({.entry_point = quantise_entry_point(),
               .workgroups = as_word(workgroups),
               .threads = kQuantiseThreads,
               .arguments = std::as_writable_bytes(std::span(&arguments, 1)),
               .overlaps_previous = true});
}

}  // namespace gemmsmith
