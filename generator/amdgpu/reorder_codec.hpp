#pragma once

#include "generator/amdgpu/emit/builder.hpp"

namespace gemmsmith::amdgpu {

/// A struct of the argument block, loaded into SGPRs. Members are found by their offsets in it.
class LoadedStruct {
 public:
  LoadedStruct(Builder& b, Reg address, std::size_t offset, std::size_t bytes);

  Reg word(std::size_t offset) const { return words_[static_cast<int>(offset / 4)]; }
  Reg pair(std::size_t offset) const { return words_.slice(static_cast<int>(offset / 4), 2); }

 private:
  Reg words_;
};

/// Converts between f64 and the type that a ReorderFormat describes, whose bits lie zero-extended in a register pair.
class ReorderCodec {
 public:
  /// `offset` is that of the format in the argument block.
  ReorderCodec(Builder& b, std::size_t offset);

  Condition is_complex() const;
  /// Runs the body for the size that a part has.
  void for_part_bytes(const std::function<void(int)>& body) const;
  Reg decode(Reg bits) const;
  Reg encode(Reg number) const;

 private:
  Reg decode_narrow_float(Reg code) const;
  Reg decode_integer(Reg bits) const;
  Reg round_to_code(Reg number) const;
  Reg round_to_integer(Reg number) const;
  Reg zero_extended(Reg word) const;
  Reg power_of_two(int exponent) const;

  Builder& b_;
  LoadedStruct format_;
};

}  // namespace gemmsmith::amdgpu
