#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "generator/amdgpu/emit/builder.hpp"

namespace gemmsmith::amdgpu {

/// One byte of a tuple.
struct ByteOf {
  Reg tuple;
  int index = 0;
};

/// Gathers bytes from registers into new tuples: how blocks are transposed, packed and widened.
class ByteShuffle {
 public:
  explicit ByteShuffle(Builder& b) : b_(b) {}

  /// A tuple with these bytes, and zeros for those that are absent. It costs nothing if they already lie so.
  Reg gather(std::span<const std::optional<ByteOf>> bytes);

 private:
  using Word = std::span<const std::optional<ByteOf>, 4>;

  void gather_word(Reg to, Word bytes);
  ByteOf zipped(ByteOf low, ByteOf high);

  Builder& b_;
  /// By the two registers, and the half of them.
  std::map<std::tuple<int, int, int, int, int>, Reg> zips_;
};

/// Whether the conversion takes arithmetic. Otherwise a shuffle does it.
inline bool is_arithmetic(Conversion conversion) { return conversion > Conversion::pad_mantissa; }

/// A tuple with a register for each element, which is given by its first byte. The conversion is an arithmetic one.
Reg convert_elements(Builder& b, Conversion conversion, std::span<const ByteOf> elements);

}  // namespace gemmsmith::amdgpu
