#include "generator/amdgpu/reorder.hpp"

#include <algorithm>

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/reorder_codec.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kSourceSide = offsetof(ReorderArguments, source);
constexpr int kDestinationSide = offsetof(ReorderArguments, destination);
constexpr int kSideLayout = offsetof(ReorderSide, fixed);
constexpr int kSideFormat = offsetof(ReorderSide, format);

constexpr ArgumentField kReorderFields[] = {
    {"source", kSourceSide, 8, true},
    {"source_layout", kSourceSide + kSideLayout, kSideFormat - kSideLayout},
    {"source_format", kSourceSide + kSideFormat, sizeof(ReorderFormat)},
    {"destination", kDestinationSide, 8, true},
    {"destination_layout", kDestinationSide + kSideLayout, kSideFormat - kSideLayout},
    {"destination_format", kDestinationSide + kSideFormat, sizeof(ReorderFormat)},
    {"scale", offsetof(ReorderArguments, scale), sizeof(ReorderArguments::scale)},
    {"beta", offsetof(ReorderArguments, beta), sizeof(ReorderArguments::beta)},
    {"reads_destination", offsetof(ReorderArguments, reads_destination), 4},
    {"first_workgroup", offsetof(ReorderArguments, first_workgroup), 4},
    {"digits", offsetof(ReorderArguments, digits), sizeof(ReorderArguments::digits)},
};
static_assert(covers(kReorderFields, sizeof(ReorderArguments)));

Reg reorder_argument(Builder& b, std::size_t offset, int bytes) {
  const Reg value = b.sgpr(bytes / 4);
  b.memory(Op::s_load, {value, b.argument_address()}, bytes, static_cast<int>(offset));
  return value;
}

/// Where a workgroup's tile begins in each tensor, and its extents.
struct TilePlace {
  Reg source, destination;
  std::array<Reg, 2> extents;
};

TilePlace find_tile_place(Builder& b) {
  TilePlace place{reorder_argument(b, kSourceSide, 8), reorder_argument(b, kDestinationSide, 8)};
  const Reg rest =
      b(Op::s_add_u32, {b.workgroup(), reorder_argument(b, offsetof(ReorderArguments, first_workgroup), 4)});
  const Reg cursor = b.copy(File::sgpr, b.argument_address());
  const auto take_digit = [&] {
    const LoadedStruct digit(b, cursor, offsetof(ReorderArguments, digits), sizeof(ReorderDigit));
    const Reg count = digit.word(offsetof(ReorderDigit, count));
    const Reg high = b(Op::s_mul_hi_u32, {rest, digit.word(offsetof(ReorderDigit, multiplier))});
    const Reg quotient = b(Op::s_lshr_b32, {b(Op::s_add_u32, {high, rest}), digit.word(offsetof(ReorderDigit, shift))});
    const Reg index = b(Op::s_sub_u32, {rest, b(Op::s_mul_i32, {quotient, count})});
    b.scalar_add(place.source, place.source, b.scalar_product(index, digit.pair(offsetof(ReorderDigit, source_bytes))));
    b.scalar_add(place.destination, place.destination,
                 b.scalar_product(index, digit.pair(offsetof(ReorderDigit, destination_bytes))));
    b.move(rest, quotient);
    b.scalar_add(cursor, cursor, static_cast<int>(sizeof(ReorderDigit)));
    const Reg both = digit.word(offsetof(ReorderDigit, extent));  // and last_extent above it
    return b.select(equal(b(Op::s_add_u32, {index, 1}), count), b(Op::s_lshr_b32, {both, 16}),
                    b(Op::s_and_b32, {both, 0xffff}));
  };
  for (Reg& extent : place.extents) extent = take_digit();
  b.when(differs(rest, 0), [&] {
    b.repeat([&] {
      take_digit();
      return differs(rest, 0);
    });
  });
  return place;
}

/// A thread's way through the tile, in one tensor and in LDS.
class TileWalk {
 public:
  TileWalk(Builder& b, std::size_t side, Reg tile_address, const std::array<Reg, 2>& extents)
      : b_(b), address_(b.copy(File::vgpr, tile_address)), slot_(b.copy(File::vgpr, 0)) {
    const LoadedStruct fixed(b, b.argument_address(), side + offsetof(ReorderSide, fixed), sizeof(ReorderSpread));
    const LoadedStruct walked(b, b.argument_address(), side + offsetof(ReorderSide, walked), sizeof(ReorderSpread));
    const Reg is_inside_fixed = b(Op::v_cmp_lt_i32, {0, enter(fixed, extents)});
    left_ = b(Op::v_cndmask_b32, {0, enter(walked, extents), is_inside_fixed});
    step_ = b(Op::s_add_u32, {walked.word(offsetof(ReorderSpread, mask)), 1});
    address_step_ = b.scalar_product(step_, walked.pair(offsetof(ReorderSpread, stride_bytes)));
    slot_step_ = b(Op::s_mul_i32, {step_, walked.word(offsetof(ReorderSpread, lds_stride_bytes))});
  }

  Reg slot() const { return slot_; }
  Reg next_slot() const { return b_(Op::v_add_u32, {slot_step_, slot_}); }
  Reg inside() const { return b_(Op::v_cmp_lt_i32, {0, left_}); }

  /// Lanes outside the tensor keep their registers, and store nothing.
  void load(Reg into, int bytes, int offset = 0) const {
    b_.masked(inside(), [&] { b_.memory(Op::global_load, {into, address_}, bytes, offset); });
  }
  void store(Reg from, int bytes, int offset = 0) const {
    b_.masked(inside(), [&] { b_.memory(Op::global_store, {address_, from}, bytes, offset); });
  }

  void advance() const {
    b_.move(address_[0], add_to_address(address_step_, 1));
    b_.emit(Op::v_add_u32, {slot_, slot_step_, slot_});
    b_.emit(Op::v_sub_u32, {left_, left_, step_});
  }

 private:
  /// Sets the high word, and returns the low one.
  Reg add_to_address(Reg stride, Operand count) const {
    const Reg sum = b_.vector_multiply_add(stride[0], count, address_);
    const Reg high = count.is_reg() ? b_(Op::v_mul_lo_u32, {stride[1], count}) : stride[1];
    b_.emit(Op::v_add_u32, {address_[1], high, sum[1]});
    return sum[0];
  }

  /// Moves to the thread's place on an axis, and gives the elements from there to the tile's end.
  Reg enter(const LoadedStruct& spread, const std::array<Reg, 2>& extents) const {
    const Reg shifted = b_(Op::v_lshrrev_b32, {spread.word(offsetof(ReorderSpread, shift)), b_.thread()});
    const Reg index = b_(Op::v_and_b32, {spread.word(offsetof(ReorderSpread, mask)), shifted});
    b_.move(address_[0], add_to_address(spread.pair(offsetof(ReorderSpread, stride_bytes)), index));
    b_.emit(Op::v_mad_u32_u24, {slot_, spread.word(offsetof(ReorderSpread, lds_stride_bytes)), index, slot_});
    const Reg extent = b_.select(equal(spread.word(offsetof(ReorderSpread, digit)), 0), extents[0], extents[1]);
    return b_(Op::v_sub_u32, {extent, index});
  }

  Builder& b_;
  Reg address_, slot_, left_;
  Reg step_, address_step_, slot_step_;
};

/// The registers that so many bytes take, of one part in a slot.
Reg part_registers(Reg slot, int part, int bytes) { return slot.slice(2 * part, std::max(1, bytes / 4)); }

/// Fills the tile in LDS. `load` starts the loads of one element into zeroed registers.
void stage_tile(Builder& b, const ReorderKernel& kernel, const TileWalk& source, const std::function<void(Reg)>& load) {
  std::vector<std::pair<Reg, Reg>> loading;  // all loads start before the first is waited for
  for (int element = 0; element < kernel.elements_per_thread; ++element) {
    const Reg bits = b.vgpr(std::max(1, kernel.slot_bytes / 4));
    b.move(bits, 0);
    load(bits);
    loading.emplace_back(b.copy(File::vgpr, source.slot()), bits);
    source.advance();
  }
  for (const auto& [slot, bits] : loading) b.memory(Op::ds_write, {slot, bits}, kernel.slot_bytes);
}

Reg read_slot(Builder& b, const ReorderKernel& kernel, Reg slot) {
  const Reg bits = b.vgpr(std::max(1, kernel.slot_bytes / 4));
  b.memory(Op::ds_read, {bits, slot}, kernel.slot_bytes);
  return bits;
}

void copy_tile(Builder& b, const ReorderKernel& kernel, const TilePlace& place) {
  const TileWalk source(b, kSourceSide, place.source, place.extents);
  const TileWalk destination(b, kDestinationSide, place.destination, place.extents);
  stage_tile(b, kernel, source, [&](Reg bits) { source.load(bits, kernel.slot_bytes); });
  b.emit(Op::s_barrier);
  // Each read is one element ahead of the store.
  Reg bits = read_slot(b, kernel, destination.slot());
  for (int element = 1; element < kernel.elements_per_thread; ++element) {
    const Reg next = read_slot(b, kernel, destination.next_slot());
    destination.store(std::exchange(bits, next), kernel.slot_bytes);
    destination.advance();
  }
  destination.store(bits, kernel.slot_bytes);
}

/// sums += factor * values, in the order that reorder_on_host has.
void add_scaled(Builder& b, Reg factor, std::span<const Reg> values, std::span<const Reg> sums) {
  for (std::size_t part = 0; part < sums.size(); ++part) {
    b.emit(Op::v_fma_f64, {sums[part], factor.slice(0, 2), values[part], sums[part]});
  }
  if (sums.size() == 1) return;
  const Reg imaginary = factor.slice(2, 2);
  const Reg unsigned_bits = b(Op::s_or_b32, {imaginary[0], b(Op::s_lshl_b32, {imaginary[1], 1})});
  b.when(differs(unsigned_bits, 0), [&] {
    b.emit(Op::v_fma_f64, {sums[0], imaginary, -Operand(values[1]), sums[0]});
    b.emit(Op::v_fma_f64, {sums[1], imaginary, values[0], sums[1]});
  });
}

/// The destination side of a converting kernel.
class ElementConverter {
 public:
  ElementConverter(Builder& b, const ReorderKernel& kernel, const ReorderCodec& source, const TileWalk& walk)
      : b_(b),
        kernel_(kernel),
        walk_(walk),
        source_(source),
        destination_(b, kDestinationSide + kSideFormat),
        scale_(reorder_argument(b, offsetof(ReorderArguments, scale), 16)),
        beta_(reorder_argument(b, offsetof(ReorderArguments, beta), 16)),
        reads_destination_(reorder_argument(b, offsetof(ReorderArguments, reads_destination), 4)) {}

  void convert() const {
    const std::vector<Reg> values = decode(source_, read_slot(b_, kernel_, walk_.slot()));
    // A real source's imaginary part is 0, which is not what every type's code 0 means.
    if (kernel_.parts == 2) b_.when(source_.is_complex(), [] {}, [&] { b_.move(values[1], 0); });
    std::vector<Reg> sums(values.size());
    for (Reg& sum : sums) {
      sum = b_.vgpr(2);
      b_.move(sum[0], 0);
      b_.move(sum[1], -0.0F);  // which is the high word of -0.0 too
    }
    add_scaled(b_, scale_, values, sums);
    b_.when(differs(reads_destination_, 0), [&] { add_scaled(b_, beta_, decode(destination_, load_old()), sums); });

    for (Reg& sum : sums) sum = destination_.encode(sum);
    destination_.for_part_bytes([&](int bytes) {
      for (int part = 0; const Reg& bits : sums) walk_.store(part_registers(bits, 0, bytes), bytes, part++ * bytes);
    });
  }

 private:
  std::vector<Reg> decode(const ReorderCodec& codec, Reg slot) const {
    std::vector<Reg> values;
    for (int first = 0; first < slot.count; first += 2) values.push_back(codec.decode(slot.slice(first, 2)));
    return values;
  }

  Reg load_old() const {
    const Reg bits = b_.vgpr(2 * kernel_.parts);
    b_.move(bits, 0);
    destination_.for_part_bytes([&](int bytes) {
      for (int part = 0; part < kernel_.parts; ++part)
        walk_.load(part_registers(bits, part, bytes), bytes, part * bytes);
    });
    return bits;
  }

  Builder& b_;
  const ReorderKernel& kernel_;
  const TileWalk& walk_;
  const ReorderCodec& source_;
  ReorderCodec destination_;
  Reg scale_, beta_, reads_destination_;
};

void convert_tile(Builder& b, const ReorderKernel& kernel, const TilePlace& place) {
  const ReorderCodec codec(b, kSourceSide + kSideFormat);
  const TileWalk source(b, kSourceSide, place.source, place.extents);
  codec.for_part_bytes([&](int bytes) {
    stage_tile(b, kernel, source, [&](Reg bits) {
      source.load(part_registers(bits, 0, bytes), bytes);
      if (kernel.parts == 1 || bytes < 4) return;
      b.when(codec.is_complex(), [&] { source.load(part_registers(bits, 1, bytes), bytes, bytes); });
    });
  });
  const TileWalk destination(b, kDestinationSide, place.destination, place.extents);
  const ElementConverter converter(b, kernel, codec, destination);
  b.emit(Op::s_barrier);
  b.repeat([&] {
    converter.convert();
    destination.advance();
    const Reg lanes = destination.inside();
    return differs(b(Op::s_or_b32, {lanes[0], lanes[lanes.count - 1]}), 0);
  });
}

}  // namespace

Planned<Source> emit_reorder(const ReorderKernel& kernel, const Target& target) {
  Builder b(target);
  const TilePlace place = find_tile_place(b);
  if (kernel.parts == 0) {
    copy_tile(b, kernel, place);
  } else {
    convert_tile(b, kernel, place);
  }
  return compile(b.finish(), {std::string(kernel.entry_point), kReorderThreads, kernel.lds_bytes(), kReorderFields});
}

}  // namespace gemmsmith::amdgpu
