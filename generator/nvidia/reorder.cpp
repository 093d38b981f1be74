#include "generator/nvidia/reorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx {
namespace {

using Values = std::vector<Value>;

constexpr std::size_t kSourceSide = offsetof(ReorderArguments, source);
constexpr std::size_t kDestinationSide = offsetof(ReorderArguments, destination);

/// Where a workgroup's tile begins in each tensor, in bytes, and its extents.
struct TilePlace {
  Value source, destination;
  std::array<Value, 2> extents;
};

TilePlace find_tile_place(Writer& w) {
  TilePlace place{w.argument(Type::u64, kSourceSide + offsetof(ReorderSide, address)),
                  w.argument(Type::u64, kDestinationSide + offsetof(ReorderSide, address))};
  const Value rest =
      w.variable(Type::u32, "%ctaid.x") + w.argument(Type::u32, offsetof(ReorderArguments, first_workgroup));
  const Value digit = w.variable(Type::u64, "arguments") + offsetof(ReorderArguments, digits);
  const auto field = [&](Type type, std::string_view stored, std::int64_t offset) {
    return w.compute(type, fmt::format("ld.param.{}", stored), {at(digit, offset)});
  };
  const auto take_digit = [&] {
    const Value count = field(Type::u32, "u32", offsetof(ReorderDigit, count));
    const Value sum =
        w.compute(Type::u32, "mad.hi.u32", {rest, field(Type::u32, "u32", offsetof(ReorderDigit, multiplier)), rest});
    const Value quotient = sum >> field(Type::u32, "u32", offsetof(ReorderDigit, shift));
    const Value index = rest - quotient * count;
    place.source.set(place.source + field(Type::u64, "u64", offsetof(ReorderDigit, source_bytes)) * index);
    place.destination.set(place.destination +
                          field(Type::u64, "u64", offsetof(ReorderDigit, destination_bytes)) * index);
    Value extent = select(index + 1 == count, field(Type::u32, "u16", offsetof(ReorderDigit, last_extent)),
                          field(Type::u32, "u16", offsetof(ReorderDigit, extent)));
    rest.set(quotient);
    digit.set(digit + sizeof(ReorderDigit));
    return extent;
  };
  for (Value& extent : place.extents) extent = take_digit();
  w.loop_while([&] { return rest != 0; }, take_digit);
  return place;
}

/// A thread's way through the tile, in one tensor and in shared memory.
class TileWalk {
 public:
  TileWalk(Writer& w, std::size_t side, const Value& tile_address, const std::array<Value, 2>& extents)
      : address_(w.variable(Type::u64, tile_address)), slot_(w.shared_base()) {
    const Value thread = w.variable(Type::u32, "%tid.x");
    // Moves to the thread's place on an axis, and gives the elements from there to the tile's end.
    const auto enter = [&](std::size_t spread) {
      const auto word = [&](std::size_t offset) { return w.argument(Type::u32, spread + offset); };
      const Value stride = w.argument(Type::u64, spread + offsetof(ReorderSpread, stride_bytes));
      const Value lds_stride = word(offsetof(ReorderSpread, lds_stride_bytes));
      const Value index = (thread >> word(offsetof(ReorderSpread, shift))) & word(offsetof(ReorderSpread, mask));
      address_.set(address_ + stride * index);
      slot_.set(slot_ + lds_stride * index);
      step_ = word(offsetof(ReorderSpread, mask)) + 1;
      address_step_ = stride * step_;
      slot_step_ = lds_stride * step_;
      return (select(word(offsetof(ReorderSpread, digit)) == 0, extents[0], extents[1]) - index).to(Type::s32);
    };
    const Value fixed_left = enter(side + offsetof(ReorderSide, fixed));
    left_ = select(fixed_left > 0, enter(side + offsetof(ReorderSide, walked)), 0);
  }

  const Value& address() const { return address_; }
  const Value& slot() const { return slot_; }
  Value is_inside() const { return left_ > 0; }

  void skip(int elements) const {
    address_.set(address_ + address_step_ * elements);
    slot_.set(slot_ + slot_step_ * elements);
    left_.set(left_ - step_ * elements);
  }

  /// Visits each value with its element and its part's number. An element has `parts` consecutive values.
  void for_each_part(int parts, const Values& values,
                     const std::function<void(const TileWalk&, int, const Value&)>& visit) const {
    TileWalk walk = *this;
    for (int index = 0; const Value& value : values) {
      visit(walk, index % parts, value);
      if (++index % parts != 0) continue;
      walk.address_ = walk.address_ + address_step_;
      walk.slot_ = walk.slot_ + slot_step_;
      walk.left_ = walk.left_ - step_;
    }
  }

 private:
  Value address_, slot_, left_;
  Value address_step_, slot_step_, step_;
};

/// Decodes and encodes the parts of one side's elements, which lie zero-extended in 64 bits.
class Codec {
 public:
  Codec(Writer& w, std::size_t side) : w_(w), format_(side + offsetof(ReorderSide, format)) {}

  Value word(std::size_t offset) const { return w_.argument(Type::u32, format_ + offset); }

  void for_part_bytes(const std::function<void(int)>& body) const {
    const Value power = w_.compute(Type::u32, "bfind.u32", {word(offsetof(ReorderFormat, part_bytes))});
    w_.dispatch(power, 4, [&](int bits) { body(1 << bits); });
  }

  /// These take all of a thread's values, which then share the branches.
  Values decode(const Values& bits) const {
    const auto natively = [&](DataType type, const Value& code) {
      const Value narrow = code.to(Type::u32);
      const Value single = type == DataType::f32 ? narrow
                           : type == DataType::bf16
                               ? narrow << 16
                               : w_.compute(Type::f32, "cvt.f32.f16", {w_.compute(Type::b16, "cvt.u16.u32", {narrow})});
      return w_.compute(Type::f64, "cvt.f64.f32", {single});
    };
    const auto integer = [&](const Value& code) {
      const Value shift = word(offsetof(ReorderFormat, shift));
      return w_.compute(Type::f64, "cvt.rn.f64.s64", {w_.compute(Type::u64, "shr.s64", {code << shift, shift})});
    };
    return convert(bits, Type::f64, natively, [&](const Value& code) { return decode_narrow_float(code); }, integer);
  }

  Values encode(const Values& numbers) const {
    const auto natively = [&](DataType type, const Value& number) {
      const Type bits = size_of(type) == 2 ? Type::b16 : Type::u32;
      const Value code = w_.compute(bits, fmt::format("cvt.rn.{}.f64", name(type)), {number});
      return w_.compute(Type::u64, fmt::format("cvt.u64.u{}", 8 * size_of(type)), {code});
    };
    const auto narrow_float = [&](const Value& number) {
      const Value nan_code = word(offsetof(ReorderFormat, nan_code));
      const Value code = round_to_code(number);
      // Only -0 can have come out as a NaN's code, in a type that has no -0.
      return select(is_nan(number), nan_code, select(code == nan_code, 0, code));
    };
    const auto integer = [&](const Value& number) {
      return select(is_nan(number), 0, w_.compute(Type::u64, "cvt.rni.s64.f64", {clamped(number)}));
    };
    return convert(numbers, Type::u64, natively, narrow_float, integer);
  }

 private:
  using Conversion = std::function<Value(const Value&)>;

  Value real(std::size_t offset) const { return w_.argument(Type::f64, format_ + offset); }
  Value reinterpreted(Type type, const Value& value) const { return w_.compute(type, "mov.b64", {value}); }
  Value is_nan(const Value& number) const { return w_.compute(Type::pred, "setp.nan.f64", {number, number}); }

  /// Branches to the conversion that suits the type. An f64 needs none.
  Values convert(const Values& inputs, Type result_type, const std::function<Value(DataType, const Value&)>& natively,
                 const Conversion& narrow_float, const Conversion& integer) const {
    Values results;
    for (const Value& input : inputs) results.push_back(reinterpreted(result_type, input));
    const auto apply = [&](const Conversion& conversion) {
      for (std::size_t i = 0; i < inputs.size(); ++i) results[i].set(conversion(inputs[i]));
    };
    const Value type = word(offsetof(ReorderFormat, type));
    const Value coding = word(offsetof(ReorderFormat, coding));
    // Hopper converts these in one instruction. They are the first three types.
    constexpr std::array kNative{DataType::f16, DataType::bf16, DataType::f32};
    static_assert(kNative[2] == DataType{2} && kNative[1] == DataType{1} && kNative[0] == DataType{0});
    w_.when(
        type < kNative.size(),
        [&] {
          w_.dispatch(type, kNative.size(), [&](int index) {
            apply([&](const Value& input) { return natively(static_cast<DataType>(index), input); });
          });
        },
        [&] {
          w_.when(coding == static_cast<int>(NumberCoding::narrow_float), [&] { apply(narrow_float); });
          w_.when(coding == static_cast<int>(NumberCoding::integer), [&] { apply(integer); });
        });
    return results;
  }

  Value clamped(const Value& number) const {
    const Value lowest = real(offsetof(ReorderFormat, lowest));
    const Value highest = real(offsetof(ReorderFormat, highest));
    return select(number < lowest, lowest, select(number > highest, highest, number));
  }

  Value decode_narrow_float(const Value& bits) const {
    const Value code = bits.to(Type::u32);
    const Value magnitude = code & word(offsetof(ReorderFormat, magnitude_mask));
    const Value moved = (magnitude + word(offsetof(ReorderFormat, lift))).to(Type::u64)
                        << word(offsetof(ReorderFormat, shift));
    const Value low = w_.declare(Type::u32);
    Value high = w_.declare(Type::u32);
    w_.op("mov.b64",
          {vector_of({low, high}), reinterpreted(Type::f64, moved) * real(offsetof(ReorderFormat, rescale))});
    const Value is_special =
        (magnitude > word(offsetof(ReorderFormat, largest_code))) | (code == word(offsetof(ReorderFormat, nan_code)));
    high = select(is_special, kNanHighWord, high);
    high = select(magnitude == word(offsetof(ReorderFormat, infinity_code)), kInfinityHighWord, high);
    return reinterpreted(Type::f64, vector_of({low, high | select(code != magnitude, kSignHighWord, 0)}));
  }

  /// Adding a power of two whose last place is the format's rounds, and leaves the significand in the low bits.
  Value round_to_code(const Value& unclamped) const {
    const Value number = clamped(unclamped);
    const Value high = (reinterpreted(Type::u64, number) >> 32).to(Type::u32);
    const Value least = word(offsetof(ReorderFormat, min_exponent_field));
    const Value exponent = max((high >> 20) & 0x7ff, least);
    const Value rounder = (exponent + word(offsetof(ReorderFormat, shift))).to(Type::u64) << 52;
    const Value sum = w_.compute(Type::f64, "abs.f64", {number}) + reinterpreted(Type::f64, rounder);
    const Value magnitude = ((exponent - least) << word(offsetof(ReorderFormat, mantissa_bits))) +
                            reinterpreted(Type::u64, sum).to(Type::u32) - word(offsetof(ReorderFormat, lift));
    return magnitude | select(high.to(Type::s32) < 0, word(offsetof(ReorderFormat, sign_bit)), 0);
  }

  Writer& w_;
  std::size_t format_;
};

void copy_tile(Writer& w, const ReorderKernel& kernel, const TilePlace& place) {
  const int bytes = kernel.slot_bytes;
  const std::string type = bytes == 16 ? "v2.u64" : fmt::format("u{}", 8 * bytes);
  Values elements(static_cast<std::size_t>(kernel.elements_per_thread));
  for (Value& bits : elements) bits = vector_of(w.declare(bytes < 8 ? Type::u32 : Type::u64, std::max(1, bytes / 8)));

  const TileWalk source(w, kSourceSide, place.source, place.extents);
  source.for_each_part(1, elements, [&](const TileWalk& walk, int, const Value& bits) {
    w.op_if(walk.is_inside(), "ld.global." + type, {bits, at(walk.address())});
  });
  const TileWalk destination(w, kDestinationSide, place.destination, place.extents);
  source.for_each_part(1, elements, [&](const TileWalk& walk, int, const Value& bits) {
    w.op("st.shared." + type, {at(walk.slot()), bits});
  });
  w.op("bar.sync", {0});
  destination.for_each_part(1, elements, [&](const TileWalk& walk, int, const Value& bits) {
    w.op("ld.shared." + type, {bits, at(walk.slot())});
    w.op_if(walk.is_inside(), "st.global." + type, {at(walk.address()), bits});
  });
}

/// Puts the source's bits in shared memory, 8 bytes for each part.
void stage_parts(Writer& w, const ReorderKernel& kernel, const TilePlace& place) {
  const Codec codec(w, kSourceSide);
  const TileWalk source(w, kSourceSide, place.source, place.extents);
  const Value parts = codec.word(offsetof(ReorderFormat, parts));
  const Values bits = w.declare(Type::u64, kernel.elements_per_thread * kernel.parts);
  for (const Value& part : bits) part.set(0);
  codec.for_part_bytes([&](int bytes) {
    source.for_each_part(kernel.parts, bits, [&](const TileWalk& walk, int part, const Value& into) {
      w.op_if(part == 0 ? walk.is_inside() : walk.is_inside() & (parts > part), fmt::format("ld.global.u{}", 8 * bytes),
              {into, at(walk.address(), part * bytes)});
    });
  });
  source.for_each_part(kernel.parts, bits, [&](const TileWalk& walk, int part, const Value& from) {
    w.op("st.shared.u64", {at(walk.slot(), 8 * part), from});
  });
}

/// sums += factor * values, in the order that reorder_on_host has. Complex numbers' parts alternate.
void add_scaled(Writer& w, int parts, std::size_t factor, const Values& values, const Values& sums) {
  const Value real = w.argument(Type::f64, factor);
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i].set(fma(real, values[i], sums[i]));
  if (parts == 1) return;
  const Value imaginary = w.argument(Type::f64, factor + sizeof(double));
  w.when(imaginary != f64(0), [&] {
    for (std::size_t i = 0; i < sums.size(); i += 2) {
      sums[i].set(fma(w.compute(Type::f64, "neg.f64", {imaginary}), values[i + 1], sums[i]));
      sums[i + 1].set(fma(imaginary, values[i], sums[i + 1]));
    }
  });
}

/// Finishes the elements from `first` on that have `count` parts between them.
void convert_elements(Writer& w, const ReorderKernel& kernel, const TileWalk& first, int count) {
  const Codec source(w, kSourceSide);
  const Codec destination(w, kDestinationSide);
  const Values bits = w.declare(Type::u64, count);

  first.for_each_part(kernel.parts, bits, [&](const TileWalk& walk, int part, const Value& into) {
    w.op("ld.shared.u64", {into, at(walk.slot(), 8 * part)});
  });
  Values values = source.decode(bits);
  // A real source's imaginary part is 0, which is not what every type's code 0 means.
  for (std::size_t i = 1; kernel.parts == 2 && i < values.size(); i += 2) {
    values[i] = select(source.word(offsetof(ReorderFormat, parts)) == 2, values[i], f64(0));
  }
  const Values sums = w.declare(Type::f64, count);
  for (const Value& sum : sums) sum.set(f64(-0.0));
  add_scaled(w, kernel.parts, offsetof(ReorderArguments, scale), values, sums);

  w.when(w.argument(Type::u32, offsetof(ReorderArguments, reads_destination)) != 0, [&] {
    for (const Value& part : bits) part.set(0);
    destination.for_part_bytes([&](int bytes) {
      first.for_each_part(kernel.parts, bits, [&](const TileWalk& walk, int part, const Value& into) {
        w.op_if(walk.is_inside(), fmt::format("ld.global.u{}", 8 * bytes), {into, at(walk.address(), part * bytes)});
      });
    });
    add_scaled(w, kernel.parts, offsetof(ReorderArguments, beta), destination.decode(bits), sums);
  });
  const Values results = destination.encode(sums);
  destination.for_part_bytes([&](int bytes) {
    first.for_each_part(kernel.parts, results, [&](const TileWalk& walk, int part, const Value& from) {
      w.op_if(walk.is_inside(), fmt::format("st.global.u{}", 8 * bytes), {at(walk.address(), part * bytes), from});
    });
  });
}

void convert_tile(Writer& w, const ReorderKernel& kernel, const TilePlace& place) {
  constexpr int kPartsAtOnce = 8;  // more would not fit in registers
  stage_parts(w, kernel, place);
  w.op("bar.sync", {0});
  const TileWalk walk(w, kDestinationSide, place.destination, place.extents);
  w.loop_while([&] { return walk.is_inside(); },
               [&] {
                 convert_elements(w, kernel, walk, kPartsAtOnce);
                 walk.skip(kPartsAtOnce / kernel.parts);
               });
}

}  // namespace

std::string reorder_text(const ReorderKernel& kernel) {
  Writer w;
  const TilePlace place = find_tile_place(w);
  if (kernel.parts == 0) {
    copy_tile(w, kernel, place);
  } else {
    convert_tile(w, kernel, place);
  }
  constexpr int kBlocksPerSm = 4;  // enough to keep memory busy, without spills
  return w.finish({kernel.entry_point, sizeof(ReorderArguments), kReorderThreads, kBlocksPerSm});
}

}  // namespace gemmsmith::ptx
