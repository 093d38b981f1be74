#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "generator/nvidia/writer.hpp"
#include "logic/types/data_type.hpp"

// Single elements of the epilogue's operands, whose types only a launch's arguments tell.

namespace gemmsmith::ptx {

/// Rounds two f32 values to a 16-bit type and packs them into one register.
Value pack_pair(DataType type, const Value& low, const Value& high);
std::array<Value, 2> unpack_pair(DataType type, const Value& pair);

/// Loads the bits of one element into a 32-bit register, unless the predicate fails.
void load_bits(const Value& bits, DataType type, const Value& address, const Value& predicate);
/// From such bits to f32 or i32.
Value widen_element(DataType type, const Value& bits);
void store_element(const Value& value, DataType type, const Value& address, const Value& predicate);

/// A DataType in the argument block, and the values that it may take.
struct TypeArgument {
  std::size_t offset;
  std::vector<DataType> types;

  /// Runs `body` for the one that it has.
  void dispatch(Writer& w, const std::function<void(DataType)>& body) const;
  /// For code that runs only if the type has, or has not, this many bytes.
  TypeArgument of_size(int bytes) const;
  TypeArgument not_of_size(int bytes) const;
  TypeArgument with(std::initializer_list<DataType> others) const;
};

/// Packs neighbouring values into pairs of a type of 16 bits, without a branch. There may be one or two such types.
std::vector<Value> pack_pairs(const TypeArgument& type, std::span<const Value> values);

/// One accumulator and its place in a matrix. Nothing is read or written for it unless `inside` holds.
struct Element {
  Value accumulator, row, column, inside;
};
using Elements = std::vector<Element>;

/// Takes the input of the value with this index.
template <class Input>
using Sink = std::function<void(std::size_t, const Input&)>;

/// One matrix of a batch, in global memory.
struct GlobalMatrix {
  Value address, ld;
  TypeArgument type;

  /// All the loads are in flight together. An element outside gives zero.
  void read(const Elements& elements, const Sink<Value>& take) const;
  void write(const Elements& elements) const;
};

}  // namespace gemmsmith::ptx
