#pragma once

#include <string_view>
#include <vector>

#include "generator/nvidia/writer.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::ptx::simt {

/// A value of a compute type: one register, or the real and the imaginary part.
using Number = std::vector<Value>;

/// Writes the arithmetic of f32, f64, c32, c64 or i32.
class Arithmetic {
 public:
  Arithmetic(Writer& w, DataType type);

  int bytes() const { return size_of(type_); }
  Number zero() const;
  /// `space` is `shared` or `global`, and the address a multiple of the whole number's size.
  Number load(std::string_view space, const Value& address, int offset = 0) const;
  void store(std::string_view space, const Value& address, int offset, const Number& number) const;
  /// In global memory, aligned only as the parts are. A load gives zero where the predicate fails.
  Number load_if(const Value& predicate, const Value& address) const;
  void store_if(const Value& predicate, const Value& address, const Number& number) const;
  /// alpha or beta, given the offset of its ScalarArgument.
  Number scalar(std::size_t offset) const;

  Value is_nonzero(const Number& number) const;
  Value negated(const Value& part) const;
  /// Negates the imaginary part, if there is one, where the 32-bit flag is 1.
  void conjugate_if(const Value& flag, const Number& number) const;
  void add(const Number& accumulator, const Number& addend) const;
  void add_product(const Number& accumulator, const Number& left, const Number& right) const;

 private:
  int part_bytes() const { return bytes() / parts_; }
  Value zero_part() const;

  Writer& w_;
  DataType type_;
  int parts_;
  Type part_type_;
};

}  // namespace gemmsmith::ptx::simt
