#include "generator/nvidia/wgmma/weights.hpp"

#include <fmt/core.h>

#include <cmath>

#include "generator/nvidia/quantised.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/scale_loader.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kBlockRows;
using hopper::kChunkBytes;

/// An unsigned byte in the low bits of a 16-bit float is a number in these steps above a base. f16 has the digits for
/// 1024 + byte. bf16 has them only among its denormals, and no factor brings those further up than to 1/64.
struct ByteAsFloat {
  unsigned base_bits;
  double base, step;
  /// What a weight of one becomes.
  double unit;
};

constexpr ByteAsFloat byte_as(DataType type) {
  return type == DataType::f16 ? ByteAsFloat{0x6400, 1024, 1, 1} : ByteAsFloat{0, 0, 0x1p-133, 0x1p-6};
}

/// A pair of weights, before their scale, is one FMA of some bits with these.
struct Rebasing {
  std::array<double, 2> factors, addends;
};

Rebasing rebasing_of(const GemmTypes& types) {
  if (!is_integer(types.a)) {
    const double rebias = std::ldexp(1, float_format(types.b)->bias - 1);
    return {{rebias, rebias}, {0, 0}};
  }
  // The upper nibble stays where it is, and so counts 16 times.
  const auto [base_bits, base, step, unit] = byte_as(types.b);
  const double zero = -finite_range(types.a).lowest, upper = types.a == DataType::i4 ? 16 : 1;
  return {{unit / step, unit / step / upper}, {-(base + zero) * unit, -(base / upper + zero) * unit}};
}

Value constant_pair(Writer& w, DataType type, const std::array<double, 2>& values) {
  const FloatFormat& format = *float_format(type);
  return w.variable(Type::u32, format.encode(values[0]) | format.encode(values[1]) << 16);
}

Value fma_of_pairs(DataType type, const Value& pair, const Value& factors, const Value& addends) {
  return pair.writer()->compute(Type::u32, fmt::format("fma.rn.{}x2", name(type)), {pair, factors, addends});
}

/// (word & mask) ^ flips
Value mask_and_flip(const Value& word, unsigned mask, unsigned flips) {
  return word.writer()->compute(Type::u32, "lop3.b32", {word, mask, flips, "0x6a"});
}

}  // namespace

Value weight_terms(const GemmTypes& types, const Value& scale, const Value& offset) {
  Writer& w = *scale.writer();
  if (types.a == DataType::e2m1)
    return pack_pair(types.b, widen_element(DataType::e8m0, scale), w.variable(Type::f32, f32(0)));
  const Value pair = fma(offset, 1 << 16, scale);
  const double unit = is_integer(types.a) ? byte_as(types.b).unit : 1;
  return unit == 1 ? pair
                   : w.compute(Type::u32, fmt::format("mul.rn.{}x2", name(types.b)),
                               {pair, constant_pair(w, types.b, {1 / unit, 1})});
}

WeightReader::WeightReader(const WgmmaBlock& block) : block_(block), w_(block.w) {
  const int row_bytes = block.geometry.a.row_bytes();
  const Value row = fma(block.warp / 4, block.geometry.blocks_per_consumer() * kBlockRows, fragment_row(block.thread));
  const Value swizzle = row * row_bytes / hopper::kSlabBytes % (row_bytes / kChunkBytes);
  const Value in_quad = block.thread % kLanesPerRow;
  const bool is_nibbles = bits_of(block.types.a) < 8;
  first_weight_ = fma(row, row_bytes, swizzle * kChunkBytes) + in_quad * (is_nibbles ? 0 : 2);
  first_terms_ = place_of_row_scale(row);
  // ptxas would set a register to a constant anew for each use. It cannot know that no shift has the sign bit.
  const Rebasing rebasing = rebasing_of(block.types);
  factors_ = constant_pair(w_, block.types.b, rebasing.factors) | (block.thread & (depth_shift() >> 31));
  addends_ = constant_pair(w_, block.types.b, rebasing.addends);
  // Byte 4 is a zero.
  selector_ = !is_nibbles                     ? Value(0x4140)
              : block.types.a == DataType::i4 ? fma(in_quad, 0x101, 0x4040)
                                              : in_quad + 0x4440;
}

Value WeightReader::depth_shift() const {
  return ScaleSource(w_, offsetof(hopper::WgmmaArguments, quantised.a), 0).depth_shift();
}

WeightReader::Piece WeightReader::read(const Value& stage, const Value& first_k, int row_block, int piece) const {
  const hopper::OperandGeometry& a = block_.geometry.a;
  const Value first_byte = first_k / a.packing;
  const Value first = a.boxes() == 1 ? block_.stage_address(stage) + (first_weight_ ^ first_byte)
                                     : fma(first_byte / a.row_bytes(), a.box_bytes(), block_.stage_address(stage)) +
                                           (first_weight_ ^ (first_byte % a.row_bytes()));
  const int chunks = kPieceDepth / a.packing / kChunkBytes;
  Piece read;
  for (int chunk = piece * chunks; chunk < (piece + 1) * chunks; ++chunk) {
    const Value address = first ^ (chunk * kChunkBytes);
    for (int row = 0; std::vector<Value>& words : read) {
      const int offset = (row_block * kBlockRows + row) * a.row_bytes();
      if (a.packing == 2) {
        words = w_.declare(Type::u32, 4);
        w_.op("ld.shared.v4.b32", {vector_of(words), at(address, offset)});
      } else {
        for (const int half : {0, 8})
          words.push_back(w_.compute(Type::u32, "ld.shared.u16", {at(address, offset + half)}));
      }
      row += 8;
    }
  }
  return read;
}

std::vector<Value> WeightReader::read_terms(const Value& stage, const Value& k, int row_block) const {
  const Value slab = (k >> depth_shift()) * block_.geometry.scale_slab_bytes();
  std::vector<Value> terms = w_.declare(Type::u32, 2);
  w_.op("ld.shared.v2.b32",
        {vector_of(terms), at(block_.scales_address(stage) + slab + first_terms_, 4 * row_block * kBlockRows)});
  return terms;
}

Value WeightReader::shares_terms(int depth) const { return depth_shift() >= log2_of(depth); }

Value WeightReader::unscaled(const Value& word) const {
  const DataType stored = block_.types.a, wide = block_.types.b;
  if (is_fp8(stored)) {
    Value halves = w_.compute(Type::u32, "cvt.rn.f16x2.e4m3x2", {w_.compute(Type::b16, "cvt.u16.u32", {word})});
    if (wide == DataType::f16) return halves;
    const auto [low, high] = unpack_pair(DataType::f16, halves);
    return pack_pair(wide, low, high);
  }
  const Value bytes = w_.compute(Type::u32, "prmt.b32", {word, 0, selector_});
  if (stored == DataType::e2m1) {
    // Its bits become the sign, the lowest two of the exponent and the highest of the mantissa.
    const FloatFormat& format = *float_format(wide);
    const Value nibbles = (bytes * 0x1001) & 0xf000f;
    const unsigned kept = (0x8000U | 7U << (format.mantissa_bits - 1)) * 0x10001U;
    return fma_of_pairs(wide, ((nibbles << (format.mantissa_bits - 1)) | (nibbles << 12)) & kept, factors_, addends_);
  }
  // Flipping its sign bit makes an integer unsigned.
  const bool is_i4 = stored == DataType::i4;
  const unsigned flips = (is_i4 ? 0x800008 : 0x800080) | byte_as(wide).base_bits * 0x10001;
  return fma_of_pairs(wide, mask_and_flip(bytes, is_i4 ? 0xf0000f : 0xff00ff, flips), factors_, addends_);
}

Value WeightReader::fragment(const Piece& piece, std::span<const Value> terms, int slice) const {
  std::vector<Value> registers;
  for (const int deeper : {0, 1}) {
    for (std::size_t row = 0; row < piece.size(); ++row) {
      const std::vector<Value> halves = w_.declare(Type::b16, 2);
      w_.op("mov.b32", {vector_of(halves), terms[row]});
      const auto twice = [&](const Value& half) { return w_.variable(Type::u32, vector_of({half, half})); };
      registers.push_back(fma_of_pairs(
          block_.types.b, unscaled(piece[row][2 * static_cast<std::size_t>(slice) + static_cast<std::size_t>(deeper)]),
          twice(halves[0]), twice(halves[1])));
    }
  }
  return vector_of(registers);
}

}  // namespace gemmsmith::ptx
