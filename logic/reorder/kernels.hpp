#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "logic/gemm/problem.hpp"

/// What the reorder kernels of both back ends share with their launches.
///
/// A workgroup takes a tile of two axes. It reads the tile into LDS with its lanes along the source's closest axis, and
/// writes it with its lanes along the destination's. The tile's shape and the element types are arguments.
namespace gemmsmith {

inline constexpr int kReorderThreadBits = 8;
inline constexpr int kReorderThreads = 1 << kReorderThreadBits;

struct ReorderKernel {
  std::string_view entry_point;
  /// The parts of the destination's numbers, or 0 for a kernel that copies bits.
  int parts;
  /// What an element takes in LDS. A converted one has 8 bytes for each part's bits.
  int slot_bytes;
  int elements_per_thread;

  /// With room for the padding of any tile.
  int lds_bytes() const { return (kReorderThreads * elements_per_thread) * slot_bytes + 512; }
};

inline constexpr ReorderKernel kReorderKernels[] = {
    {"reorder_copy_1", 0, 1, 32},  {"reorder_copy_2", 0, 2, 32},  {"reorder_copy_4", 0, 4, 16},
    {"reorder_copy_8", 0, 8, 8},   {"reorder_copy_16", 0, 16, 4}, {"reorder_real", 1, 8, 16},
    {"reorder_complex", 2, 16, 4},
};

/// Null for another entry point.
const ReorderKernel* find_reorder_kernel(std::string_view entry_point);
std::vector<std::string> reorder_entry_points();

/// One digit of the workgroup's index. `count`, `multiplier` and `shift` are a Divisor.
struct ReorderDigit {
  std::int64_t source_bytes = 0, destination_bytes = 0;
  std::uint32_t count = 1, multiplier = 0, shift = 0;
  /// For the tile's two axes: the elements of a tile, and of the last one.
  std::uint16_t extent = 0, last_extent = 0;
};

/// How the threads lie along one axis of the tile: a thread is at `(thread >> shift) & mask`.
struct ReorderSpread {
  std::int64_t stride_bytes = 0;
  std::uint32_t lds_stride_bytes = 0;
  std::uint32_t shift = 0, mask = 0;
  /// 0 or 1: which of the first two digits counts this axis's tiles.
  std::uint32_t digit = 0;
};

/// The high 32 bits of some doubles.
inline constexpr unsigned kInfinityHighWord = 0x7ff00000;
inline constexpr unsigned kNanHighWord = 0x7ff80000;
inline constexpr unsigned kSignHighWord = 0x80000000;

enum class NumberCoding : std::uint8_t { narrow_float, f64, integer };

/// The constants with which kernels decode and encode one type, as logic/types/numeric.hpp does.
struct ReorderFormat {
  /// Values are clamped to these before rounding. A type that overflows to infinity has the next power of two here.
  double lowest = 0, highest = 0;
  /// A narrow float's magnitude bits, plus `lift`, moved left by `shift`, are a double that is this factor too small.
  double rescale = 0;
  std::uint32_t lift = 0;
  /// For an integer: how far its sign bit is from bit 63.
  std::uint32_t shift = 0;

  std::uint32_t coding = 0;  // NumberCoding
  std::uint32_t type = 0;    // DataType of a part, for a back end that has instructions for some
  std::uint32_t part_bytes = 0, parts = 0;
  std::uint32_t mantissa_bits = 0;
  /// The exponent field that a double has at the smallest normal number.
  std::uint32_t min_exponent_field = 0;
  std::uint32_t sign_bit = 0, magnitude_mask = 0;
  /// `infinity_code` is no code at all in a type that has no infinity.
  std::uint32_t largest_code = 0, infinity_code = 0, nan_code = 0;
  std::uint32_t unused = 0;
};

/// The threads span the `fixed` axis at once, and step along the `walked` one by its `mask + 1`.
struct ReorderSide {
  DeviceAddress address = 0;
  ReorderSpread fixed, walked;
  ReorderFormat format;
};

inline constexpr int kReorderDigits = 12;

struct ReorderArguments {
  ReorderSide source, destination;
  double scale[2]{}, beta[2]{};
  std::uint32_t reads_destination = 0;
  /// Added to the workgroup's index, where one launch cannot hold them all.
  std::uint32_t first_workgroup = 0;
  /// The least significant first.
  ReorderDigit digits[kReorderDigits];
};

}  // namespace gemmsmith
