#pragma once

#include "generator/nvidia/elements.hpp"

namespace gemmsmith::ptx {

/// The block scales of one matrix of A or B in global memory.
class ScaleSource {
 public:
  /// `offset` is that of a QuantisedOperand in the argument block.
  ScaleSource(Writer& w, std::size_t offset, Value matrix) : w_(w), offset_(offset), matrix_(std::move(matrix)) {}

  struct Bits {
    Value scale, offset;
  };

  Value depth_shift() const;
  /// Zero, but ptxas cannot know that no shift has the sign bit.
  Value hidden_zero() const;
  Value first_scale() const;
  /// The number of the block that has this line.
  Value line_block(const Value& line) const;
  /// The bytes from the first scale to an element's scale are the sum of these two.
  Value line_offset(const Value& line) const;
  Value depth_offset(const Value& k) const;
  /// Asks L2 for the scale and the offset at such a sum.
  void prefetch(const Value& offset) const;
  /// A scale of one, and an offset of zero.
  Bits neutral(DataType type) const;
  /// Leaves as it is what the operand lacks.
  void load(const Bits& bits, DataType type, bool may_have_offsets, const Value& along_k,
            const Value& line_block) const;

 private:
  Value word(std::size_t member) const { return w_.argument(Type::u32, offset_ + member); }
  Value wide(std::size_t member) const { return w_.argument(Type::u64, offset_ + member); }
  Value first_of(const Value& tensor) const;

  Writer& w_;
  std::size_t offset_;
  Value matrix_;
};

/// Loads an element of A or B and makes it the f32 that is multiplied, whatever its type and scales. It is 0 unless it
/// is `inside`. `matrix` is the offset of its MatrixArgument, and `operand` that of its QuantisedOperand.
Value load_dequantised(std::size_t matrix, std::size_t operand, const Value& batch_index, const Value& line,
                       const Value& k, const Value& inside);

}  // namespace gemmsmith::ptx
