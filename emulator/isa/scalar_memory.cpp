// Scalar loads.

#include <cstring>

#include "emulator/fault.hpp"
#include "emulator/isa/transfer.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

void load_scalars(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  const RegisterRange destination = instruction.result.registers;
  const u64 address =
      wave.read(instruction.sources[0]) + wave.read(instruction.sources[1]) + static_cast<u64>(transfer.offsets[0]);
  if (address % std::min<u64>(transfer.bytes, 4) != 0)
    fail("misaligned scalar load: hardware would drop the low bits of {:#x}", address);

  WorkgroupState& group = wave.group();
  const std::byte* from = group.memory.resolve(address, transfer.bytes, false, 0);
  u32& first = wave.scalar(destination.first);
  first = 0;
  std::memcpy(&first, from, transfer.bytes);
  if (transfer.sign_extend) first = sign_extended(first, 8 * transfer.bytes);
  wave.poison().define(destination);

  for (u16 index = 0; index < transfer.bytes / 4; ++index) {
    const u32 undefined = group.dispatch->undefined_bits(address + u64{4} * index);
    if (undefined == 0) continue;
    const auto id = static_cast<u16>(destination.first + index);
    wave.poison().prepare({id, 1});
    wave.poison().spoil(id, 0, undefined);
    wave.poison().blame(instruction, "read argument bytes that the metadata does not list");
  }
  wave.counters().issue(Queue::scalar, instruction, destination, false);
  group.global_access.addresses[0] = address;
  group.global_access.lanes = 1;
  group.global_access.bytes = transfer.bytes;
  group.global_access.is_write = false;
}

}  // namespace

bool decode_scalar_memory(Decoding& decoding) {
  std::string_view width = decoding.syntax.mnemonic();
  if (!strip_prefix(width, "s_load_")) return false;
  Instruction& instruction = decoding.instruction;
  instruction.result = decoding.destination(0);
  instruction.sources[0] = decoding.source(1, Type::b64);
  instruction.sources[1] = decoding.source(2, Type::b64);
  const int dwords = instruction.result.registers.count;
  if (dwords == 0) throw Unsupported{};
  Transfer transfer = parse_width(dwords == 1 ? width : "b32", Transfer::Direction::load, decoding);
  transfer.bytes = static_cast<u8>(transfer.bytes * dwords);
  transfer.offsets[0] = static_cast<i32>(decoding.syntax.take_integer("offset"));
  for (const std::string_view cache_policy : {"glc", "dlc", "th", "scope"}) decoding.syntax.take(cache_policy);
  decoding.define(Unit::scalar_memory, load_scalars, transfer);
  return true;
}

}  // namespace gemmsmith::emu
