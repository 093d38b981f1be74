#include <algorithm>
#include <bit>
#include <cmath>

#include "logic/base/arithmetic.hpp"
#include "logic/base/divisor.hpp"
#include "logic/base/error.hpp"
#include "logic/reorder/axes.hpp"
#include "logic/reorder/kernels.hpp"
#include "logic/reorder/reorder.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

/// HIP counts a grid's threads in 32 bits.
constexpr std::int64_t kMaxReorderWorkgroups = (std::int64_t{1} << (32 - kReorderThreadBits)) - 1;

int bits_to_cover(std::int64_t size) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1))); }

ReorderFormat reorder_format(DataType type) {
  const DataType part = real_type(type);
  const auto [lowest, highest] = finite_range(part);
  ReorderFormat result{lowest, highest};
  result.type = static_cast<std::uint32_t>(part);
  result.part_bytes = as_word(size_of(part));
  result.parts = as_word(parts_of(type));
  const FloatFormat* format = float_format(part);
  if (format == nullptr) {
    result.coding = static_cast<std::uint32_t>(is_integer(part) ? NumberCoding::integer : NumberCoding::f64);
    result.shift = lowest < 0 ? 64 - 8 * result.part_bytes : 0;
    if (part == DataType::i64) result.highest = -lowest;  // which then saturates to the last integer
    return result;
  }
  constexpr int kDoubleMantissaBits = 52;
  constexpr int kDoubleBias = 1023;
  if (!format->saturates) {
    result.highest = std::ldexp(1.0, std::ilogb(highest) + 1);
    result.lowest = -result.highest;
  }
  result.coding = static_cast<std::uint32_t>(NumberCoding::narrow_float);
  result.rescale = std::ldexp(1.0, kDoubleBias - 1 + format->min_exponent());
  result.lift = format->is_exponent_only() ? 1 : 0;  // its code 0 is not subnormal
  result.shift = as_word(kDoubleMantissaBits - format->mantissa_bits);
  result.mantissa_bits = as_word(format->mantissa_bits);
  result.min_exponent_field = as_word(kDoubleBias + format->min_exponent());
  result.sign_bit = format->sign_bit();
  result.magnitude_mask = format->magnitude_mask();
  result.largest_code = format->largest_code();
  result.infinity_code = format->specials == Specials::ieee ? format->largest_code() + 1 : ~0U;
  result.nan_code = format->nan_code();
  return result;
}

/// Doubles the unit of a copy while the innermost axis is contiguous and everything stays aligned. Strides are bytes.
int widen_unit(int unit, std::span<ReorderAxis>& axes, DeviceAddress addresses) {
  constexpr int kWidestUnit = 16;
  while (unit < kWidestUnit && axes[0].source_stride == unit && axes[0].destination_stride == unit) {
    auto offsets = static_cast<std::int64_t>(addresses) | axes[0].size * unit;
    for (const ReorderAxis& axis : axes.subspan(1)) offsets |= axis.source_stride | axis.destination_stride;
    if (offsets % (2 * unit) != 0) break;
    unit *= 2;
    axes[0] = {axes[0].size / 2, unit, unit};
    if (axes[0].size == 1 && axes.size() > 1) axes = axes.subspan(1);
  }
  return unit;
}

ReorderDigit reorder_digit(const ReorderAxis& axis, std::int64_t extent) {
  const std::int64_t count = ceil_div(axis.size, extent);
  const Divisor divisor(count);
  const bool steps = count > 1;  // or else the products might overflow
  return {.source_bytes = steps ? axis.source_stride * extent : 0,
          .destination_bytes = steps ? axis.destination_stride * extent : 0,
          .count = divisor.value,
          .multiplier = divisor.multiplier,
          .shift = divisor.shift,
          .extent = static_cast<std::uint16_t>(extent),
          .last_extent = static_cast<std::uint16_t>(axis.size - (count - 1) * extent)};
}

/// The two axes that a workgroup takes. The first is the destination's closest.
class ReorderTile {
 public:
  ReorderTile(const ReorderKernel& kernel, const std::array<ReorderAxis, 2>& axes, bool transposes) : axes_(axes) {
    const int bits = kReorderThreadBits + bits_to_cover(kernel.elements_per_thread);
    const int most = transposes ? std::max(ceil_div(bits, 2), bits - bits_to_cover(axes[1].size)) : bits;
    bits_[0] = std::min(bits_to_cover(axes[0].size), most);
    bits_[1] = bits - bits_[0];

    // The longer side is contiguous in LDS, and padded so that lanes along the shorter side meet in no bank.
    constexpr int kBankRowBytes = 128;
    const std::size_t longer = bits_[1] > bits_[0] ? 1 : 0;
    lds_strides_[longer] = kernel.slot_bytes;
    lds_strides_[1 - longer] =
        (kernel.slot_bytes << bits_[longer]) + std::max({kernel.slot_bytes, 4, kBankRowBytes >> bits_[1 - longer]});
  }

  std::int64_t count(std::size_t axis) const { return ceil_div(axes_[axis].size, std::int64_t{1} << bits_[axis]); }
  ReorderDigit digit(std::size_t axis) const { return reorder_digit(axes_[axis], std::int64_t{1} << bits_[axis]); }

  /// Neighbouring threads go along the `closest` axis, and walk it too if it is longer than they are many.
  void spread(std::size_t closest, std::int64_t ReorderAxis::* stride, ReorderSide& side) const {
    const std::size_t other = 1 - closest;
    const bool walks_closest = bits_[closest] > kReorderThreadBits;
    const int lane_bits = walks_closest ? kReorderThreadBits - bits_[other] : bits_[closest];
    const auto along = [&](std::size_t axis, int shift, int bits) {
      return ReorderSpread{axes_[axis].*stride, as_word(lds_strides_[axis]), as_word(shift), (1U << bits) - 1,
                           as_word(axis)};
    };
    side.fixed = along(closest, 0, lane_bits);
    side.walked = along(other, lane_bits, kReorderThreadBits - lane_bits);
    if (walks_closest) std::swap(side.fixed, side.walked);
  }

 private:
  std::array<ReorderAxis, 2> axes_;
  std::array<int, 2> bits_{}, lds_strides_{};
};

/// Moves the tile's other axis into second place, and returns whether the source is read along it.
bool choose_second_axis(std::span<ReorderAxis> axes) {
  if (axes.size() == 1) return false;
  auto second = std::ranges::min_element(axes, {}, [](const ReorderAxis& axis) {
    return static_cast<std::uint64_t>(std::abs(axis.source_stride)) - 1;  // a broadcast axis comes last
  });
  bool transposes = second != axes.begin();
  if (!transposes) ++second;
  // A plane that would leave most threads idle gives way to the longest axis, and the caches gather its pieces.
  if (axes[0].size * second->size < kReorderThreads) {
    const auto longest = std::ranges::max_element(axes.subspan(1), {}, &ReorderAxis::size);
    transposes &= longest == second;
    second = longest;
  }
  std::rotate(axes.begin() + 1, second, second + 1);
  return transposes;
}

/// Fills in the arguments' geometry and launches. Strides are bytes.
void launch_tiles(const ReorderKernel& kernel, std::span<ReorderAxis> axes, ReorderArguments& arguments,
                  const Hardware& hardware, LaunchSink& sink) {
  const bool transposes = choose_second_axis(axes);
  const ReorderTile tile(kernel, {axes[0], axes.size() > 1 ? axes[1] : ReorderAxis{}}, transposes);
  std::int64_t workgroups = tile.count(0) * tile.count(1);
  if (workgroups > kMaxExtent) throw Error(ErrorKind::unsupported, "a reorder has more than 2^31 tiles in one plane");
  tile.spread(transposes ? 1 : 0, &ReorderAxis::source_stride, arguments.source);
  tile.spread(0, &ReorderAxis::destination_stride, arguments.destination);
  arguments.digits[0] = tile.digit(0);
  arguments.digits[1] = tile.digit(1);

  // The axes that the digits have no room for take a launch for each index.
  std::size_t used = std::min<std::size_t>(2, axes.size());
  for (; used < std::min<std::size_t>(kReorderDigits, axes.size()) && axes[used].size <= kMaxExtent / workgroups;
       ++used) {
    arguments.digits[used] = reorder_digit(axes[used], 1);
    workgroups *= axes[used].size;
  }
  const DeviceAddress source = arguments.source.address;
  const DeviceAddress destination = arguments.destination.address;
  for_each_offset(axes.subspan(used), [&](std::int64_t source_offset, std::int64_t destination_offset) {
    arguments.source.address = source + static_cast<DeviceAddress>(source_offset);
    arguments.destination.address = destination + static_cast<DeviceAddress>(destination_offset);
    for (std::int64_t first = 0; first < workgroups; first += kMaxReorderWorkgroups) {
      arguments.first_workgroup = as_word(first);
      sink.launch({.entry_point = kernel.entry_point,
                   .workgroups = as_word(std::min(workgroups - first, kMaxReorderWorkgroups)),
                   .threads = kReorderThreads,
                   .arguments = std::as_writable_bytes(std::span(&arguments, 1)),
                   .dynamic_lds_bytes = hardware.vendor() == Vendor::nvidia ? as_word(kernel.lds_bytes()) : 0});
    }
  });
}

void check_aligned(std::string_view role, DeviceAddress address, DataType type) {
  const int bytes = size_of(real_type(type));
  if (address % static_cast<DeviceAddress>(bytes) == 0) return;
  throw Error(ErrorKind::bad_input, "a reorder's {} {} is not aligned to {} bytes", name(type), role, bytes);
}

}  // namespace

const ReorderKernel* find_reorder_kernel(std::string_view entry_point) {
  const auto* found = std::ranges::find(kReorderKernels, entry_point, &ReorderKernel::entry_point);
  return found == std::end(kReorderKernels) ? nullptr : found;
}

std::vector<std::string> reorder_entry_points() {
  std::vector<std::string> names;
  for (const ReorderKernel& kernel : kReorderKernels) names.emplace_back(kernel.entry_point);
  return names;
}

void launch_reorder(const Reorder& reorder, DeviceAddress source, DeviceAddress destination,
                    const ReorderScalars& scalars, const Hardware& hardware, LaunchSink& sink) {
  const bool copies = is_plain_copy(reorder, scalars);
  FoldedAxes folded(reorder);
  if (folded.is_empty()) return;
  check_aligned("source", source, reorder.source_type);
  check_aligned("destination", destination, reorder.destination_type);
  ReorderArguments arguments{.source = {.address = source}, .destination = {.address = destination}};

  if (copies) {
    const int part_bytes = size_of(real_type(reorder.source_type));
    if (is_complex(reorder.source_type)) folded.split_in_parts();
    folded.scale_strides(part_bytes, part_bytes);
    std::span<ReorderAxis> axes = folded.axes();
    const int unit = widen_unit(part_bytes, axes, source | destination);
    launch_tiles(*std::ranges::find(kReorderKernels, unit, &ReorderKernel::slot_bytes), axes, arguments, hardware,
                 sink);
    return;
  }
  arguments.source.format = reorder_format(reorder.source_type);
  arguments.destination.format = reorder_format(reorder.destination_type);
  std::ranges::copy(std::array{scalars.scale.real, scalars.scale.imaginary}, arguments.scale);
  std::ranges::copy(std::array{scalars.beta.real, scalars.beta.imaginary}, arguments.beta);
  arguments.reads_destination = scalars.beta.is_known_zero() ? 0 : 1;
  folded.scale_strides(size_of(reorder.source_type), size_of(reorder.destination_type));
  launch_tiles(*std::ranges::find(kReorderKernels, parts_of(reorder.destination_type), &ReorderKernel::parts),
               folded.axes(), arguments, hardware, sink);
}

}  // namespace gemmsmith
