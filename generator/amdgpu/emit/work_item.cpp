#include "generator/amdgpu/emit/work_item.hpp"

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

WorkItem locate_workgroup(Builder& b, int tile_m, int tile_n) {
  b.comment("Find this workgroup's batch, K range and tile");
  const Reg flags = load_argument(b, &Arguments::flags);
  const Reg die_shift = load_argument(b, &Arguments::die_shift);
  const Reg per_die = load_argument(b, &Arguments::workgroups_per_die);
  const Reg first_batch = load_argument(b, &Arguments::first_batch);
  const Reg first_workgroup = load_argument(b, &Arguments::first_workgroup);
  const Reg per_batch = load_argument(b, &Arguments::workgroups_per_batch);
  const Reg per_matrix = load_argument(b, &Arguments::tiles_per_matrix);
  const Reg per_group = load_argument(b, &Arguments::tiles_per_group);
  const Reg full_width = load_argument(b, &Arguments::group_width);
  const Reg last_width = load_argument(b, &Arguments::last_group_width);
  const Reg last_group = load_argument(b, &Arguments::last_group);

  // The few workgroups of an incomplete last round keep their numbers.
  const Reg round = b(Op::s_lshr_b32, {b.workgroup(), die_shift});
  const Reg die = b(Op::s_sub_u32, {b.workgroup(), b(Op::s_lshl_b32, {round, die_shift})});
  const Reg gathered = b(Op::s_add_u32, {b(Op::s_mul_i32, {die, per_die}), round});
  const Reg number = b(Op::s_add_u32, {b.select(below(round, per_die), gathered, b.workgroup()), first_workgroup});

  const auto [batch, in_batch] = divide(b, number, per_batch);
  const auto [split, tile] = divide(b, in_batch, per_matrix);
  const auto [group, in_group] = divide(b, tile, per_group);
  const Reg width = b.sgpr(4).slice(0, 3);
  b.test(equal(group, last_group));
  for (int word = 0; word < width.count; ++word)
    b.emit(Op::s_cselect_b32, {width[word], last_width[word], full_width[word]});
  const auto [tile_row, in_row] = divide(b, in_group, width);
  const Reg tile_column = b(Op::s_add_u32, {b(Op::s_mul_i32, {group, full_width[0]}), in_row});
  return {b(Op::s_add_u32, {batch, first_batch}), split, b(Op::s_mul_i32, {tile_row, tile_m}),
          b(Op::s_mul_i32, {tile_column, tile_n}), flags};
}

MatrixArgument::MatrixArgument(Builder& b, DataType type, DeviceAddress Arguments::* address,
                               std::int64_t Arguments::* stride, std::uint32_t Arguments::* ld)
    : element_bytes_(size_of(type)),
      address_(load_argument(b, address)),
      stride_(load_argument(b, stride)),
      ld_(load_argument(b, ld)) {}

void MatrixArgument::follow_pointer(Builder& b, const WorkItem& item) const {
  b.when(has_bit(item.flags, kPointerArrays), [&] {
    const Reg entry = b.scalar_product(item.batch, static_cast<int>(sizeof(DeviceAddress)));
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
