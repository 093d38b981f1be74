// Scalar loads, stores and atomics.

#include <cstring>

#include "emulator/fault.hpp"
#include "emulator/isa/addressing.hpp"
#include "emulator/isa/atomics.hpp"
#include "emulator/isa/cache_policy.hpp"
#include "emulator/isa/transfer.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

// Sources: the base, the offset, and the data of a store or an atomic.

/// Checks the address, and notes the access for the wait counters and the observer.
std::byte* begin_scalar_access(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  const u64 address = scalar_address(wave, instruction);
  if (address % std::min<u64>(transfer.bytes, transfer.combine != nullptr ? 8 : 4) != 0)
    fail("misaligned scalar load: hardware would drop the low bits of {:#x}", address);
  if (transfer.addressing == Transfer::Addressing::buffer) {
    const u32 records = wave.scalar(instruction.sources[0].registers.first + 2);
    if (wave.read(instruction.sources[1]) + static_cast<u64>(transfer.offsets[0]) + transfer.bytes > records)
      fail("the emulator does not implement a scalar load past the range of its buffer, here {}", records);
  }
  GlobalAccess& access = wave.group().global_access;
  access.addresses[0] = address;
  access.lanes = 1;
  access.bytes = transfer.bytes;
  access.is_write = transfer.direction != Transfer::Direction::load;
  wave.counters().issue(Queue::scalar, instruction, instruction.result.registers, false);
  return wave.group().memory.resolve(address, transfer.bytes, access.is_write, 0);
}

void store_scalars(Wave& wave, const Instruction& instruction) {
  std::memcpy(begin_scalar_access(wave, instruction), &wave.scalar(instruction.sources[2].registers.first),
              instruction.as<Transfer>().bytes);
}

void update_scalar(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  const auto words = static_cast<u16>(transfer.bytes / 4);
  const u16 first = instruction.sources[2].registers.first;
  const u64 data = wave.read({.registers = {first, words}});
  const u64 compare = wave.read({.registers = {static_cast<u16>(first + words), words}});
  wave.write(instruction.result.registers,
             apply_atomic(transfer, begin_scalar_access(wave, instruction), data, compare));
}

void load_scalars(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  const RegisterRange destination = instruction.result.registers;
  const std::byte* from = begin_scalar_access(wave, instruction);
  const auto address = reinterpret_cast<u64>(from);
  u32& first = wave.scalar(destination.first);
  first = 0;
  std::memcpy(&first, from, transfer.bytes);
  if (transfer.sign_extend) first = sign_extended(first, 8 * transfer.bytes);
  wave.poison().define(destination);

  for (u16 index = 0; index < transfer.bytes / 4; ++index) {
    const u32 undefined = wave.group().dispatch->undefined_bits(address + u64{4} * index);
    if (undefined == 0) continue;
    const auto id = static_cast<u16>(destination.first + index);
    wave.poison().prepare({id, 1});
    wave.poison().spoil(id, 0, undefined);
    wave.poison().blame(instruction, "read argument bytes that the metadata does not list");
  }
}

}  // namespace

bool decode_scalar_memory(Decoding& decoding) {
  using Direction = Transfer::Direction;
  std::string_view name = decoding.syntax.mnemonic();
  const bool is_buffer = strip_prefix(name, "s_buffer_load_");
  const Direction direction = is_buffer || strip_prefix(name, "s_load_") ? Direction::load
                              : strip_prefix(name, "s_store_")           ? Direction::store
                              : strip_prefix(name, "s_atomic_")          ? Direction::atomic
                                                                         : Direction::none;
  if (direction == Direction::none) return false;
  Instruction& instruction = decoding.instruction;
  const bool loads = direction == Direction::load;
  Operand& data = loads ? instruction.result : instruction.sources[2];
  data = loads ? decoding.destination(0) : decoding.source(0);
  instruction.sources[0] = decoding.source(1, Type::b64);
  instruction.sources[1] = decoding.source(2, Type::b64);
  const int dwords = data.registers.count;
  if (dwords == 0) throw Unsupported{};

  Transfer transfer = direction == Direction::atomic ? parse_atomic(name)
                                                     : parse_width(dwords == 1 ? name : "b32", direction, decoding);
  if (direction != Direction::atomic) transfer.bytes = static_cast<u8>(transfer.bytes * dwords);
  if (is_buffer) transfer.addressing = Transfer::Addressing::buffer;
  transfer.offsets[0] = static_cast<i32>(decoding.syntax.take_integer("offset"));
  if (take_cache_policy(decoding, transfer)) {
    instruction.result.registers = {data.registers.first, static_cast<u16>(transfer.bytes / 4)};
    decoding.writes(instruction.result.registers);
  }
  decoding.define(Unit::scalar_memory,
                  loads                           ? load_scalars
                  : direction == Direction::store ? store_scalars
                                                  : update_scalar,
                  transfer);
  return true;
}

}  // namespace gemmsmith::emu
