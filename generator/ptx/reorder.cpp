#include "generator/ptx/reorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "generator/ptx/writer.hpp"

namespace gemmsmith::ptx {
namespace {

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

  void advance() const {
    address_.set(address_ + address_step_);
    slot_.set(slot_ + slot_step_);
    left_.set(left_ - step_);
  }

 private:
  Value address_, slot_, left_;
  Value address_step_, slot_step_, step_;
};

/// Registers for so many bytes, with the suffix of the loads and stores that move them.
struct Bits {
  Bits(Writer& w, int bytes)
      : suffix(bytes == 16 ? "v2.u64" : fmt::format("u{}", 8 * bytes)),
        operand(vector_of(w.declare(bytes < 8 ? Type::u32 : Type::u64, std::max(1, bytes / 8)))) {}

  std::string suffix;
  Value operand;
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

  Value decode(const Value& bits) const {
    Value number = reinterpreted(Type::f64, bits);
    const Value shift = word(offsetof(ReorderFormat, shift));
    w_.when(is(NumberCoding::narrow_float), [&] {
      const Value code = bits.to(Type::u32);
      const Value magnitude = code & word(offsetof(ReorderFormat, magnitude_mask));
      const Value moved = (magnitude + word(offsetof(ReorderFormat, lift))).to(Type::u64) << shift;
      Value value = reinterpreted(Type::f64, moved) * real(offsetof(ReorderFormat, rescale));
      const Value is_special =
          (magnitude > word(offsetof(ReorderFormat, largest_code))) | (code == word(offsetof(ReorderFormat, nan_code)));
      value = select(is_special, f64(NAN), value);
      value = select(magnitude == word(offsetof(ReorderFormat, infinity_code)), f64(INFINITY), value);
      const Value sign = select(code != magnitude, 1U << 31, 0).to(Type::u64) << 32;
      w_.op("or.b64", {number, value, sign});
    });
    w_.when(is(NumberCoding::integer),
            [&] { w_.op("cvt.rn.f64.s64", {number, w_.compute(Type::u64, "shr.s64", {bits << shift, shift})}); });
    return number;
  }

  Value encode(const Value& number) const {
    Value bits = reinterpreted(Type::u64, number);
    const Value clamped =
        min(max(number, real(offsetof(ReorderFormat, lowest))), real(offsetof(ReorderFormat, highest)));
    const Value is_nan = w_.compute(Type::pred, "setp.nan.f64", {number, number});
    w_.when(is(NumberCoding::narrow_float), [&] {
      const Value nan_code = word(offsetof(ReorderFormat, nan_code));
      const Value code = round_to_code(clamped);
      // Only -0 can have come out as a NaN's code, in a type that has no -0.
      bits.set(select(is_nan, nan_code, select(code == nan_code, 0, code)));
    });
    w_.when(is(NumberCoding::integer),
            [&] { bits.set(select(is_nan, 0, w_.compute(Type::u64, "cvt.rni.s64.f64", {clamped}))); });
    return bits;
  }

 private:
  Value real(std::size_t offset) const { return w_.argument(Type::f64, format_ + offset); }
  Value reinterpreted(Type type, const Value& value) const { return w_.compute(type, "mov.b64", {value}); }
  Value is(NumberCoding coding) const { return word(offsetof(ReorderFormat, coding)) == static_cast<int>(coding); }

  /// Adding a power of two whose last place is the format's rounds, and leaves the significand in the low bits.
  Value round_to_code(const Value& number) const {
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
  const TileWalk source(w, kSourceSide, place.source, place.extents);
  std::vector<std::pair<Bits, Value>> loaded;  // all loads start before the first is waited for
  for (int element = 0; element < kernel.elements_per_thread; ++element) {
    const Bits& bits = loaded.emplace_back(Bits(w, kernel.slot_bytes), w.variable(Type::u32, source.slot())).first;
    w.op_if(source.is_inside(), "ld.global." + bits.suffix, {bits.operand, at(source.address())});
    source.advance();
  }
  const TileWalk destination(w, kDestinationSide, place.destination, place.extents);
  for (const auto& [bits, slot] : loaded) w.op("st.shared." + bits.suffix, {at(slot), bits.operand});
  w.op("bar.sync", {0});
  for (int element = 0; element < kernel.elements_per_thread; ++element) {
    const Bits bits(w, kernel.slot_bytes);
    w.op("ld.shared." + bits.suffix, {bits.operand, at(destination.slot())});
    w.op_if(destination.is_inside(), "st.global." + bits.suffix, {at(destination.address()), bits.operand});
    destination.advance();
  }
}

/// Puts the source's bits in shared memory, 8 bytes for each part.
void stage_parts(Writer& w, const ReorderKernel& kernel, const TilePlace& place) {
  const Codec codec(w, kSourceSide);
  const TileWalk source(w, kSourceSide, place.source, place.extents);
  const Value parts = codec.word(offsetof(ReorderFormat, parts));
  codec.for_part_bytes([&](int bytes) {
    std::vector<std::pair<Value, Value>> loaded;
    for (int element = 0; element < kernel.elements_per_thread; ++element) {
      for (int part = 0; part < kernel.parts; ++part) {
        const Value& bits = loaded.emplace_back(w.variable(Type::u64, 0), source.slot() + 8 * part).first;
        w.op_if(part == 0 ? source.is_inside() : source.is_inside() & (parts > part),
                fmt::format("ld.global.u{}", 8 * bytes), {bits, at(source.address(), part * bytes)});
      }
      source.advance();
    }
    for (const auto& [bits, slot] : loaded) w.op("st.shared.u64", {at(slot), bits});
  });
}

/// sums += factor * values, in the order that reorder_on_host has.
void add_scaled(Writer& w, std::size_t factor, const std::vector<Value>& values, const std::vector<Value>& sums) {
  for (std::size_t part = 0; part < sums.size(); ++part) {
    sums[part].set(fma(w.argument(Type::f64, factor), values[part], sums[part]));
  }
  if (sums.size() == 1) return;
  const Value imaginary = w.argument(Type::f64, factor + sizeof(double));
  w.when(imaginary != f64(0), [&] {
    sums[0].set(fma(w.compute(Type::f64, "neg.f64", {imaginary}), values[1], sums[0]));
    sums[1].set(fma(imaginary, values[0], sums[1]));
  });
}

void convert_tile(Writer& w, const ReorderKernel& kernel, const TilePlace& place) {
  stage_parts(w, kernel, place);
  w.op("bar.sync", {0});
  const Codec source(w, kSourceSide);
  const Codec destination(w, kDestinationSide);
  const TileWalk walk(w, kDestinationSide, place.destination, place.extents);
  const auto convert_element = [&] {
    std::vector<Value> values = w.declare(Type::f64, kernel.parts);
    std::vector<Value> sums;
    for (int offset = 0; Value& value : values) {
      value = source.decode(w.compute(Type::u64, "ld.shared.u64", {at(walk.slot(), offset)}));
      sums.push_back(w.variable(Type::f64, f64(-0.0)));
      offset += 8;
    }
    // A real source's imaginary part is 0, which is not what every type's code 0 means.
    if (kernel.parts == 2) values[1] = select(source.word(offsetof(ReorderFormat, parts)) == 2, values[1], f64(0));
    add_scaled(w, offsetof(ReorderArguments, scale), values, sums);

    std::vector<Value> bits = w.declare(Type::u64, kernel.parts);
    w.when(w.argument(Type::u32, offsetof(ReorderArguments, reads_destination)) != 0, [&] {
      destination.for_part_bytes([&](int bytes) {
        for (int part = 0; const Value& into : bits) {
          w.op(fmt::format("ld.global.u{}", 8 * bytes), {into, at(walk.address(), part++ * bytes)});
        }
      });
      std::ranges::transform(bits, values.begin(), [&](const Value& part) { return destination.decode(part); });
      add_scaled(w, offsetof(ReorderArguments, beta), values, sums);
    });
    std::ranges::transform(sums, bits.begin(), [&](const Value& sum) { return destination.encode(sum); });
    destination.for_part_bytes([&](int bytes) {
      for (int part = 0; const Value& from : bits) {
        w.op(fmt::format("st.global.u{}", 8 * bytes), {at(walk.address(), part++ * bytes), from});
      }
    });
    walk.advance();
  };
  w.loop_while([&] { return walk.is_inside(); }, convert_element);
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
  constexpr int kBlocksPerSm = 6;
  return w.finish({kernel.entry_point, sizeof(ReorderArguments), kReorderThreads, kBlocksPerSm});
}

}  // namespace gemmsmith::ptx
