// Buffer, global, flat and scratch loads, stores and atomics.

#include "emulator/fault.hpp"
#include "emulator/isa/addressing.hpp"
#include "emulator/isa/atomics.hpp"
#include "emulator/isa/cache_policy.hpp"
#include "emulator/isa/transfer.hpp"

namespace gemmsmith::emu {
namespace {

using Addressing = Transfer::Addressing;
using Direction = Transfer::Direction;

Ticket issue(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  const bool is_flat = transfer.addressing == Addressing::flat;
  if (is_flat) wave.counters().issue(Queue::lds, instruction, {}, false);
  // RDNA counts stores apart from loads, and no register depends on that counter.
  const bool returns_data = instruction.result.is_register() || transfer.direction == Direction::load_to_lds;
  if (!returns_data && !is_cdna(wave.program().family())) return {};
  return wave.counters().issue(Queue::vector, instruction, instruction.result.registers, !is_flat);
}

/// Calls `body(row, address, bytes)` for each dword, or smaller whole, of the first `count` bytes of a lane's access.
template <typename Body>
void for_each_dword(const GlobalAccess& access, int lane, u32 count, Body body) {
  for (u32 byte = 0; byte < count; byte += 4)
    body(static_cast<int>(byte / 4), access.addresses[lane] + byte, std::min(count, 4U));
}

/// Out-of-range bytes are zero, and those that are in range under only one reading of soffset are undefined.
void gather(Wave& wave, const Instruction& instruction, Payload& payload) {
  RangeCheck check;
  const GlobalAccess& access = locate(wave, instruction, check);
  MemoryView& memory = wave.group().memory;
  const u64 regular = access.lanes & ~check.irregular_lanes;
  with_access_size(access.bytes, [&](auto size) {
    if (regular != wave.all_lanes()) std::fill_n(payload.data[0], (size + 3) / 4 * kMaxLanes, 0);
    for_each_bit(regular, [&](int lane) {
      load_lane<size>(memory.resolve(access.addresses[lane], size, false, lane), payload.data[0] + lane);
    });
  });
  for_each_bit(check.irregular_lanes, [&](int lane) {
    const u32 certain = check.certain_bytes(lane, access.bytes);
    u32 possible = check.possible_bytes(lane, access.bytes);
    if (certain != possible && !wave.enforcement().stops()) {
      wave.enforcement().breach(Rule::scalar_offset, "`{}` at {:#x} relies on soffset counting in the range check",
                                instruction.text, instruction.address);
      possible = certain;
    }
    for_each_dword(access, lane, possible, [&](int row, u64 address, u32 bytes) {
      std::memcpy(payload.data[row] + lane, memory.resolve(address, bytes, false, lane), bytes);
    });
    if (certain == possible) return;
    payload.spoil(lane, (1U << possible) - (1U << certain));
    wave.poison().blame(instruction, "is in range only if the hardware leaves soffset out of the check");
  });
}

void load(Wave& wave, const Instruction& instruction) {
  Payload payload;
  gather(wave, instruction, payload);
  issue(wave, instruction);
  deliver(wave, instruction, payload);
}

void load_to_lds(Wave& wave, const Instruction& instruction) {
  Payload payload;
  gather(wave, instruction, payload);
  LdsOperation& operation = wave.begin_lds_access(instruction, issue(wave, instruction));
  locate_lds_destination(wave, instruction, operation.access);
  wave.group().lds.write(operation, wave.counters(), payload);
}

/// How many bytes of a lane's store take effect, which must not be in doubt and must all be defined.
u32 checked_store_bytes(Wave& wave, const GlobalAccess& access, const RangeCheck& check, const Payload& payload,
                        int lane) {
  u32 bytes = access.bytes;
  if ((check.irregular_lanes >> lane & 1) != 0) {
    bytes = check.certain_bytes(lane, access.bytes);
    if (bytes != check.possible_bytes(lane, access.bytes)) {
      wave.enforcement().breach(
          Rule::scalar_offset,
          "lane {} stores only if the hardware leaves soffset out of the range check: offset {}, soffset {}, range {}",
          lane, check.offsets[0][lane], check.scalar_offset, check.records);
    }
  }
  if (payload.undefined_bytes(lane, bytes) != 0 && wave.enforcement().wants_to_hear(Rule::undefined_value))
    wave.enforcement().breach(Rule::undefined_value, "undefined value stored by lane {}: {}", lane,
                              wave.poison().origin());
  return bytes;
}

void store(Wave& wave, const Instruction& instruction) {
  RangeCheck check;
  const GlobalAccess& access = locate(wave, instruction, check);
  issue(wave, instruction);
  if (access.lanes == 0) return;
  Payload payload;
  collect(wave, instruction.sources[kStoreData], instruction.as<Transfer>().part, payload);
  MemoryView& memory = wave.group().memory;
  // Compilers spill whole registers, whatever they hold.
  if (wave.group().is_scratch(access)) payload.has_undefined = false;
  const u64 careful = payload.has_undefined ? access.lanes : check.irregular_lanes;
  with_access_size(access.bytes, [&](auto size) {
    for_each_bit(access.lanes & ~careful, [&](int lane) {
      store_lane<size>(payload.data[0] + lane, memory.resolve(access.addresses[lane], size, true, lane));
    });
  });
  for_each_bit(careful, [&](int lane) {
    for_each_dword(access, lane, checked_store_bytes(wave, access, check, payload, lane),
                   [&](int row, u64 address, u32 bytes) {
                     std::memcpy(memory.resolve(address, bytes, true, lane), payload.data[row] + lane, bytes);
                   });
  });
}

void update_lane(std::byte* place, const Transfer& transfer, const u32* operands, u32* old_value) {
  const auto operand = [&](int index) {
    const u32* words = operands + index * transfer.bytes / 4 * kMaxLanes;
    return words[0] | (transfer.bytes == 8 ? u64{words[kMaxLanes]} << 32 : 0);
  };
  const u64 old = apply_atomic(transfer, place, operand(0), operand(1));
  load_lane<sizeof old>(reinterpret_cast<const std::byte*>(&old), old_value);
}

void update_atomically(Wave& wave, const Instruction& instruction) {
  RangeCheck check;
  const GlobalAccess& access = locate(wave, instruction, check);
  const bool drops_lanes = access.lanes != wave.exec();
  if (drops_lanes && check.records > 1U << 31 && wave.program().family() == Family::cdna4) {
    fail("gfx950 is reported to fault on an atomic outside so large a range, here {:#x}", check.records);
  }
  Payload operands{};
  Payload old{};
  collect(wave, instruction.sources[kStoreData], Part::whole, operands);
  for_each_bit(access.lanes, [&](int lane) {
    if (checked_store_bytes(wave, access, check, operands, lane) != access.bytes) return;
    if (access.addresses[lane] % access.bytes != 0)
      fail("misaligned atomic in lane {}, at {:#x}", lane, access.addresses[lane]);
    std::byte* place = wave.group().memory.resolve(access.addresses[lane], access.bytes, true, lane);
    update_lane(place, instruction.as<Transfer>(), operands.data[0] + lane, old.data[0] + lane);
  });
  issue(wave, instruction);
  if (instruction.result.is_register()) deliver(wave, instruction, old);
}

Transfer parse_operation(std::string_view name, Decoding& decoding) {
  if (strip_prefix(name, "store_")) return parse_width(name, Direction::store, decoding);
  if (strip_prefix(name, "load_")) {
    const bool to_lds = strip_prefix(name, "lds_") || decoding.syntax.take_flag("lds");
    const Transfer transfer = parse_width(name, to_lds ? Direction::load_to_lds : Direction::load, decoding);
    if (to_lds && transfer.sign_extend) throw Unsupported{};
    return transfer;
  }
  if (!strip_prefix(name, "atomic_")) throw Unsupported{};
  return parse_atomic(name);
}

/// "data, address, descriptor, soffset", where an atomic that returns a value reuses its data registers.
void read_buffer_operands(Decoding& decoding, const Transfer& transfer, bool returns_value) {
  Instruction& instruction = decoding.instruction;
  size_t text = 0;
  if (transfer.direction == Direction::load) {
    instruction.result = decoding.destination(text++);
  } else if (transfer.direction != Direction::load_to_lds) {
    instruction.sources[kStoreData] = decoding.source(text++);
    if (returns_value) {
      instruction.result.registers = {instruction.sources[kStoreData].registers.first,
                                      static_cast<u16>(transfer.bytes / 4)};
      decoding.writes(instruction.result.registers);
    }
  }
  for (const MemorySource source : {kVectorAddress, kScalarBase, kScalarOffset})
    instruction.sources[source] = decoding.source(text++);
  decoding.syntax.take("offen");
}

/// "[destination,] address[, data][, base]"
void read_global_operands(Decoding& decoding, const Transfer& transfer, bool returns_value) {
  Instruction& instruction = decoding.instruction;
  size_t text = 0;
  if (transfer.direction == Direction::load || returns_value) instruction.result = decoding.destination(text++);
  instruction.sources[kVectorAddress] = decoding.source(text++);
  if (transfer.direction == Direction::store || transfer.direction == Direction::atomic) {
    instruction.sources[kStoreData] = decoding.source(text++);
  }
  if (transfer.addressing != Addressing::flat) instruction.sources[kScalarBase] = decoding.source(text);
}

}  // namespace

bool decode_vector_memory(Decoding& decoding) {
  std::string_view name = decoding.syntax.mnemonic();
  Syntax& syntax = decoding.syntax;
  const Addressing addressing = strip_prefix(name, "buffer_")    ? Addressing::buffer
                                : strip_prefix(name, "scratch_") ? Addressing::scratch
                                : strip_prefix(name, "flat_")    ? Addressing::flat
                                                                 : Addressing::plain;
  if (addressing == Addressing::plain && !strip_prefix(name, "global_")) return false;
  if (const std::optional<Transfer> control = parse_cache_control(name, decoding)) {
    decoding.define(Unit::vector_memory, [](Wave&, const Instruction&) {}, *control);
    return true;
  }

  Transfer transfer = parse_operation(name, decoding);
  transfer.addressing = addressing;
  transfer.offsets[0] = static_cast<i32>(syntax.take_integer("offset"));
  const bool returns_value = take_cache_policy(decoding, transfer);
  (addressing == Addressing::buffer ? read_buffer_operands : read_global_operands)(decoding, transfer, returns_value);
  if (transfer.direction == Direction::load_to_lds) decoding.reads({reg::kM0, 1});

  constexpr std::array kByDirection{load, store, load_to_lds, update_atomically};
  decoding.define(Unit::vector_memory, kByDirection.at(static_cast<size_t>(transfer.direction) - 1), transfer);
  return true;
}

}  // namespace gemmsmith::emu
