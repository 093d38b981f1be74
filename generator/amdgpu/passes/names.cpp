#include "generator/amdgpu/passes/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <map>

namespace gemmsmith::amdgpu {
namespace {

void name_loaded_arguments(Program& program, const Instruction& load, std::span<const ArgumentField> arguments) {
  const Reg words = load.slots[0].reg;
  std::vector<std::string_view> loaded;
  for (const ArgumentField& field : arguments) {
    const int first = std::max(field.offset - load.immediate, 0) / 4;
    const int end = std::min(field.offset + field.bytes - load.immediate, load.bytes) / 4;
    if (first >= end) continue;
    program.names.push_back({words.slice(first, end - first), std::string(field.name), true});
    loaded.push_back(field.name);
  }
  if (loaded.size() > 1) program.names.push_back({words, fmt::format("{} to {}", loaded.front(), loaded.back()), true});
}

using PhysicalRegisters = std::array<std::bitset<kMaxVgprs>, 3>;  // by File

/// Such as `s4 v[8:23]`.
std::string runs_of(const PhysicalRegisters& registers) {
  std::string text;
  for (std::size_t file = 0; file < registers.size(); ++file) {
    for (std::size_t first = 0; first < kMaxVgprs; ++first) {
      if (!registers[file][first]) continue;
      std::size_t last = first;
      while (last + 1 < kMaxVgprs && registers[file][last + 1]) ++last;
      text += first == last ? fmt::format(" {}{}", "sva"[file], first)
                            : fmt::format(" {}[{}:{}]", "sva"[file], first, last);
      first = last;
    }
  }
  return text;
}

}  // namespace

void name_operands(Program& program, std::span<const ArgumentField> arguments) {
  for (const Instruction& instruction : program.code) {
    if (instruction.op == Op::s_load && instruction.slots[1].reg == program.argument_address) {
      name_loaded_arguments(program, instruction, arguments);
    }
  }
  std::vector<std::vector<std::int16_t>> names_of_tuple(program.tuples.size());
  for (std::size_t index = 0; index < program.names.size(); ++index) {
    const Reg& reg = program.names[index].reg;
    if (reg.file != File::special) names_of_tuple[reg.tuple].push_back(static_cast<std::int16_t>(index));
  }
  for (Instruction& instruction : program.code) {
    for (Operand& operand : instruction.operands()) {
      const Reg& reg = operand.reg;
      if (reg.file == File::special) continue;
      for (const std::int16_t index : names_of_tuple[reg.tuple]) {
        const Reg& named = program.names[index].reg;
        const bool holds = named.first <= reg.first && reg.first + reg.count <= named.first + named.count;
        if (holds && (operand.name < 0 || named.count <= program.names[operand.name].reg.count)) operand.name = index;
      }
    }
  }
}

std::string register_map(const Program& program) {
  std::vector<PhysicalRegisters> by_index(program.names.size());
  for (const Instruction& instruction : program.code) {
    for (const Operand& operand : instruction.operands()) {
      if (operand.name < 0) continue;
      auto& file = by_index[operand.name][static_cast<std::size_t>(operand.reg.file)];
      for (int index = 0; index < operand.reg.count; ++index) file.set(operand.reg.first + index);
    }
  }
  std::map<std::string_view, PhysicalRegisters> by_name;
  for (std::size_t index = 0; index < by_index.size(); ++index) {
    if (program.names[index].is_argument) continue;
    PhysicalRegisters& registers = by_name[program.names[index].name];
    for (std::size_t file = 0; file < registers.size(); ++file) registers[file] |= by_index[index][file];
  }
  std::string text;
  for (const auto& [name, registers] : by_name) {
    if (const std::string runs = runs_of(registers); !runs.empty()) text += fmt::format(";   {:<29}{}\n", name, runs);
  }
  return text;
}

}  // namespace gemmsmith::amdgpu
