#include "emulator/isa/transfer.hpp"

#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

struct Width {
  std::string_view names;
  u8 bytes;
  bool sign_extend = false;
};

constexpr Width kWidths[] = {{"byte ubyte b8 u8", 1}, {"sbyte i8", 1, true}, {"short ushort b16 u16", 2},
                             {"sshort i16", 2, true}, {"dword b32", 4},      {"dwordx2 b64", 8},
                             {"dwordx3 b96", 12},     {"dwordx4 b128", 16}};

/// Extends a load narrower than a register, and moves it to its half.
void place(u32* row, const Transfer& transfer, int lanes) {
  const int bits = 8 * transfer.bytes;
  const int shift = first_bit(transfer.part);
  const u32 keep = (transfer.sign_extend ? ~0U : (1U << bits) - 1) & bit_mask(transfer.part) >> shift;
  for_lanes(lanes, [=](auto lane) { row[lane] = (sign_extended(row[lane], bits) & keep) << shift; });
}

/// The slow way, which keeps the twin registers up.
void deliver_with_twin(Wave& wave, const Instruction& instruction, const Payload& payload, u32 bits) {
  const Transfer& transfer = instruction.as<Transfer>();
  const RegisterRange destination = instruction.result.registers;
  const u64 active = wave.exec();
  Poison& poison = wave.poison();
  poison.prepare(destination);
  for (int row = 0; row < destination.count; ++row) {
    const int id = destination.first + row;
    blend_row(payload.data[row], active, bits, wave.lanes(), wave.row(id));
    blend_row(payload.data[row], active, bits, wave.lanes(), poison.twin().row(id));
    if (transfer.other_half == Transfer::OtherHalf::either) {
      // The real register loses its other half and the twin keeps it, so it is undefined unless it was zero.
      blend_row(payload.data[row], active, ~bits, wave.lanes(), wave.row(id));
      poison.blame(instruction, "clears the other half of its register only with SRAM ECC on");
    }
    if (payload.has_undefined)
      for_each_bit(active, [&](int lane) { poison.spoil(id, lane, payload.undefined[row][lane]); });
  }
  poison.settle(destination);
}

}  // namespace

Transfer parse_width(std::string_view name, Transfer::Direction direction, const Decoding& decoding) {
  static const auto& index = *new OpcodeIndex<Width>{kWidths};
  Transfer transfer{.direction = direction};
  if (strip_prefix(name, "d16_hi_") || strip_suffix(name, "_d16_hi")) transfer.part = Part::high;
  if (strip_prefix(name, "d16_") || strip_suffix(name, "_d16")) transfer.part = Part::low;
  const Width* width = index.find(name);
  if (width == nullptr) throw Unsupported{};
  transfer.bytes = width->bytes;
  transfer.sign_extend = width->sign_extend;
  if (const Feature ecc = decoding.context.sramecc; transfer.part != Part::whole) {
    if (ecc == Feature::on) transfer.other_half = Transfer::OtherHalf::cleared;
    if (ecc == Feature::any) transfer.other_half = Transfer::OtherHalf::either;
  }
  return transfer;
}

void collect(Wave& wave, const Operand& data, Part part, Payload& payload, int first_row) {
  const int shift = first_bit(part);
  for (int row = 0; row < data.registers.count; ++row) {
    const int id = data.registers.first + row;
    const u32* real = wave.row(id);
    u32* to = payload.data[first_row + row];
    for_lanes(wave.lanes(), [=](auto lane) { to[lane] = real[lane] >> shift; });
    if (!wave.poison().tainted().has(id)) continue;
    payload.track_undefined();
    const u32* twin = wave.poison().twin().row(id);
    u32* undefined = payload.undefined[first_row + row];
    for_lanes(wave.lanes(), [=](auto lane) { undefined[lane] = (real[lane] ^ twin[lane]) >> shift; });
  }
}

void deliver(Wave& wave, const Instruction& instruction, Payload& payload) {
  const Transfer& transfer = instruction.as<Transfer>();
  const RegisterRange destination = instruction.result.registers;
  if (transfer.bytes < 4) {
    place(payload.data[0], transfer, wave.lanes());
    if (payload.has_undefined) place(payload.undefined[0], transfer, wave.lanes());
  }
  const u32 bits = transfer.other_half == Transfer::OtherHalf::cleared ? ~0U : bit_mask(transfer.part);
  const bool replaces_all = bits == ~0U && wave.exec() == wave.all_lanes();
  if (payload.has_undefined || transfer.other_half == Transfer::OtherHalf::either ||
      (!replaces_all && wave.poison().tainted().has_any(destination))) {
    return deliver_with_twin(wave, instruction, payload, bits);
  }
  for (int row = 0; row < destination.count; ++row) {
    if (replaces_all) {
      copy_row(payload.data[row], wave.lanes(), wave.row(destination.first + row));
    } else {
      blend_row(payload.data[row], wave.exec(), bits, wave.lanes(), wave.row(destination.first + row));
    }
  }
  wave.poison().define(destination);
}

}  // namespace gemmsmith::emu
