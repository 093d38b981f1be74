#include "emulator/program.hpp"

#include <algorithm>

#include "emulator/checks/checks.hpp"
#include "emulator/fault.hpp"
#include "emulator/isa/decoder.hpp"

namespace gemmsmith::emu {

Program::Program(const CodeObject& object, const Kernel& kernel, Enforcement::Policy policy)
    : object_(object), kernel_(kernel), enforcement_(kernel.name, policy) {
  // hipBLASLt's kernels claim to suit either setting but rely on SRAM ECC, which the emulated devices have on.
  const bool as_on_the_device = object.sramecc == Feature::any && !enforcement_.stops();
  instructions_ = decode_kernel(object, kernel, as_on_the_device ? Feature::on : object.sramecc, extras_, defects_);
  Instruction& sentinel = instructions_.emplace_back();
  sentinel.execute = [](Wave&, const Instruction&) { fail("execution has left the kernel's code"); };
  sentinel.address = static_cast<uint32_t>(kernel.entry + kernel.code_bytes);
  sentinel.text = "(end of code)";
  link_branches();
  communicates_ = std::ranges::any_of(instructions_, [](const Instruction& instruction) {
    const auto* transfer = std::get_if<Transfer>(&instruction.detail);
    return transfer != nullptr && transfer->device_scope && transfer->writes_memory();
  });
  if (policy == Enforcement::Policy::ignore) return;

  check_declarations(*this, defects_);
  check_operands(*this, defects_);
  check_replay_clauses(*this, defects_);
  if (is_cdna(family())) {
    check_cdna_wait_states(*this, defects_);
  } else {
    check_rdna_dependencies(*this, defects_);
  }
}

void Program::link_branches() {
  for (Instruction& instruction : instructions_) {
    Jump* jump = std::get_if<Jump>(&instruction.detail);
    if (jump == nullptr || jump->kind == Jump::Kind::indirect || jump->kind == Jump::Kind::end) continue;
    const Instruction* target = at(static_cast<uint64_t>(jump->target_address));
    jump->target = static_cast<int>((target != nullptr ? target : &instructions_.back()) - instructions_.data());
  }
}

const Instruction* Program::at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions_, address, {}, &Instruction::address);
  return found != instructions_.end() && found->address == address ? &*found : nullptr;
}

std::string Program::locate(const Instruction& instruction) const {
  return fmt::format("{}+{:#x} ({:#x}) `{}`", kernel_.name, instruction.address - kernel_.entry, instruction.address,
                     instruction.text);
}

}  // namespace gemmsmith::emu
