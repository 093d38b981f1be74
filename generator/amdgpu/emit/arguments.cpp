#include "generator/amdgpu/emit/arguments.hpp"

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

Reg load_argument_words(Builder& b, int offset, int count) {
  const Reg words = b.sgpr(count == 3 ? 4 : count);  // aligned as four
  for (int loaded = 0; loaded < count;) {
    const int piece = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - loaded)));
    b.memory(Op::s_load, {words.slice(loaded, piece), b.argument_address()}, 4 * piece, offset + 4 * loaded);
    loaded += piece;
  }
  return words.slice(0, count);
}

Division divide(Builder& b, Reg number, Reg divisor) {
  const Reg scaled = b(Op::s_mul_hi_u32, {b(Op::s_lshl_b32, {number, 1}), divisor[1]});
  const Reg quotient = b(Op::s_lshr_b32, {scaled, divisor[2]});
  return {quotient, b(Op::s_sub_u32, {number, b(Op::s_mul_i32, {quotient, divisor[0]})})};
}

Condition is_set(Builder& b, Reg address) { return differs(b(Op::s_or_b32, {address[0], address[1]}), 0); }

ScalarArgument::ScalarArgument(Builder& b, DataType type, std::array<std::byte, 16> Arguments::* value,
                               DeviceAddress Arguments::* address)
    : value_(load_argument(b, value, registers_of(type))), address_(load_argument(b, address)) {}

Reg ScalarArgument::resolve(Builder& b) const {
  b.when(is_set(b, address_), [&] { b.memory(Op::s_load, {value_, address_}, 4 * value_.count); });
  return value_;
}

MatrixArgument::MatrixArgument(Builder& b, DataType type, DeviceAddress Arguments::* address,
                               std::int64_t Arguments::* stride, std::uint32_t Arguments::* ld)
    : element_bytes_(size_of(type)),
      address_(load_argument(b, address)),
      stride_(load_argument(b, stride)),
      ld_(load_argument(b, ld)) {}

void MatrixArgument::follow_pointer(Builder& b, Reg flags, Reg batch) const {
  b.when(has_bit(flags, kPointerArrays), [&] {
    const Reg entry = b.scalar_product(batch, static_cast<int>(sizeof(DeviceAddress)));
    b.scalar_add(entry, entry, address_);
    b.memory(Op::s_load, {address_, entry}, sizeof(DeviceAddress));
  });
}

Reg MatrixArgument::address(Builder& b, Reg index, Operand row, Operand column) const {
  const Reg elements = b.scalar_product(index, stride_);
  b.scalar_add(elements, elements, b.scalar_product(column, ld_));
  b.scalar_add(elements, elements, row);
  const Reg address = element_bytes_ == 1 ? elements : b(Op::s_lshl_b64, {elements, log2_of(element_bytes_)});
  b.scalar_add(address, address, address_);
  return address;
}

}  // namespace gemmsmith::amdgpu
