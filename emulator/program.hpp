#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "emulator/code_object.hpp"
#include "emulator/instruction.hpp"
#include "emulator/rules.hpp"

namespace gemmsmith::emu {

/// A broken rule that shows in the code alone.
struct Defect {
  uint32_t address;  ///< Of an instruction.
  std::string cause;
};

/// Storage for the rare parts of instructions, which they point into.
struct InstructionExtras {
  std::deque<Instruction> partners;
  std::deque<std::array<int8_t, 64>> shuffles;
};

/// A kernel, decoded and checked once. The code object must outlive it.
class Program {
 public:
  Program(const CodeObject& object, const Kernel& kernel)
      : Program(object, kernel, Enforcement::policy_for(kernel.name, kernel.metadata)) {}
  Program(const CodeObject& object, const Kernel& kernel, Enforcement::Policy policy);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const CodeObject& object() const { return object_; }
  const Kernel& kernel() const { return kernel_; }
  const Enforcement& enforcement() const { return enforcement_; }
  Family family() const { return object_.processor->family; }

  /// In address order. The last is a sentinel that faults when reached.
  std::span<const Instruction> instructions() const { return instructions_; }

  /// Null unless an instruction starts there.
  const Instruction* at(uint64_t address) const;

  /// From every path, taken or not. Any of them is a breach of Rule::code at the launch.
  std::span<const Defect> defects() const { return defects_; }

  /// Whether it has the means to pass data between workgroups: an atomic, or a store that the whole device sees.
  bool communicates() const { return communicates_; }

  /// "kernel+0x40 (0x1640) `s_nop 0`"
  std::string locate(const Instruction& instruction) const;

 private:
  void link_branches();

  const CodeObject& object_;
  const Kernel& kernel_;
  Enforcement enforcement_;
  std::vector<Instruction> instructions_;
  bool communicates_ = false;
  InstructionExtras extras_;
  std::vector<Defect> defects_;
};

}  // namespace gemmsmith::emu
