#include "generator/amdgpu/emit/arguments.hpp"

#include <ranges>
#include <stdexcept>

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

Reg load_argument_words(Builder& b, int offset, int count) {
  constexpr int kWidestLoad = 16;
  const Reg words = b.sgpr(count == 3 ? 4 : count);  // aligned as four
  for (int loaded = 0; loaded < count;) {
    const int piece = std::min(static_cast<int>(std::bit_floor(static_cast<unsigned>(count - loaded))), kWidestLoad);
    b.memory(Op::s_load, {words.slice(loaded, piece), b.argument_address()}, 4 * piece, offset + 4 * loaded);
    loaded += piece;
  }
  return words.slice(0, count);
}

LoadedArguments::LoadedArguments(Builder& b) {
  load(b, &Arguments::lda, &Arguments::split_tiles);
  load(b, &Arguments::a, &Arguments::workspace);
  load(b, &Arguments::alpha_address, &Arguments::alpha);
  load(b, &Arguments::stride_a, &Arguments::stride_workspace);
}

Reg LoadedArguments::find(int offset, int count) const {
  for (const Run& run : runs_ | std::views::reverse) {
    const int first = (offset - run.offset) / 4;
    if (first >= 0 && first + count <= run.words.count) return run.words.slice(first, count);
  }
  throw std::logic_error("an argument is used before it is loaded");
}

Division divide(Builder& b, Reg number, Reg divisor) {
  const Reg scaled = b(Op::s_mul_hi_u32, {b(Op::s_lshl_b32, {number, 1}), divisor[1]});
  const Reg quotient = b(Op::s_lshr_b32, {scaled, divisor[2]});
  return {quotient, b(Op::s_sub_u32, {number, b(Op::s_mul_i32, {quotient, divisor[0]})})};
}

void load_and_wait(Builder& b, Reg to, Reg address) {
  b.memory(Op::s_load, {to, address}, 4 * to.count);
  b.emit(Op::await, {to});
}

Condition is_set(Builder& b, Reg address) { return differs(b(Op::s_or_b32, {address[0], address[1]}), 0); }

ScalarArgument::ScalarArgument(const LoadedArguments& arguments, DataType type,
                               std::array<std::byte, 16> Arguments::* value, DeviceAddress Arguments::* address)
    : value_(arguments[value].slice(0, registers_of(type))), address_(arguments[address]) {}

Reg ScalarArgument::resolve(Builder& b) const {
  b.rarely(is_set(b, address_), [&] { load_and_wait(b, value_, address_); });
  return value_;
}

MatrixArgument::MatrixArgument(const LoadedArguments& arguments, DataType type,
                               DeviceAddress Arguments::* address_member, std::int64_t Arguments::* stride_member,
                               std::uint32_t Arguments::* ld_member)
    : address(arguments[address_member]),
      stride(arguments[stride_member]),
      ld(arguments[ld_member]),
      size_shift(log2_of(size_of(type))) {}

void MatrixArgument::follow_pointer(Builder& b, Reg flags, Reg batch) const {
  b.rarely(has_bit(flags, kPointerArrays), [&] {
    const Reg entry = b.scalar_product(batch, static_cast<int>(sizeof(DeviceAddress)));
    b.scalar_add(entry, entry, address);
    load_and_wait(b, address, entry);
  });
}

Reg MatrixArgument::element(Builder& b, Reg index, Operand row, Operand column) const {
  const Reg elements = b.scalar_product(column, ld);
  b.scalar_add(elements, elements, row);
  b.rarely(differs(index, 0), [&] { b.scalar_add(elements, elements, b.scalar_product(index, stride)); });
  const bool is_bytes = !size_shift.is_reg() && size_shift.constant == 0;
  const Reg sum = is_bytes ? elements : b(Op::s_lshl_b64, {elements, size_shift});
  b.scalar_add(sum, sum, address);
  return sum;
}

}  // namespace gemmsmith::amdgpu
