#include "emulator/isa/register_indexing.hpp"

#include "emulator/isa/vector_opcode.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

// M0 has the index in its low byte, and from this bit on one bit for each source and one for the destination.
constexpr int kFirstEnableBit = 12;

void turn_indexing_on(Wave& wave, const Instruction& instruction) {
  wave.enforcement().breach(Rule::code, "the checks of registers do not follow `{}`", instruction.text);
  u32& m0 = wave.scalar(reg::kM0);
  m0 = static_cast<u32>((m0 & 0xffff0f00) | (wave.read(instruction.sources[0]) & 0xff) |
                        instruction.sources[1].constant << kFirstEnableBit);
}

void turn_indexing_off(Wave& /*wave*/, const Instruction& /*instruction*/) {}

void execute_indexed(Wave& wave, const Instruction& instruction) {
  const u32 m0 = wave.scalar(reg::kM0);
  Instruction indexed = instruction;
  const auto add_index = [&](Operand& operand, int enable_bit) {
    if (!operand.registers.is_vector() || bit_field(m0, kFirstEnableBit + enable_bit, 1) == 0) return;
    operand.registers.first += static_cast<u16>(m0 & 0xff);
    if (operand.registers.end() > reg::kVgpr0 + wave.program().kernel().descriptor.vgprs)
      fail("the indexed register is past the allocation");
  };
  const bool accumulates = instruction.as<LaneOperation>().opcode->has(VectorOpcode::kAccumulates);
  add_index(indexed.sources[0], 0);
  add_index(indexed.sources[1], 1);
  add_index(indexed.sources[2], accumulates ? 3 : 2);
  add_index(indexed.result, 3);
  execute_vector(wave, indexed);
  if (indexed.result.registers != instruction.result.registers) wave.poison().define(indexed.result.registers);
}

}  // namespace

bool decode_register_indexing(Decoding& decoding) {
  const std::string_view name = decoding.syntax.mnemonic();
  if (name == "s_set_gpr_idx_off") {
    decoding.define(Unit::scalar, turn_indexing_off, std::monostate{});
  } else if (name == "s_set_gpr_idx_on") {
    decoding.instruction.sources[0] = decoding.source(0);
    decoding.instruction.sources[1].constant = static_cast<u64>(bit_field(decoding.first_word, 8, 4));
    decoding.writes({reg::kM0, 1});
    decoding.define(Unit::scalar, turn_indexing_on, std::monostate{});
  } else {
    return false;
  }
  return true;
}

void apply_register_indexing(std::span<Instruction> instructions) {
  bool is_on = false;
  for (Instruction& instruction : instructions) {
    is_on = instruction.execute == turn_indexing_on || (is_on && instruction.execute != turn_indexing_off);
    if (!is_on) continue;
    if (instruction.execute == execute_vector) {
      instruction.execute = execute_indexed;
    } else if (instruction.unit == Unit::vector || instruction.unit == Unit::matrix ||
               instruction.unit == Unit::branch) {
      instruction.unit = Unit::unknown;
      instruction.execute = [](Wave&, const Instruction&) {
        fail("the emulator does not implement this under VGPR indexing");
      };
    }
  }
}

}  // namespace gemmsmith::emu
