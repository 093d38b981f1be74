#include "emulator/isa/addressing.hpp"

#include "emulator/fault.hpp"

namespace gemmsmith::emu {
namespace {

using BufferDescriptor = std::array<u32, 4>;

/// Only raw buffers are supported. Anything else is far more likely to be a slip than intended.
void check_descriptor(const BufferDescriptor& words, Family family, const Enforcement& enforcement) {
  if (words[1] >> 16 != 0) {
    // A stride does nothing without an index, but a swizzle does.
    if (words[1] >> 30 != 0) fail("buffer descriptor: word 1 is {:#x}, which sets a swizzle", words[1]);
    if (enforcement.wants_to_hear(Rule::descriptor))
      enforcement.breach(Rule::descriptor,
                         "buffer descriptor: word 1 is {:#x}, and its bits above the 48-bit address set a stride",
                         words[1]);
  }
  if (words[2] == 0) return;
  constexpr u32 kAddsThreadId = 1U << 23;
  const u32 format = words[3] & (is_cdna(family) ? 0x78000 : is_gfx10(family) ? 0x7f000 : 0x3f000);
  if (format == 0) fail("buffer descriptor: word 3 is {:#x}, and a zero format leaves the buffer unbound", words[3]);
  if ((words[3] & kAddsThreadId) != 0 || words[3] >> 30 != 0) {
    fail("buffer descriptor: word 3 is {:#x}, which is not a raw buffer", words[3]);
  }
  if (!is_cdna(family) && words[3] >> 28 != 3) {
    fail("buffer descriptor: word 3 is {:#x}, and its bits 29:28 must be 3 to check the range in bytes", words[3]);
  }
}

/// `offset` is the same for all lanes.
void locate_in_scratch(Wave& wave, const Instruction& instruction, u32 offset, GlobalAccess& access) {
  const Operand& vector = instruction.sources[kVectorAddress];
  const u32 size = wave.program().kernel().descriptor.scratch_bytes;
  for_each_bit(access.lanes, [&](int lane) {
    const u32 place = offset + static_cast<u32>(instruction.as<Transfer>().offsets[0]) +
                      (vector.is_register() ? wave.row(vector)[lane] : 0);
    if (u64{place} + access.bytes > size)
      fail<Fault::Kind::bad_address>("lane {} touches scratch memory at {}, outside its {} bytes", lane, place, size);
    access.addresses[lane] = reinterpret_cast<u64>(wave.group().scratch.data()) +
                             static_cast<u64>(wave.index() * wave.lanes() + lane) * size + place;
  });
}

void locate_in_buffer(Wave& wave, const Instruction& instruction, GlobalAccess& access, RangeCheck& check) {
  BufferDescriptor words;
  std::copy_n(&wave.scalar(instruction.sources[kScalarBase].registers.first), words.size(), words.begin());
  if (words == kScratchDescriptor) {
    // A stack pointer counts the bytes of the whole wave.
    const auto stack = static_cast<u32>(wave.read(instruction.sources[kScalarOffset]));
    return locate_in_scratch(wave, instruction, stack / static_cast<u32>(wave.lanes()), access);
  }
  check_descriptor(words, wave.program().family(), wave.enforcement());
  check.records = words[2];
  check.scalar_offset = static_cast<u32>(wave.read(instruction.sources[kScalarOffset]));

  const int lanes = wave.lanes();
  const auto immediate = static_cast<u32>(instruction.as<Transfer>().offsets[0]);
  u32* offsets = check.offsets[0];
  if (const Operand& vector = instruction.sources[kVectorAddress]; vector.is_register()) {
    for_lanes(lanes, [=, row = wave.row(vector)](auto lane) { offsets[lane] = row[lane] + immediate; });
  } else {
    std::fill_n(offsets, kMaxLanes, immediate);
  }

  const auto lanes_with_room = [&](u64 bytes) -> u64 {
    if (bytes > check.records) return 0;
    return lanes_where(
        lanes, [=, last = check.records - static_cast<u32>(bytes)](auto lane) { return offsets[lane] <= last; });
  };
  access.lanes &= lanes_with_room(std::min(access.bytes, 4U));
  if (access.lanes == 0) return;
  check.irregular_lanes = access.lanes & ~lanes_with_room(u64{access.bytes} + check.scalar_offset);
  const u64 base = (words[0] | u64{words[1] & 0xffff} << 32) + check.scalar_offset;
  for_lanes(lanes, [&](auto lane) { access.addresses[lane] = base + offsets[lane]; });
}

void locate_globally(Wave& wave, const Instruction& instruction, GlobalAccess& access) {
  const Operand& vector = instruction.sources[kVectorAddress];
  const u64 base =
      wave.read(instruction.sources[kScalarBase]) + static_cast<u64>(instruction.as<Transfer>().offsets[0]);
  const u32* low = wave.row(vector);
  if (vector.registers.count == 1) {
    for_lanes(wave.lanes(), [&](auto lane) { access.addresses[lane] = base + low[lane]; });
  } else {
    for_lanes(wave.lanes(),
              [&](auto lane) { access.addresses[lane] = base + (low[lane] | u64{low[lane + kMaxLanes]} << 32); });
  }
}

}  // namespace

const GlobalAccess& locate(Wave& wave, const Instruction& instruction, RangeCheck& check) {
  const Transfer& transfer = instruction.as<Transfer>();
  wave.require_defined(instruction.sources[kVectorAddress].registers, wave.exec(), "an address");
  GlobalAccess& access = wave.group().global_access;
  access.lanes = wave.exec();
  access.bytes = transfer.bytes;
  access.is_write = transfer.writes_memory();
  if (transfer.addressing == Transfer::Addressing::buffer) {
    locate_in_buffer(wave, instruction, access, check);
  } else if (transfer.addressing == Transfer::Addressing::scratch) {
    locate_in_scratch(wave, instruction, static_cast<u32>(wave.read(instruction.sources[kScalarBase])), access);
  } else {
    locate_globally(wave, instruction, access);
  }
  return access;
}

void locate_in_lds(Wave& wave, const Instruction& instruction, size_t index, LdsAccess& access) {
  const Transfer& transfer = instruction.as<Transfer>();
  access.lanes = wave.exec();
  access.bytes = transfer.bytes;
  access.is_write = transfer.direction == Transfer::Direction::store;
  const u32* base = wave.row(instruction.sources[0]);
  const auto offset = static_cast<u32>(transfer.offsets[index]);
  for_lanes(kMaxLanes, [&](auto lane) { access.addresses[lane] = base[lane] + offset; });
}

void locate_lds_destination(Wave& wave, const Instruction& instruction, LdsAccess& access) {
  const Transfer& transfer = instruction.as<Transfer>();
  access.lanes = wave.exec();
  access.bytes = std::max<u32>(transfer.bytes, 4);
  access.is_write = true;
  const u32 address_mask = wave.program().family() == Family::cdna4 ? 0x3ffff : 0xffff;
  const u32 base = (wave.scalar(reg::kM0) & address_mask) + static_cast<u32>(transfer.offsets[0]);
  const u32 stride = std::bit_ceil(access.bytes);
  for_lanes(kMaxLanes, [&](auto lane) { access.addresses[lane] = base + kLaneIds[lane] * stride; });
}

u64 scalar_address(Wave& wave, const Instruction& instruction) {
  constexpr u64 kAddressBits = (u64{1} << 48) - 1;
  const bool is_buffer = instruction.as<Transfer>().addressing == Transfer::Addressing::buffer;
  return (wave.read(instruction.sources[0]) & (is_buffer ? kAddressBits : ~u64{0})) +
         wave.read(instruction.sources[1]) + static_cast<u64>(instruction.as<Transfer>().offsets[0]);
}

}  // namespace gemmsmith::emu
