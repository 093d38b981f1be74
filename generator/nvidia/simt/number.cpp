#include "generator/nvidia/simt/number.hpp"

#include <fmt/core.h>

#include "logic/nvidia/arguments.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx::simt {

Arithmetic::Arithmetic(Writer& w, DataType type)
    : w_(w),
      type_(type),
      parts_(parts_of(type)),
      part_type_(is_integer(type)    ? Type::s32
                 : part_bytes() == 4 ? Type::f32
                                     : Type::f64) {}

Value Arithmetic::zero_part() const {
  if (part_type_ == Type::s32) return 0;
  return part_type_ == Type::f32 ? f32(0) : f64(0);
}

Number Arithmetic::zero() const {
  Number number = w_.declare(part_type_, parts_);
  for (const Value& part : number) part.set(zero_part());
  return number;
}

Number Arithmetic::load(std::string_view space, const Value& address, int offset) const {
  Number number = w_.declare(part_type_, parts_);
  w_.op(fmt::format("ld.{}{}.b{}", space, parts_ == 2 ? ".v2" : "", 8 * part_bytes()),
        {vector_of(number), at(address, offset)});
  return number;
}

void Arithmetic::store(std::string_view space, const Value& address, int offset, const Number& number) const {
  w_.op(fmt::format("st.{}{}.b{}", space, parts_ == 2 ? ".v2" : "", 8 * part_bytes()),
        {at(address, offset), vector_of(number)});
}

Number Arithmetic::load_if(const Value& predicate, const Value& address) const {
  Number number = zero();
  for (int offset = 0; const Value& part : number) {
    w_.op_if(predicate, fmt::format("ld.global.b{}", 8 * part_bytes()), {part, at(address, offset)});
    offset += part_bytes();
  }
  return number;
}

void Arithmetic::store_if(const Value& predicate, const Value& address, const Number& number) const {
  for (int offset = 0; const Value& part : number) {
    w_.op_if(predicate, fmt::format("st.global.b{}", 8 * part_bytes()), {at(address, offset), part});
    offset += part_bytes();
  }
}

Number Arithmetic::scalar(std::size_t offset) const {
  using hopper::ScalarArgument;
  const Value address = w_.argument(Type::u64, offset + offsetof(ScalarArgument, address));
  Number number = load_if(address != 0, address);
  offset += offsetof(ScalarArgument, value);
  for (const Value& part : number) {
    part.set(select(address != 0, part, w_.argument(part_type_, offset)));
    offset += static_cast<std::size_t>(part_bytes());
  }
  return number;
}

Value Arithmetic::is_nonzero(const Number& number) const {
  const Value real = number[0] != zero_part();
  return parts_ == 1 ? real : real | (number[1] != zero_part());
}

Value Arithmetic::negated(const Value& part) const {
  return w_.compute(part_type_, fmt::format("neg.f{}", 8 * part_bytes()), {part});
}

void Arithmetic::conjugate_if(const Value& flag, const Number& number) const {
  if (parts_ == 1) return;
  const Value sign = flag.to(part_bytes() == 4 ? Type::u32 : Type::u64) << (8 * part_bytes() - 1);
  w_.op(fmt::format("xor.b{}", 8 * part_bytes()), {number[1], number[1], sign});
}

void Arithmetic::add(const Number& accumulator, const Number& addend) const {
  for (std::size_t part = 0; part < accumulator.size(); ++part) accumulator[part].set(accumulator[part] + addend[part]);
}

void Arithmetic::add_product(const Number& accumulator, const Number& left, const Number& right) const {
  const std::string opcode = is_integer(type_) ? "mad.lo.s32" : fmt::format("fma.rn.f{}", 8 * part_bytes());
  const auto accumulate = [&](const Value& into, const Value& x, const Value& y) { w_.op(opcode, {into, x, y, into}); };
  accumulate(accumulator[0], left[0], right[0]);
  if (parts_ == 1) return;
  accumulate(accumulator[1], left[0], right[1]);
  accumulate(accumulator[0], negated(left[1]), right[1]);
  accumulate(accumulator[1], left[1], right[0]);
}

}  // namespace gemmsmith::ptx::simt
