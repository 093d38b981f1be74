#pragma once

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/amdgpu/arguments.hpp"

namespace gemmsmith::amdgpu {

/// Loads `count` SGPRs from an offset in the kernel's arguments.
Reg load_argument_words(Builder& b, int offset, int count);

template <class Block, class Member>
int offset_of(Member Block::* member) {
  static constexpr Block kBlock{};
  return static_cast<int>(reinterpret_cast<const char*>(&(kBlock.*member)) - reinterpret_cast<const char*>(&kBlock));
}

/// Loads one member of an argument block, or its first words.
template <class Block, class Member>
Reg load_argument(Builder& b, Member Block::* member, int words = sizeof(Member) / 4) {
  return load_argument_words(b, offset_of(member), words);
}

/// A GEMM's arguments in SGPRs. They come in runs of neighbours, by the widest loads.
class LoadedArguments {
 public:
  /// Starts loading all but those that only the epilogue's terms need.
  explicit LoadedArguments(Builder& b);

  template <class First, class Last>
  void load(Builder& b, First Arguments::* first, Last Arguments::* last) {
    const int bytes = offset_of(last) + static_cast<int>(sizeof(Last)) - offset_of(first);
    runs_.push_back({offset_of(first), load_argument_words(b, offset_of(first), bytes / 4)});
  }
  /// From the latest run that has the member.
  template <class Member>
  Reg operator[](Member Arguments::* member) const {
    return find(offset_of(member), sizeof(Member) / 4);
  }

 private:
  struct Run {
    int offset;
    Reg words;
  };

  Reg find(int offset, int count) const;

  std::vector<Run> runs_;
};

struct Division {
  Reg quotient, remainder;
};
/// Divides an SGPR by a loaded Divisor.
Division divide(Builder& b, Reg number, Reg divisor);

/// Loads SGPRs on a rare path, and keeps the wait for them there too.
void load_and_wait(Builder& b, Reg to, Reg address);

/// Holds where a 64-bit SGPR address is not null.
Condition is_set(Builder& b, Reg address);

/// alpha or beta in the compute type, from the arguments or from device memory.
struct ScalarArgument {
  ScalarArgument(const LoadedArguments& arguments, DataType type, std::array<std::byte, 16> Arguments::* value,
                 DeviceAddress Arguments::* address);
  Reg resolve(Builder& b) const;

 private:
  Reg value_, address_;
};

/// One of A, B, C and D, or the workspace.
struct MatrixArgument {
  MatrixArgument(const LoadedArguments& arguments, DataType type, DeviceAddress Arguments::* address_member,
                 std::int64_t Arguments::* stride_member, std::uint32_t Arguments::* ld_member);

  /// Follows a pointer array, if there is one. A matrix that is not used may have none.
  void follow_pointer(Builder& b, Reg flags, Reg batch) const;
  /// The address of an element of the `index`th matrix.
  Reg element(Builder& b, Reg index, Operand row, Operand column) const;

  Reg address, stride, ld;
  Operand size_shift;  // the logarithm of an element's bytes
};

}  // namespace gemmsmith::amdgpu
