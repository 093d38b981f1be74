// The ds_* instructions.

#include "emulator/fault.hpp"
#include "emulator/isa/addressing.hpp"
#include "emulator/isa/transfer.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

using Direction = Transfer::Direction;

// Sources: the address, then up to two tuples of data.

/// Calls `body(operation, first_byte)` for each of the instruction's one or two addresses.
template <typename Body>
void for_each_address(Wave& wave, const Instruction& instruction, Body body) {
  const Transfer& transfer = instruction.as<Transfer>();
  wave.require_defined(instruction.sources[0].registers, wave.exec(), "an address");
  const Ticket ticket = wave.counters().issue(Queue::lds, instruction, instruction.result.registers);
  for (u32 index = 0; index < (transfer.two_addresses ? 2U : 1U); ++index) {
    LdsOperation& operation = wave.begin_lds_access(instruction, ticket);
    locate_in_lds(wave, instruction, index, operation.access);
    body(operation, index * transfer.bytes);
  }
}

void fetch(Wave& wave, const Instruction& instruction, Payload& payload) {
  for_each_address(wave, instruction, [&](const LdsOperation& operation, u32 first_byte) {
    wave.group().lds.read(operation, wave.counters(), payload, first_byte);
  });
  if (payload.has_undefined) wave.poison().blame(instruction, "read LDS that held no defined value");
}

void read_lds(Wave& wave, const Instruction& instruction) {
  Payload payload;
  fetch(wave, instruction, payload);
  deliver(wave, instruction, payload);
}

void write_lds(Wave& wave, const Instruction& instruction) {
  const Transfer& transfer = instruction.as<Transfer>();
  Payload payload;
  collect(wave, instruction.sources[1], transfer.part, payload);
  collect(wave, instruction.sources[2], transfer.part, payload, transfer.bytes / 4);
  for_each_address(wave, instruction, [&](const LdsOperation& operation, u32 first_byte) {
    wave.group().lds.write(operation, wave.counters(), payload, first_byte);
  });
}

/// Each 16 lanes have read a matrix with 16 columns, row by row. Each lane gets one column of it.
template <int kBits>
void transpose(Rows<4>& rows) {
  constexpr int kPerLane = 64 / kBits;
  constexpr int kPerWord = 32 / kBits;
  Rows<2> columns{};
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    for (int row = 0; row < kPerLane; ++row) {
      const int index = 16 * row + lane % 16;
      const u32 word = rows[index % kPerLane / kPerWord][(lane & ~15) + index / kPerLane];
      columns[row / kPerWord][lane] |= (word >> (index % kPerWord * kBits) & ((1U << kBits) - 1))
                                       << (row % kPerWord * kBits);
    }
  }
  std::ranges::copy(columns.words, rows[0]);
}

template <int kBits>
void read_lds_transposed(Wave& wave, const Instruction& instruction) {
  if (wave.exec() != wave.all_lanes())
    fail("a transposing read needs every lane active, and EXEC is {:#x}", wave.exec());
  Payload payload;
  fetch(wave, instruction, payload);
  transpose<kBits>(payload.data);
  if (payload.has_undefined) transpose<kBits>(payload.undefined);
  deliver(wave, instruction, payload);
}

/// ds_bpermute_b32 and ds_swizzle_b32 go through the LDS crossbar without touching its memory.
template <typename SourceLane>
void pull_from_lanes(Wave& wave, const Instruction& instruction, const Operand& data, SourceLane source_lane) {
  Payload offered;
  Payload taken;
  collect(wave, data, Part::whole, offered);
  for (int lane = 0; lane < wave.lanes(); ++lane) {
    const int from = source_lane(lane) & (wave.lanes() - 1);
    const bool is_active = (wave.exec() >> from & 1) != 0;
    taken.data[0][lane] = is_active ? offered.data[0][from] : 0;
    if (is_active && offered.has_undefined) taken.spoil(lane, offered.undefined_bytes(from, 4));
  }
  wave.counters().issue(Queue::lds, instruction, instruction.result.registers);
  deliver(wave, instruction, taken);
}

void permute_backward(Wave& wave, const Instruction& instruction) {
  wave.require_defined(instruction.sources[0].registers, wave.exec(), "an address");
  const u32* addresses = wave.row(instruction.sources[0]);
  const auto offset = static_cast<u32>(instruction.as<Transfer>().offsets[0]);
  pull_from_lanes(wave, instruction, instruction.sources[1],
                  [&](int lane) { return static_cast<int>((addresses[lane] + offset) / 4); });
}

void swizzle(Wave& wave, const Instruction& instruction) {
  const int pattern = instruction.as<Transfer>().offsets[0];
  pull_from_lanes(wave, instruction, instruction.sources[0], [&](int lane) {
    if (pattern >= 0x8000) return (lane & ~3) + (pattern >> 2 * (lane % 4) & 3);
    return (lane & 32) + ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
}

struct LdsOpcode {
  std::string_view names;
  void (*execute)(Wave&, const Instruction&);
  u8 bytes;
};

constexpr LdsOpcode kSpecialLdsOpcodes[] = {
    {"ds_read_b64_tr_b16", read_lds_transposed<16>, 8},
    {"ds_read_b64_tr_b8", read_lds_transposed<8>, 8},
    {"ds_bpermute_b32", permute_backward, 4},
    {"ds_swizzle_b32", swizzle, 4},
};

/// Reads a name such as "_b128", "2st64_b32" or "_2addr_stride64_b64".
Transfer parse_lds_access(std::string_view name, Direction direction, Decoding& decoding) {
  const bool two_addresses = strip_prefix(name, "2") || strip_prefix(name, "_2addr");
  const int stride = strip_prefix(name, "st64") || strip_prefix(name, "_stride64") ? 64 : 1;
  strip_prefix(name, "_");
  Transfer transfer = parse_width(name, direction, decoding);
  transfer.two_addresses = two_addresses;
  const auto take = [&](std::string_view modifier) { return static_cast<i32>(decoding.syntax.take_integer(modifier)); };
  if (two_addresses) {
    transfer.offsets = {take("offset0") * stride * transfer.bytes, take("offset1") * stride * transfer.bytes};
  } else {
    transfer.offsets[0] = take("offset");
  }
  return transfer;
}

}  // namespace

bool decode_lds(Decoding& decoding) {
  static const auto& index = *new OpcodeIndex<LdsOpcode>{kSpecialLdsOpcodes};
  std::string_view name = decoding.syntax.mnemonic();
  Instruction& instruction = decoding.instruction;
  if (const LdsOpcode* special = index.find(name)) {
    const auto offset = static_cast<u16>(decoding.first_word);
    if (special->execute == swizzle && offset >= 0xc000) throw Unsupported{};
    decoding.syntax.take("offset");
    decoding.define(Unit::lds, special->execute,
                    Transfer{.direction = Direction::load,
                             .bytes = special->bytes,
                             .only_permutes = special->execute == swizzle || special->execute == permute_backward,
                             .offsets = {offset}});
  } else if (strip_prefix(name, "ds_read") || strip_prefix(name, "ds_load")) {
    decoding.define(Unit::lds, read_lds, parse_lds_access(name, Direction::load, decoding));
  } else if (strip_prefix(name, "ds_write") || strip_prefix(name, "ds_store")) {
    decoding.define(Unit::lds, write_lds, parse_lds_access(name, Direction::store, decoding));
  } else {
    return false;
  }
  size_t text = 0;
  if (instruction.as<Transfer>().direction == Direction::load) instruction.result = decoding.destination(text++);
  for (size_t count = 0; text < decoding.syntax.operand_count(); ++count)
    instruction.sources.at(count) = decoding.source(text++);
  return true;
}

}  // namespace gemmsmith::emu
