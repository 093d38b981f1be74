#include <algorithm>

#include "generator/amdgpu/passes/passes.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kRegisterBanks = 4;

/// The two halves must write an even and an odd register, and read each source from different banks.
bool can_pair(const Instruction& x, const Instruction& y) {
  const auto is_plain_fmac = [](const Instruction& instruction) {
    return instruction.op == Op::v_fmac_f32 && std::ranges::all_of(instruction.operands(), [](const Operand& operand) {
             return operand.is(File::vgpr) && !operand.negated;
           });
  };
  if (!is_plain_fmac(x) || !is_plain_fmac(y)) return false;
  const auto differ = [&](int slot, int banks) {
    return (x.slots[slot].reg.first - y.slots[slot].reg.first) % banks != 0;
  };
  const bool depends = y.slots[1].reg == x.slots[0].reg || y.slots[2].reg == x.slots[0].reg;
  return !depends && differ(0, 2) && differ(1, kRegisterBanks) && differ(2, kRegisterBanks);
}

}  // namespace

void pair_dual_issue(Program& program) {
  if (!program.target->has_dual_issue) return;
  Code paired;
  paired.reserve(program.code.size());
  for (Instruction& y : program.code) {
    if (paired.empty() || !can_pair(paired.back(), y)) {
      paired.push_back(std::move(y));
      continue;
    }
    Instruction& x = paired.back();
    x = {Op::v_dual_fmac_f32, 6, {x.slots[0], y.slots[0], x.slots[1], x.slots[2], y.slots[1], y.slots[2]}};
  }
  program.code = std::move(paired);
}

}  // namespace gemmsmith::amdgpu
