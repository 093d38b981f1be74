#include <fmt/core.h>

#include "emulator/checks/checks.hpp"
#include "emulator/checks/flow.hpp"

namespace gemmsmith::emu {
namespace {

bool uses(const Instruction& instruction, RegisterRange range) {
  return reads(instruction, range) || writes(instruction, range);
}

/// CDNA keeps VCC, the xnack mask and the scratch address in the last SGPRs of the allocation, in that order downwards.
RegisterRange reserved_sgprs(const Program& program) {
  const auto uses_vcc = [](const Instruction& instruction) { return uses(instruction, {reg::kVcc, 2}); };
  int count = 6;
  if (program.family() <= Family::cdna2) {
    count = program.object().may_replay() ? 4 : std::ranges::any_of(program.instructions(), uses_vcc) ? 2 : 0;
  }
  const int end = program.kernel().descriptor.sgprs;
  if (!is_cdna(program.family()) || end > reg::kVcc) return {};
  return {static_cast<uint16_t>(end - count), static_cast<uint16_t>(count)};
}

bool overwrites_factor(const Instruction& instruction) {
  const RegisterRange result = instruction.result.registers;
  return result.overlaps(instruction.sources[0].registers) || result.overlaps(instruction.sources[1].registers);
}

// These return a cause, or null.

const char* matrix_overlap(const Instruction& instruction, Family family) {
  const RegisterRange d = instruction.result.registers;
  const RegisterRange c = instruction.sources[2].registers;
  if (overwrites_factor(instruction) && (!is_cdna(family) || d.count > 4)) {
    return "register overlap: D must be apart from A and B";
  }
  if (d.count > 4 && d != c && d.overlaps(c) && instruction.as<Product>().d != Element::f64) {
    return "register overlap: C and D must coincide or be apart";
  }
  return nullptr;
}

/// The faults of single generations that LLVM works around.
const char* vector_erratum(const Instruction& instruction, const Program& program) {
  const std::string_view name = instruction.mnemonic();
  switch (program.family()) {
    case Family::cdna2: {
      const int next = instruction.sources[0].registers.end() - reg::kVgpr0;
      const bool is_last = next % 8 == 0 && next == program.kernel().descriptor.accum_offset;
      const bool shifts = name == "v_lshlrev_b64" || name == "v_lshrrev_b64" || name == "v_ashrrev_i64";
      return is_last && shifts ? "erratum: gfx90a cannot take a 64-bit shift's amount from the last VGPR" : nullptr;
    }
    case Family::cdna3: {
      const bool widens = name.starts_with("v_cvt_f32_fp8") || name.starts_with("v_cvt_f32_bf8");
      return widens && !name.ends_with("_sdwa") ? "erratum: on gfx942 only its SDWA form is reliable" : nullptr;
    }
    case Family::rdna3: {
      const bool is_wide_mad = name == "v_mad_u64_u32" || name == "v_mad_i64_i32";
      return is_wide_mad && overwrites_factor(instruction)
                 ? "erratum: on gfx1100 to gfx1103 its result must be apart from its factors"
                 : nullptr;
    }
    default: return nullptr;
  }
}

const char* rdna1_erratum(const Instruction& instruction) {
  constexpr int kFaultyJumpBytes = 4 + 4 * 0x3f;
  if (const Jump* jump = std::get_if<Jump>(&instruction.detail))
    return jump->target_address == instruction.address + kFaultyJumpBytes ? "erratum: gfx10.1 cannot branch by 63 words"
                                                                          : nullptr;
  if (const Transfer* transfer = std::get_if<Transfer>(&instruction.detail)) {
    const bool has_offset = transfer->addressing == Transfer::Addressing::flat && transfer->offsets[0] != 0;
    return has_offset ? "erratum: gfx10.1 ignores the offset of a flat access" : nullptr;
  }
  return instruction.mnemonic() == "s_inst_prefetch" ? "erratum: it can hang gfx10.1" : nullptr;
}

}  // namespace

void check_operands(const Program& program, Defects& defects) {
  const RegisterRange reserved = reserved_sgprs(program);
  for (const Instruction& instruction : program.instructions()) {
    if (uses(instruction, reserved)) {
      defects.push_back(
          {instruction.address, fmt::format("register allocation: s{} to s{} hold VCC and other special registers",
                                            reserved.first, reserved.end() - 1)});
    }
    const char* cause = nullptr;
    if (instruction.unit == Unit::matrix) cause = matrix_overlap(instruction, program.family());
    if (instruction.unit == Unit::vector) cause = vector_erratum(instruction, program);
    if (program.family() == Family::rdna1) cause = rdna1_erratum(instruction);
    if (cause != nullptr) defects.push_back({instruction.address, cause});
  }
}

}  // namespace gemmsmith::emu
