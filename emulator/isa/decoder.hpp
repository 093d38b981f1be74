#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "emulator/isa/syntax.hpp"
#include "emulator/machine/registers.hpp"
#include "emulator/program.hpp"

namespace gemmsmith::emu {

/// How an operation understands an operand, which decides the bits of a constant and the effect of modifiers.
enum class Type : u8 { none, b16, f16, b32, f32, b64, i64, f64, b16x2, f16x2, bf16x2, f32x2, mask, lane_id };

/// One instruction being decoded. Its operands are recorded as reads and writes as they are asked for.
class Decoding {
 public:
  struct Context {
    const CodeObject& object;
    const Descriptor& descriptor;
    Feature sramecc;
    InstructionExtras& extras;
    std::vector<Defect>& defects;
  };

  Decoding(const Context& kernel, Instruction& decoded, std::string_view text, u32 encoding)
      : context(kernel), instruction(decoded), syntax(text), first_word(encoding) {}

  Family family() const { return context.object.processor->family; }

  Operand source(size_t index, Type type = Type::b32);
  Operand destination(size_t index);
  void reads(RegisterRange range);
  void writes(RegisterRange range);

  /// VCC or EXEC, as wide as a wave.
  RegisterRange lane_mask(u16 first) const { return {first, static_cast<u16>(context.descriptor.wave_size / 32)}; }

  void report(std::string cause) const { context.defects.push_back({instruction.address, std::move(cause)}); }

  template <typename Detail>
  void define(Unit unit, void (*execute)(Wave&, const Instruction&), const Detail& detail) {
    instruction.unit = unit;
    instruction.execute = execute;
    instruction.detail = detail;
  }

  const Context& context;
  Instruction& instruction;
  Syntax syntax;
  const u32 first_word;

 private:
  Operand parse(std::string_view text, Type type) const;
  std::optional<RegisterRange> parse_registers(std::string_view text) const;
  void check_allocation(std::string_view text, int end, int allocated) const;
};

/// Finds rows of a table by mnemonic. A row's `names` are separated by spaces, as generations rename instructions.
template <typename Row>
class OpcodeIndex {
 public:
  OpcodeIndex(std::initializer_list<std::span<const Row>> tables) {
    for (const std::span<const Row> table : tables) {
      for (const Row& row : table) add(row);
    }
  }

  const Row* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : static_cast<const Row*>(found->second);
  }

 private:
  void add(const Row& row) {
    for (std::string_view names = row.names; !names.empty();) {
      const size_t end = std::min(names.find(' '), names.size());
      rows_.emplace(names.substr(0, end), &row);
      names.remove_prefix(std::min(end + 1, names.size()));
    }
  }

  std::unordered_map<std::string_view, const void*> rows_;  // One map type for all tables compiles faster.
};

// Each returns false for a mnemonic that is not its own, and throws Unsupported for a form that it cannot execute.
bool decode_control(Decoding& decoding);
bool decode_scalar(Decoding& decoding);
bool decode_scalar_memory(Decoding& decoding);
bool decode_vector(Decoding& decoding);
bool decode_cross_lane(Decoding& decoding);
bool decode_matrix(Decoding& decoding);
bool decode_vector_memory(Decoding& decoding);
bool decode_lds(Decoding& decoding);

/// Joins two decoded halves of a dual-issue instruction.
void pair_up(Decoding& first, const Instruction& second);

/// Null without a DPP modifier.
const std::array<i8, kMaxLanes>* decode_shuffle(Decoding& decoding);

/// An instruction that is not supported becomes one that faults when executed.
std::vector<Instruction> decode_kernel(const CodeObject& object, const Kernel& kernel, Feature sramecc,
                                       InstructionExtras& extras, std::vector<Defect>& defects);

}  // namespace gemmsmith::emu
