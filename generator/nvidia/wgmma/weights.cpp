#include "generator/nvidia/wgmma/weights.hpp"

#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/scale_loader.hpp"

namespace gemmsmith::ptx {

using hopper::kBlockRows;
using hopper::kChunkBytes;

WeightReader::WeightReader(const WgmmaBlock& block)
    : block_(block),
      w_(block.w),
      scales_(w_, offsetof(hopper::WgmmaArguments, quantised.a), 0),
      // The upper nibble of a byte of i4 stays where it is.
      widening_(block.types, {0, block.types.a == DataType::i4 ? 4 : 0}, scales_.hidden_zero()) {
  const int row_bytes = block.geometry.a.row_bytes();
  const Value row = fma(block.warp / 4, block.geometry.blocks_per_consumer() * kBlockRows, fragment_row(block.thread));
  const Value swizzle = row * row_bytes / hopper::kSlabBytes % (row_bytes / kChunkBytes);
  const Value in_quad = block.thread % kLanesPerRow;
  const bool is_nibbles = bits_of(block.types.a) < 8;
  first_weight_ = fma(row, row_bytes, swizzle * kChunkBytes) + in_quad * (is_nibbles ? 0 : 2);
  first_terms_ = place_of_row_scale(row);
  // Byte 4 is a zero.
  selector_ = !is_nibbles                     ? Value(0x4140)
              : block.types.a == DataType::i4 ? fma(in_quad, 0x101, 0x4040)
                                              : in_quad + 0x4440;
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
  const Value slab = (k >> scales_.depth_shift()) * block_.geometry.scale_slab_bytes();
  std::vector<Value> terms = w_.declare(Type::u32, 2);
  w_.op("ld.shared.v2.b32",
        {vector_of(terms), at(block_.scales_address(stage) + slab + first_terms_, 4 * row_block * kBlockRows)});
  return terms;
}

Value WeightReader::shares_terms(int depth) const { return scales_.depth_shift() >= log2_of(depth); }

Value WeightReader::own_pair(const Value& word) const {
  if (is_fp8(block_.types.a)) return word;
  const Value bytes = w_.compute(Type::u32, "prmt.b32", {word, 0, selector_});
  return block_.types.a == DataType::e2m1 ? bytes * 0x1001 : bytes;
}

Value WeightReader::fragment(const Piece& piece, std::span<const Value> terms, int slice) const {
  std::vector<Value> registers;
  for (const int word : {2 * slice, 2 * slice + 1}) {
    for (std::size_t row = 0; row < piece.size(); ++row)
      registers.push_back(widening_.widen(own_pair(piece[row][static_cast<std::size_t>(word)]), terms[row]));
  }
  return vector_of(registers);
}

}  // namespace gemmsmith::ptx
