#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/amdgpu/arguments.hpp"

namespace gemmsmith::amdgpu {

/// Loads `count` SGPRs from an offset in the kernel's arguments.
Reg load_argument_words(Builder& b, int offset, int count);

/// Loads one member of an argument block, or its first words.
template <class Block, class Member>
Reg load_argument(Builder& b, Member Block::* member, int words = sizeof(Member) / 4) {
  static constexpr Block kBlock{};
  const auto offset = reinterpret_cast<const char*>(&(kBlock.*member)) - reinterpret_cast<const char*>(&kBlock);
  return load_argument_words(b, static_cast<int>(offset), words);
}

struct Division {
  Reg quotient, remainder;
};
/// Divides an SGPR by a loaded Divisor.
Division divide(Builder& b, Reg number, Reg divisor);

/// Holds where a 64-bit SGPR address is not null.
Condition is_set(Builder& b, Reg address);

/// alpha or beta in the compute type, from the arguments or from device memory.
struct ScalarArgument {
  ScalarArgument(Builder& b, DataType type, std::array<std::byte, 16> Arguments::* value,
                 DeviceAddress Arguments::* address);
  /// Apart from the constructor, so that other arguments can load meanwhile.
  Reg resolve(Builder& b) const;

 private:
  Reg value_, address_;
};

/// One of A, B, C and D, or the workspace.
class MatrixArgument {
 public:
  MatrixArgument(Builder& b, DataType type, DeviceAddress Arguments::* address, std::int64_t Arguments::* stride,
                 std::uint32_t Arguments::* ld);

  Reg ld() const { return ld_; }
  Reg stride() const { return stride_; }
  int element_bytes() const { return element_bytes_; }
  /// Follows a pointer array, if there is one. A matrix that is not used may have none.
  void follow_pointer(Builder& b, Reg flags, Reg batch) const;
  /// The address of an element of the `index`th matrix.
  Reg address(Builder& b, Reg index, Operand row, Operand column) const;

 private:
  int element_bytes_;
  Reg address_, stride_, ld_;
};

}  // namespace gemmsmith::amdgpu
